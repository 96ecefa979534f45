"""Which users and tokens have the right to approve in a project."""

from functools import cached_property

from sovara_server.access.call import Caller
from sovara_server.access.users import LOCAL_OWNER, every_token
from sovara_server.corpus.user_names import name_key
from sovara_server.protection.coverage import Touched
from sovara_server.store.database import Connection
from sovara_server.store.sql import timestamp
from sovara_server.store.tokens import TokenRow


class Approvers:
    """Reads the tokens once, and only if it is asked about them."""

    def __init__(self, connection: Connection, caller: Caller) -> None:
        self._connection, self._caller = connection, caller
        self._publishers: dict[str, dict[str, str]] = {}

    @cached_property
    def _tokens(self) -> dict[str, TokenRow]:
        return {token.token_id: token for token in every_token(self._connection, self._caller)}

    def publishers(self, project_id: str) -> dict[str, str]:
        """The names, by ID, of the users with a working publisher's or admin's token there."""
        if project_id not in self._publishers:
            now = timestamp()
            self._publishers[project_id] = {
                token.user_id: token.user_name
                for token in self._tokens.values()
                if token.project_id in (None, project_id)
                and token.role in ("publisher", "admin")
                and token.revoked_at is None
                and (token.expires_at is None or token.expires_at > now)
            }
        return self._publishers[project_id]

    def unable(self, project_id: str, names: set[str]) -> list[str]:
        """Those of these users who have no such token."""
        able = set(map(name_key, self.publishers(project_id).values()))
        return sorted(name for name in names if name_key(name) not in able)

    def counts_for(self, touched: Touched, name: str, token_id: str) -> bool:
        """Whether this user's approval, given with this token, counts for the folder."""
        if not self._counts_in(touched.project.project_id, token_id):
            return False
        approvers = touched.folder.approvers
        return not approvers or name_key(name) in map(name_key, approvers)

    def _counts_in(self, project_id: str, token_id: str) -> bool:
        """Whether an approval given with this token counts for a folder of that project."""
        if token_id == LOCAL_OWNER:
            return True
        token = self._tokens.get(token_id)
        if token is None or token.revoked_at is not None:
            return False
        # A name means one user only within a project, so they must belong to the folder's.
        if token.user_id not in self.publishers(project_id):
            return False
        # A child's admin can make a token for any of its users, but has no say in the parent.
        return token.project_id in (None, project_id) or not self._made_by_projects_admin(token)

    def _made_by_projects_admin(self, token: TokenRow) -> bool:
        return any(
            (maker.role, maker.project_id) == ("admin", token.project_id)
            and name_key(maker.user_name) == name_key(token.created_by or "")
            for maker in self._tokens.values()
        )
