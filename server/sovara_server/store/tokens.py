"""Tokens. Only a hash of each secret is stored."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from sovara_server.corpus.ids import short
from sovara_server.corpus.user_names import name_key, with_ending
from sovara_server.store.sql import DriverQuery, equal
from sovara_server.store.tables import tokens
from sovara_wire.tokens import Role


class TokenRow(NamedTuple):
    token_id: str
    name: str
    user_id: str
    user_name: str
    role: Role
    project_id: str | None
    created_at: str
    expires_at: str | None = None
    revoked_at: str | None = None
    parent_id: str | None = None
    created_by: str | None = None


_ALL = select(*tokens.c[*TokenRow._fields])
_BY_HASH = DriverQuery(_ALL.where(equal(tokens, "token_hash")))


def add(connection: Connection, token: TokenRow, secret_hash: bytes) -> None:
    connection.execute(tokens.insert(), {**token._asdict(), "token_hash": secret_hash})


def with_hash(connection: Connection, secret_hash: bytes) -> TokenRow | None:
    rows = _BY_HASH.rows(connection, token_hash=secret_hash)
    return TokenRow(*rows[0]) if rows else None


def hash_of(connection: Connection, token_id: str) -> bytes:
    found = select(tokens.c.token_hash).where(tokens.c.token_id == token_id)
    return bytes(connection.execute(found).scalar_one())


def role_of_parent(connection: Connection, token_id: str) -> Role | None:
    """None unless the token was derived from another."""
    child = tokens.alias().c
    parent_id = select(child.parent_id).where(child.token_id == token_id).scalar_subquery()
    role: Role | None = connection.scalar(
        select(tokens.c.role).where(tokens.c.token_id == parent_id)
    )
    return role


def every(connection: Connection) -> list[TokenRow]:
    return [TokenRow(*row) for row in connection.execute(_ALL.order_by("created_at", "token_id"))]


def make_room_for(connection: Connection, arriving: list[TokenRow]) -> None:
    """Before a restore, so that no name comes to mean two users in a project.

    A user who is here already becomes their namesake in the backup. If that has several, in
    different projects, the one who is here gets a longer name.
    """
    for token in every(connection):
        key = name_key(token.user_name)
        namesakes = {each.user_id for each in arriving if name_key(each.user_name) == key}
        change = tokens.update().where(tokens.c.token_id == token.token_id)
        if len(namesakes) == 1:
            connection.execute(change.values(user_id=namesakes.pop()))
        elif namesakes:
            name = with_ending(token.user_name, short(token.user_id))
            connection.execute(change.values(user_name=name))


def revoke(connection: Connection, token: TokenRow) -> None:
    """With the tokens derived from it."""
    family = (tokens.c.token_id == token.token_id) | (tokens.c.parent_id == token.token_id)
    chosen = tokens.update().where(family, tokens.c.revoked_at.is_(None))
    connection.execute(chosen.values(revoked_at=token.revoked_at))
