"""One row for each write that carried an idempotency key, with its sealed reply."""

from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from sovara_server.store.sql import InsertUnlessPresent, equal, timestamp
from sovara_server.store.tables import receipts

KEPT_FOR = timedelta(days=1)

_BY_HASH = select(receipts.c.reply, receipts.c.created_at).where(equal(receipts, "request_hash"))
_ADD = InsertUnlessPresent(receipts, returning="request_hash")
_SET_REPLY = receipts.update().where(
    receipts.c.request_hash == bindparam("chosen"), receipts.c.reply.is_(None)
)
_EXPIRE = receipts.delete().where(receipts.c.created_at < bindparam("since"))


class ReceiptRow(NamedTuple):
    reply: bytes | None
    """None from the write's commit until its reply is stored, and empty after an erasure."""
    created_at: str

    @property
    def is_expired(self) -> bool:
        return self.created_at < timestamp(-KEPT_FOR)


def get(connection: Connection, request_hash: bytes) -> ReceiptRow | None:
    row = connection.execute(_BY_HASH, {"request_hash": request_hash}).first()
    return None if row is None else ReceiptRow(*row)


def add(connection: Connection, request_hash: bytes, project_id: str | None) -> bool:
    """False if another transaction has added it. The primary key lets only one of them win."""
    row = {"request_hash": request_hash, "project_id": project_id, "created_at": timestamp()}
    return connection.execute(_ADD.on(connection), row).first() is not None


def save_reply(connection: Connection, request_hash: bytes, reply: bytes) -> None:
    connection.execute(_SET_REPLY, {"chosen": request_hash, "reply": reply})


def expire(connection: Connection) -> None:
    connection.execute(_EXPIRE, {"since": timestamp(-KEPT_FOR)})


def sizes(connection: Connection, prefix: bytes) -> list[tuple[bytes, int]]:
    """Each hash that starts so, with the size of its reply, newest first."""
    found = connection.execute(
        select(receipts.c.request_hash, func.length(receipts.c.reply))
        .where(receipts.c.request_hash.between(prefix, prefix + b"\xff" * 32))
        .order_by(receipts.c.created_at.desc())
    )
    return [(request_hash, size or 0) for request_hash, size in found]


def remove(connection: Connection, request_hash: bytes) -> None:
    connection.execute(receipts.delete().where(receipts.c.request_hash == request_hash))


def clear_replies(connection: Connection, project_id: str) -> None:
    """Also those that name no project, since receipts from before schema 0003 never do."""
    ours = receipts.c.project_id.is_(None) | (receipts.c.project_id == project_id)
    connection.execute(receipts.update().where(ours).values(reply=b""))
