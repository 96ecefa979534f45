"""The users behind tokens. Within a project, a name means one user."""

from sovara_server.access.call import Caller, User
from sovara_server.corpus import ids
from sovara_server.corpus.user_names import appearance, name_key, with_ending
from sovara_server.store import tokens
from sovara_server.store.database import Connection
from sovara_server.store.tokens import TokenRow
from sovara_wire.errors import Ambiguous, Invalid, NotAllowed

LOCAL_OWNER = "local"


def default_user(connection: Connection, caller: Caller, project_id: str | None, name: str) -> User:
    """For a token that was given no user. Any name will do for a token, even one that is taken."""
    try:
        return user_for_new_token(connection, caller, project_id, name)
    except (NotAllowed, Ambiguous):
        ending = "all-projects" if project_id is None else ids.short(project_id)
        return user_for_new_token(connection, caller, project_id, with_ending(name, ending))


def user_for_new_token(
    connection: Connection, caller: Caller, project_id: str | None, name: str
) -> User:
    """The user of this name, or a new one. `project_id` is where the token will hold."""
    every = every_token(connection, caller)
    here = _holding_in(project_id, every)
    named = _named(name, here)
    if caller.project_id is not None:
        if any(token.project_id is None and token.revoked_at is None for token in named):
            raise NotAllowed(
                f"The user {ids.quoted(name)} has a token for every project, so only a "
                "server-wide admin can make them another.",
                hint="If this token is for someone else, give them another name with --user.",
            )
    elif not named:
        # Only a server-wide admin brings a user from one project into another.
        elsewhere = _named(name, every)
        if len({token.user_id for token in elsewhere}) == 1:
            named = elsewhere
    if project_id is None and len({token.user_id for token in named}) > 1:
        raise Ambiguous(
            f"Different projects have different users called {ids.quoted(name)}.",
            hint="Make a token for one project, or give this user another name with --user.",
        )
    _refuse_look_alike(name, here)
    return _user_of(named[0]) if named else User(ids.new_id(), name)


def every_token(connection: Connection, caller: Caller) -> list[TokenRow]:
    """The local server's owner has no stored token, but is a user in every project."""
    stored = tokens.every(connection)
    if caller.token_id != LOCAL_OWNER:
        return stored
    owner = TokenRow(LOCAL_OWNER, caller.name, caller.user_id, caller.user, caller.role, None, "")
    return [*stored, owner]


def _holding_in(project_id: str | None, every: list[TokenRow]) -> list[TokenRow]:
    if project_id is None:
        return every
    return [token for token in every if token.project_id in (None, project_id)]


def _named(name: str, among: list[TokenRow]) -> list[TokenRow]:
    key = name_key(name)
    return [token for token in among if name_key(token.user_name) == key]


def _user_of(token: TokenRow) -> User:
    return User(token.user_id, token.user_name)


def _refuse_look_alike(name: str, among: list[TokenRow]) -> None:
    if _named(name, among):
        return
    looks = appearance(name)
    if not looks:
        raise Invalid("The user's name has no visible character.", field="user")
    for token in among:
        if appearance(token.user_name) == looks:
            raise Invalid(
                f"The name {name!a} looks like that of the user {token.user_name!a}, "
                "but has other characters.",
                hint="Copy the name from `sovara tokens list`, or choose one that looks different.",
                field="user",
            )
