"""The messages about tokens."""

from typing import Literal

from msgspec import Struct

from sovara_wire.codec import Request

Role = Literal["reader", "proposer", "publisher", "admin"]


class CreateToken(Request, kw_only=True):
    """With no project, the token holds in every project. The user is the name, by default."""

    name: str
    role: Role
    project: str | None = None
    expires: str | None = None
    user: str | None = None


class ListTokens(Request, kw_only=True):
    project: str | None = None


class Token(Struct, kw_only=True):
    token_id: str
    name: str
    role: Role
    project_id: str | None
    project: str | None
    created_at: str
    expires_at: str | None
    revoked_at: str | None
    parent_id: str | None
    # An older server sends none of these.
    user_id: str | None = None
    user: str | None = None
    created_by: str | None = None


class NewToken(Token, kw_only=True):
    token: str


class Tokens(Struct):
    tokens: list[Token]
