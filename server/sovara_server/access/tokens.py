"""Making, checking and revoking tokens."""

import hashlib
import re
import secrets
from datetime import timedelta
from typing import Any

from sovara_server.access.call import Call, Caller, User
from sovara_server.access.projects import find_project
from sovara_server.access.users import default_user, user_for_new_token
from sovara_server.corpus import ids, validation
from sovara_server.services import serves
from sovara_server.store import projects, tokens
from sovara_server.store.database import WHOLE_DATABASE, Connection, Database
from sovara_server.store.sql import timestamp
from sovara_server.store.tokens import TokenRow
from sovara_wire import endpoints
from sovara_wire.errors import Invalid, NotAllowed, NotFound, NotSignedIn
from sovara_wire.tokens import CreateToken, ListTokens, NewToken, Token, Tokens

_LIFETIME = re.compile(r"([1-9][0-9]{0,5}) ?([smhdwy])")
_MOST_DERIVED = 50
_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 7 * 86_400, "y": 365 * 86_400}


def new_secret() -> str:
    return "sovara_" + secrets.token_hex(32)


def secret_hash(secret: str) -> bytes:
    # A secret is 256 random bits, so a fast hash is enough.
    return hashlib.sha256(secret.encode()).digest()


def identify(connection: Connection, hashed: bytes) -> Caller:
    """Read for every request, so that a revocation holds at once on every replica."""
    token = tokens.with_hash(connection, hashed)
    if token is None:
        cause = "is not valid on this server"
    elif token.revoked_at is not None:
        cause = "has been revoked"
    elif token.expires_at is not None and token.expires_at <= timestamp():
        cause = f"expired at {token.expires_at}"
    else:
        holder = User(token.user_id, token.user_name)
        return Caller(token.token_id, token.name, token.role, token.project_id, holder)
    raise NotSignedIn(
        f"The token {cause}.",
        hint="Run `sovara login` with a valid token, or set SOVARA_API_KEY to one.",
    )


def issue_admin(database: Database, name: str) -> str:
    """For someone who holds the database itself."""
    operator = Call(database, Caller("operator", "operator", "admin"))
    return create_token(operator, CreateToken(name=name, role="admin")).token


@serves(endpoints.CREATE_TOKEN)
def create_token(call: Call, request: CreateToken) -> NewToken:
    """Make a token. Its secret is shown this once."""
    name, secret = validation.check_name("name", request.name), new_secret()
    user_name = None if request.user is None else validation.check_name("user", request.user)
    expires_at = None if request.expires is None else timestamp(_lifetime(request.expires))
    with call.transaction(WHOLE_DATABASE) as connection:
        project_id = None
        if request.project is None:
            call.caller.require_server_wide("make a token for every project")
        else:
            project_id = find_project(connection, call.caller, request.project).project_id
        if user_name is None:
            user = default_user(connection, call.caller, project_id, name)
        else:
            user = user_for_new_token(connection, call.caller, project_id, user_name)
        token = TokenRow(
            token_id=ids.new_id(),
            name=name,
            user_id=user.user_id,
            user_name=user.name,
            role=request.role,
            project_id=project_id,
            created_at=timestamp(),
            expires_at=expires_at,
            created_by=call.caller.user,
        )
        tokens.add(connection, token, secret_hash(secret))
        return NewToken(**_fields(token, _project_names(connection)), token=secret)


@serves(endpoints.DERIVE_TOKEN)
def derive_token(call: Call) -> NewToken:
    """Make a reader's token for a hook. It ends when the caller's token does."""
    secret = new_secret()
    with call.transaction(WHOLE_DATABASE) as connection:
        every = tokens.every(connection)
        live = [token for token in every if token.revoked_at is None]
        parent = next((token for token in live if token.token_id == call.caller.token_id), None)
        if parent is None or parent.parent_id is not None:
            raise NotAllowed("This token can't be used to make a token for hooks.")
        siblings = [token for token in live if token.parent_id == parent.token_id]
        for oldest in siblings[: 1 - _MOST_DERIVED]:
            tokens.revoke(connection, oldest._replace(revoked_at=timestamp()))
        token = parent._replace(
            token_id=ids.new_id(),
            role="reader",
            created_at=timestamp(),
            parent_id=parent.token_id,
            created_by=parent.user_name,
        )
        tokens.add(connection, token, secret_hash(secret))
        return NewToken(**_fields(token, _project_names(connection)), token=secret)


@serves(endpoints.LIST_TOKENS)
def list_tokens(call: Call, request: ListTokens) -> Tokens:
    """List tokens, without their secrets."""
    with call.database.read() as connection:
        found, names = _visible(connection, call.caller), _project_names(connection)
        if request.project is not None:
            project_id = find_project(connection, call.caller, request.project).project_id
            found = [token for token in found if token.project_id == project_id]
    return Tokens([Token(**_fields(token, names)) for token in found])


@serves(endpoints.REVOKE_TOKEN)
def revoke_token(call: Call, token: str) -> Token:
    """Revoke a token. It stops working at once, on every replica."""
    with call.transaction(WHOLE_DATABASE) as connection:
        visible = {row.token_id: row for row in _visible(connection, call.caller)}
        found = ids.find_by_prefix(visible, token, "token")
        if found is None:
            # Not quoted: someone may have pasted a secret in place of its ID.
            raise NotFound("There is no token with that ID.", hint="See `sovara tokens list`.")
        revoked = found._replace(revoked_at=found.revoked_at or timestamp())
        tokens.revoke(connection, revoked)
        return Token(**_fields(revoked, _project_names(connection)))


def _visible(connection: Connection, caller: Caller) -> list[TokenRow]:
    return [token for token in tokens.every(connection) if caller.sees(token.project_id)]


def _project_names(connection: Connection) -> dict[str | None, str]:
    return {project.project_id: project.name for project in projects.every(connection)}


def _fields(token: TokenRow, names: dict[str | None, str]) -> dict[str, Any]:
    fields = {**token._asdict(), "user": token.user_name, "project": names.get(token.project_id)}
    del fields["user_name"]
    return fields


def _lifetime(typed: str) -> timedelta:
    match = _LIFETIME.fullmatch(typed.strip().lower())
    seconds = int(match[1]) * _SECONDS[match[2]] if match else 0
    if not 0 < seconds <= 100 * _SECONDS["y"]:
        raise Invalid(
            f"expires is {ids.quoted(typed)}, which is not a length of time up to 100 years.",
            hint="Write a number and one of s, m, h, d, w or y, as in 90d.",
        )
    return timedelta(seconds=seconds)
