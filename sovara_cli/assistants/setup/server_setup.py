"""What onboarding needs from the server: a project, the hook's token, and a first proposal."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from sovara_cli.assistants import rule_import
from sovara_cli.assistants.setup.drift import from_repository
from sovara_cli.client import logins, settings
from sovara_cli.client.api import Client
from sovara_cli.files.disk import digest
from sovara_cli.files.identity import identities, repository_identity
from sovara_wire import limits
from sovara_wire.changes import LessonChange
from sovara_wire.edits import Imported
from sovara_wire.errors import Invalid, NotAllowed, NotFound
from sovara_wire.home import Home
from sovara_wire.plurals import counted
from sovara_wire.projects import Project


def default_project_name(client: Client, root: Path, notice: Callable[[str], None]) -> str:
    """The project that was made for this repository, or else a name that no other one uses."""
    ours = identities(root)
    every = client.projects(archived=True).projects
    owners = {p.name: client.settings(p.project_id).repository for p in every}
    for name in sorted(owners, key=lambda name: name != root.name):
        if owners[name] in ours:
            return name
    namesake = _named(every, root.name)
    if namesake is None:
        return root.name
    # The first release recorded no repository, but its import shows that one came before.
    if owners[namesake.name] or _has_proposal(client, root.name, _import_title(root.name)):
        notice(
            f"The project {root.name} was set up for another repository, so this one gets its "
            "own. To share that project, pass its name with --project-id."
        )
        return _distinct_name(root)
    notice(f"The project {root.name} exists already, and this repository will get its lessons.")
    return root.name


def find_project(client: Client, typed: str | None, name: str) -> Project | None:
    if typed is None:
        # By name alone: a folder called `db` could be the start of another project's ID.
        return _named(client.projects(archived=True).projects, name)
    try:
        return client.status(typed).project
    except NotFound:
        return None


def _named(projects: list[Project], name: str) -> Project | None:
    return next((each for each in projects if name in (each.name, *each.former_names)), None)


def record_repository(client: Client, project: str, repository: str) -> None:
    """The first to use a project is recorded, if this user may and the server is new enough."""
    with suppress(NotAllowed, Invalid):
        if not client.settings(project).repository:
            client.settings(project, repository=repository)


def ensure_hook_token(client: Client, choice: settings.Choice, home: Home) -> None:
    known = list(logins.read(home).values())
    for index, login in enumerate(known):
        # With SOVARA_API_KEY, the client's token is not the login's.
        if login.url == choice.url and login.token == choice.token and not login.hook_token:
            derived = login._replace(hook_token=client.derive_token().token)
            # The later ones are added again, since the last login is the default server.
            for kept in (derived, *known[index + 1 :]):
                logins.add(home, kept)


class RuleFiles:
    """The rules that a repository already has."""

    def __init__(self, root: Path, notice: Callable[[str], None]) -> None:
        self._root, self._notice = root, notice
        self._found = rule_import.read_rule_files(root, notice)
        self.lessons = self._found.lessons

    def count_to_propose(self, client: Client, project: str) -> int:
        """The lessons that an import would change. There are none if that import is waiting."""
        proposals = (each.proposal_id for each in client.proposals(project).proposals)
        waiting = [key for key in proposals if self._are_changed_by(client, project, key)]
        # Comparing sends the files to the server, so it waits until someone has imported them.
        if not (waiting or from_repository(client.ls(project, recursive=True).lessons, self._root)):
            was_declined = _has_proposal(client, project, self._title(client, project))
            return 0 if was_declined else len(self.lessons)
        try:
            if any(self._count_changes(client, project, key) == 0 for key in waiting):
                return 0
            return self._count_changes(client, project, None)
        except NotAllowed:
            return 0

    def _are_changed_by(self, client: Client, project: str, proposal: str) -> bool:
        changes = client.diff(project, proposal).changes
        sides = (x for c in changes if isinstance(c, LessonChange) for x in (c.before, c.after))
        return bool(from_repository(filter(None, sides), self._root))

    def _count_changes(self, client: Client, project: str, proposal: str | None) -> int:
        drift = rule_import.propose(
            client, project, self._found, proposal=proposal, dry_run=True, allow_secret=True
        )
        count = drift.added + drift.updated + drift.removed
        # With nothing else to offer, no import follows that would list them.
        if drift.dropped_before and not count:
            self._notice(
                f"The import leaves out {counted(drift.dropped_before, 'change')} that someone "
                "dropped from an earlier import. `sovara lessons import . --include-dropped` "
                "proposes what was dropped."
            )
        return count

    def propose(self, client: Client, project: str) -> Imported:
        imported = rule_import.propose(client, project, self._found)
        if imported.proposal_id:
            client.rename_proposal(project, imported.proposal_id, self._title(client, project))
        return imported

    def _title(self, client: Client, project: str) -> str:
        """A repository that joins another's project may have the same folder name."""
        owner = client.settings(project).repository
        is_guest = owner and owner not in identities(self._root)
        return _import_title(_distinct_name(self._root) if is_guest else self._root.name)


def _import_title(name: str) -> str:
    return f"Import the rule files of {name}"[: limits.NAME].strip()


def _has_proposal(client: Client, project: str, title: str) -> bool:
    proposals = client.proposals(project, status="all").proposals
    return any(proposal.title == title for proposal in proposals)


def _distinct_name(root: Path) -> str:
    return f"{root.name[:60]}-{digest(repository_identity(root).encode())[:6]}"
