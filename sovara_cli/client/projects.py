"""Operations on projects, tokens and the server."""

from collections.abc import Sequence

from sovara_cli.client.sending import Sender
from sovara_wire import endpoints
from sovara_wire.errors import Usage
from sovara_wire.pages import CreateLink, SignInLink
from sovara_wire.projects import (
    ArchiveProject,
    ChangeSettings,
    CreateProject,
    ExtendProject,
    ListProjects,
    Project,
    Projects,
    RenameProject,
    Settings,
    Status,
)
from sovara_wire.protection import Policy, PolicyLog, Protect
from sovara_wire.retrieval import ModelStatus
from sovara_wire.tokens import CreateToken, ListTokens, NewToken, Role, Token, Tokens


async def projects(sender: Sender, *, archived: bool = False) -> Projects:
    """List projects. With `archived`, the archived ones are listed too."""
    return await sender.send(endpoints.LIST_PROJECTS, ListProjects(archived=archived))


async def create_project(sender: Sender, name: str, *, take_name: bool = False) -> Project:
    """Create a project. `take_name` allows a name that is another project's former name."""
    request = CreateProject(name=name, take_name=take_name)
    return await sender.send(endpoints.CREATE_PROJECT, request)


async def rename_project(
    sender: Sender, project: str, name: str, *, take_name: bool = False
) -> Project:
    """Rename a project. Its former name still selects it."""
    request = RenameProject(name=name, take_name=take_name)
    return await sender.send(endpoints.RENAME_PROJECT, request, project=project)


async def extend_project(
    sender: Sender, project: str, parent: str, *, remove: bool = False
) -> Project:
    """Make the project's answers include the parent's lessons, or with `remove` stop that."""
    request = ExtendProject(parent=parent, remove=remove)
    return await sender.send(endpoints.EXTEND_PROJECT, request, project=project)


async def protect(
    sender: Sender,
    project: str,
    path: str,
    *,
    approvers: Sequence[str] | None = None,
    approvals: int | None = None,
    require_pass: bool | None = None,
    remove: bool = False,
) -> Policy:
    """Protect a folder. Omitted options keep their values. With no approver named, any
    publisher may approve."""
    if isinstance(approvers, str):
        approvers = [approvers]
    request = Protect(
        path=path,
        approvers=None if approvers is None else list(approvers),
        approvals=approvals,
        require_pass=require_pass,
        remove=remove,
    )
    return await sender.send(endpoints.PROTECT, request, project=project)


async def policy(sender: Sender, project: str) -> Policy:
    """List the project's protected folders."""
    return await sender.send(endpoints.SHOW_POLICY, project=project)


async def policy_log(sender: Sender, project: str) -> PolicyLog:
    """List every change to the project's protected folders, newest first."""
    return await sender.send(endpoints.POLICY_LOG, project=project)


async def archive_project(sender: Sender, project: str, *, undo: bool = False) -> Project:
    """Archive a project, so that it can be read but not changed or retrieved from."""
    return await sender.send(endpoints.ARCHIVE_PROJECT, ArchiveProject(undo=undo), project=project)


async def settings(sender: Sender, /, project: str, **changes: object) -> Settings:
    """Show a project's defaults, or change some. None puts one back to its default."""
    if not changes:
        return await sender.send(endpoints.SHOW_SETTINGS, project=project)
    return await sender.send(
        endpoints.CHANGE_SETTINGS, ChangeSettings(settings=changes), project=project
    )


async def create_token(
    sender: Sender,
    name: str,
    role: Role,
    *,
    project: str | None,
    expires: str | None = None,
    user: str | None = None,
) -> NewToken:
    """Make a token. With `project=None` it works in every project. `expires` is like "90d".

    Tokens of one `user` share their work. The user is the name, by default.
    """
    request = CreateToken(name=name, role=role, project=project, expires=expires, user=user)
    return await sender.send(endpoints.CREATE_TOKEN, request)


async def derive_token(sender: Sender) -> NewToken:
    """Make a reader's token that is revoked along with this client's own."""
    return await sender.send(endpoints.DERIVE_TOKEN)


async def tokens(sender: Sender, *, project: str | None = None) -> Tokens:
    """List tokens, without their secrets."""
    return await sender.send(endpoints.LIST_TOKENS, ListTokens(project=project))


async def revoke_token(sender: Sender, token_id: str) -> Token:
    """Revoke a token. It stops working at once."""
    if token_id.startswith("sovara_"):
        # A URL can end up in a proxy's log.
        raise Usage("That is the token itself, not its ID.", hint="See `sovara tokens list`.")
    return await sender.send(endpoints.REVOKE_TOKEN, token=token_id)


async def sign_in_link(sender: Sender, project: str | None = None) -> SignInLink:
    """Make a link that signs a browser in as this client, once, within two minutes."""
    link = await sender.send(endpoints.CREATE_LINK, CreateLink(project=project))
    server = await sender.server()
    return SignInLink(server.url + link.url, link.expires_at)


async def fetch_model(sender: Sender) -> ModelStatus:
    """Have the server download its embedding model, if need be. Returns at once."""
    return await sender.send(endpoints.FETCH_MODEL)


async def status(sender: Sender, project: str | None = None) -> Status:
    """Show the server, who you are and, if you name one, the project."""
    server = await sender.send(endpoints.SERVER_STATUS)
    url = (await sender.server()).url
    found = await sender.send(endpoints.PROJECT_STATUS, project=project) if project else None
    return Status(
        server.version,
        server.user,
        server.model,
        server.language_model,
        server=url,
        local=sender.remote is None,
        project=found,
    )
