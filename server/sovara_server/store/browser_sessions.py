"""Browsers' sessions, and the links that start them. Only a hash of each secret is stored."""

from typing import Literal

from sqlalchemy import ColumnElement, Connection, select

from sovara_server.store.sql import timestamp
from sovara_server.store.tables import browser_sessions as sessions

Kind = Literal["link", "session"]


def add(
    connection: Connection, kind: Kind, secret_hash: bytes, token_hash: bytes, expires_at: str
) -> None:
    connection.execute(sessions.delete().where(sessions.c.expires_at <= timestamp()))
    row = {"secret_hash": secret_hash, "token_hash": token_hash, "expires_at": expires_at}
    connection.execute(sessions.insert().values(kind=kind, **row))


def token_of(connection: Connection, secret_hash: bytes) -> bytes | None:
    found = select(sessions.c.token_hash).where(_live("session", secret_hash))
    return connection.execute(found).scalar()


def take(connection: Connection, kind: Kind, secret_hash: bytes) -> bytes | None:
    """Remove one, and return its token's hash. Of two who try at once, one gets it."""
    removal = sessions.delete().where(_live(kind, secret_hash))
    return connection.execute(removal.returning(sessions.c.token_hash)).scalar()


def _live(kind: Kind, secret_hash: bytes) -> ColumnElement[bool]:
    named = (sessions.c.secret_hash == secret_hash) & (sessions.c.kind == kind)
    return named & (sessions.c.expires_at > timestamp())
