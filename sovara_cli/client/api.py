"""The Python API that the CLI itself uses."""

from sovara_cli.client.learning import Learning
from sovara_cli.client.reviews import Examining
from sovara_cli.client.syncing import Syncing
from sovara_cli.client.tracing import Tracing
from sovara_cli.client.transport import project_route, segment
from sovara_cli.client.upkeep import Upkeep
from sovara_wire.errors import Usage
from sovara_wire.pages import CreateLink, SignInLink
from sovara_wire.projects import (
    ChangeSettings,
    CreateProject,
    Project,
    Projects,
    ProjectStatus,
    ServerStatus,
    Settings,
    Status,
)
from sovara_wire.retrieval import ModelStatus
from sovara_wire.tokens import CreateToken, ListTokens, NewToken, Role, Token, Tokens


class Client(Tracing, Learning, Syncing, Examining, Upkeep):
    """A connection to a sovara server. Threads may share one.

    `project` is a name, an ID or an ID's prefix. Every failure is a `SovaraError`.
    """

    def projects(self) -> Projects:
        return self._send("GET", "/v1/projects", Projects)

    def create_project(self, name: str) -> Project:
        return self._send("POST", "/v1/projects", Project, CreateProject(name=name))

    def settings(self, project: str, **changes: object) -> Settings:
        """Show a project's defaults, or change some. None puts one back to its default."""
        route = project_route(project, "settings")
        if not changes:
            return self._send("GET", route, Settings)
        return self._send("PATCH", route, Settings, ChangeSettings(settings=changes))

    def create_token(
        self, name: str, role: Role, *, project: str | None, expires: str | None = None
    ) -> NewToken:
        """With `project=None` it holds in every project. `expires` is such as "90d"."""
        request = CreateToken(name=name, role=role, project=project, expires=expires)
        return self._send("POST", "/v1/tokens", NewToken, request)

    def derive_token(self) -> NewToken:
        """A reader's token that is revoked along with this client's own."""
        return self._send("POST", "/v1/hook-token", NewToken)

    def tokens(self, *, project: str | None = None) -> Tokens:
        return self._send("GET", "/v1/tokens", Tokens, ListTokens(project=project))

    def revoke_token(self, token_id: str) -> Token:
        if token_id.startswith("sovara_"):
            # A URL can end up in a proxy's log.
            raise Usage("That is the token itself, not its ID.", hint="See `sovara tokens list`.")
        return self._send("POST", f"/v1/tokens/{segment(token_id)}/revoke", Token)

    def sign_in_link(self, project: str | None = None) -> SignInLink:
        """A link that signs a browser in to the pages as this client, once, within two minutes."""
        link = self._send("POST", "/v1/sign-in-links", SignInLink, CreateLink(project=project))
        return SignInLink(self._server().url + link.url, link.expires_at)

    def fetch_model(self) -> ModelStatus:
        """Have the server download its embedding model, if need be. Returns at once."""
        return self._send("POST", "/v1/model", ModelStatus)

    def status(self, project: str | None = None) -> Status:
        server = self._send("GET", "/v1/status", ServerStatus)
        return Status(
            server.version,
            server.user,
            server.model,
            server.language_model,
            server=self._server().url,
            local=self.is_local,
            project=self._send("GET", project_route(project), ProjectStatus) if project else None,
        )
