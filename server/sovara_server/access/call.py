"""What every service is handed: the database, the caller and the project."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, get_args

from sovara_server.access.receipts import Receipt
from sovara_server.corpus.ids import quoted
from sovara_server.store import projects
from sovara_server.store.database import Connection, Database
from sovara_server.store.projects import ProjectRow
from sovara_wire.endpoints import Endpoint
from sovara_wire.errors import NotAllowed, ProjectArchived
from sovara_wire.tokens import Role

_RANKS = {role: rank for rank, role in enumerate(get_args(Role))}


class User(NamedTuple):
    user_id: str
    name: str


class Caller(NamedTuple):
    token_id: str
    name: str
    """The token's name. Work is owned and signed by its `user`."""
    role: Role
    project_id: str | None = None
    """None for a token that holds in every project."""
    holder: User | None = None
    """None for a caller with no stored token, such as the local server's owner."""

    @property
    def user_id(self) -> str:
        return self.holder.user_id if self.holder else self.token_id

    @property
    def user(self) -> str:
        return self.holder.name if self.holder else self.name

    def has(self, role: Role) -> bool:
        """Each role includes those before it."""
        return _RANKS[self.role] >= _RANKS[role]

    def require(self, role: Role) -> None:
        if not self.has(role):
            raise NotAllowed(
                f"This needs the {role} role, and the token's role is {self.role}.",
                hint=f"Ask someone whose role is {role} to do it, or ask an admin for a token "
                "with that role.",
            )

    def require_server_wide(self, action: str) -> None:
        if self.project_id is not None:
            raise NotAllowed(f"Only a server-wide admin can {action}.")

    def owns(self, author_id: str) -> bool:
        """A publisher has a say in everyone's work."""
        return author_id == self.user_id or self.has("publisher")

    def sees(self, project_id: str | None) -> bool:
        return self.project_id in (None, project_id)


def require_live(project: ProjectRow) -> None:
    # The command is in the message, since assistants and pages may show no hint.
    if project.archived_at is not None:
        raise ProjectArchived(
            f"The project {quoted(project.name)} is archived, so it can be read but not changed "
            "or retrieved from. An admin can undo that with "
            f"`sovara projects archive --undo --project-id {shlex.quote(project.name)}`."
        )


class Call:
    request_id: str | None = None
    """The request's idempotency key, which is the same when a client sends it again."""
    receipt: Receipt | None = None

    def __init__(self, database: Database, caller: Caller) -> None:
        self.database, self.caller = database, caller

    def authorise(self, endpoint: Endpoint[Any, Any]) -> None:
        """The API and the pages both ask this before they call an endpoint's service."""
        self.caller.require(endpoint.role)

    @contextmanager
    def transaction(
        self, scope: str | None = None, *, durable: bool = True
    ) -> Iterator[Connection]:
        """`Database.write` for what the request asks, so that a retry doesn't do it again."""
        with self.database.write(scope, durable=durable) as connection:
            if self.receipt is not None:
                self.receipt.add_to(connection)
            yield connection
        if self.receipt is not None:
            self.receipt.is_stored = True


class ProjectCall(Call):
    def __init__(self, database: Database, caller: Caller, project: ProjectRow) -> None:
        """`project` has the head as it was when the request arrived."""
        self.database, self.caller, self.project = database, caller, project

    def authorise(self, endpoint: Endpoint[Any, Any]) -> None:
        super().authorise(endpoint)
        works = endpoint.works_when_archived
        if works is None:
            works = endpoint.method == "GET"
        if not works:
            require_live(self.project)

    @contextmanager
    def read(self) -> Iterator[tuple[Connection, ProjectRow]]:
        with self.database.read() as connection:
            yield connection, projects.get(connection, self.project.project_id)

    @contextmanager
    def write(self) -> Iterator[tuple[Connection, ProjectRow]]:
        """Holds the project's head, so guards, merge and write see one state."""
        with self.transaction(self.project.project_id) as connection:
            project = projects.get(connection, self.project.project_id, lock=True)
            # It may have been archived since the request arrived, or since a job began.
            require_live(project)
            yield connection, project
