"""Embeddings, by model and by the hash of their text. All of it can be computed again."""

from collections.abc import Container, Iterable, Mapping

from sqlalchemy import Connection, bindparam, select

from sovara_server.store.sql import InsertUnlessPresent, chunks, equal, execute_many
from sovara_server.store.tables import vectors

_SOME = select(*vectors.c["text_hash", "vector"]).where(
    equal(vectors, "model_id"), vectors.c.text_hash.in_(bindparam("keys", expanding=True))
)
_ADD = InsertUnlessPresent(vectors)


def load(connection: Connection, model_id: str, hashes: Iterable[bytes]) -> dict[bytes, bytes]:
    return {
        text_hash: vector
        for chunk in chunks(hashes)
        for text_hash, vector in connection.execute(_SOME, {"model_id": model_id, "keys": chunk})
    }


def save(connection: Connection, model_id: str, found: Mapping[bytes, bytes]) -> None:
    # In order, so that two writers can't deadlock.
    rows = ({"text_hash": key, "vector": found[key]} for key in sorted(found))
    execute_many(connection, _ADD.on(connection), {"model_id": model_id}, rows)


def keep_only(connection: Connection, wanted: Container[bytes]) -> None:
    stored = connection.execute(select(*vectors.c["model_id", "text_hash"])).mappings()
    unused = [dict(row) for row in stored if row["text_hash"] not in wanted]
    for chunk in chunks(unused):
        connection.execute(vectors.delete().where(equal(vectors, "model_id", "text_hash")), chunk)
