"""Receipts, which make a write that is sent twice happen once.

A receipt is stored in the same transaction as the write, and the reply is added just after.
A second request with the same idempotency key then gets that reply, on any replica.
"""

import hashlib
import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from sovara_server.store import receipts
from sovara_server.store.database import Connection, Database
from sovara_wire import codec, limits
from sovara_wire.errors import AlreadyDone, ApprovalRequired, Unreachable, error_from_json

_NONCE_BYTES = 12
_WAIT_FOR_REPLY_SECONDS = 10
# Old receipts are deleted by about one write in 256, chosen by a byte of its hash.
_EXPIRING_BYTE = 0
# No reply starts so, since each is JSON.
_REFUSED = b"refused:"
_MOST_NOTES = 200
_MOST_NOTE_BYTES = 32 * limits.MIB
_OWNER_BYTES = 8


class _SentTwice(Exception):
    """The first request was still under way when this one was looked up, and has won."""


class Receipt:
    def __init__(
        self,
        database: Database,
        *,
        token: str,
        token_id: str,
        key: str,
        request: bytes,
        project_id: str | None,
    ) -> None:
        """`request` has its method, path and body, since a key stands for one request only."""
        self._database, self._project_id = database, project_id
        self._hash = hashlib.sha256(f"{token_id}\0{key}\0".encode() + request).digest()
        # A reply can hold a new token, or words of a trace that is later removed. The server
        # keeps neither the caller's token nor the key, so only the caller can unseal it.
        self._seal = AESGCM(hashlib.sha256(f"reply\0{token}\0{key}".encode()).digest())
        self.is_stored = False

    def once(self, carry_out: Callable[[], bytes]) -> bytes:
        """The reply of `carry_out`, which is not run if the request was carried out before."""
        if self.exists():
            return self._first_reply()
        try:
            reply = carry_out()
        except _SentTwice:
            return self._first_reply()
        except ApprovalRequired as refusal:
            # A sync keeps its proposal though it can't publish it, so a retry is told the same.
            if self.is_stored:
                self._save(_REFUSED + codec.encode(refusal.to_json()["error"]))
            raise
        if self.is_stored:
            self._save(reply)
        return reply

    def add_to(self, connection: Connection) -> None:
        """Make it part of a write transaction, unless an earlier one has stored it."""
        if not self.is_stored and not receipts.add(connection, self._hash, self._project_id):
            raise _SentTwice

    def exists(self) -> bool:
        return self._find() is not None

    def kept(self) -> bytes | None:
        found = self._find()
        if found and found.reply:
            # The local server has a new token after a restart, which can't unseal it.
            with suppress(InvalidTag):
                nonce, sealed = found.reply[:_NONCE_BYTES], found.reply[_NONCE_BYTES:]
                reply = self._seal.decrypt(nonce, sealed, None)
                if reply.startswith(_REFUSED):
                    refusal = reply.removeprefix(_REFUSED)
                    raise error_from_json(codec.decode(refusal, dict[str, Any], "The receipt"))
                return reply
        return None

    def _find(self) -> receipts.ReceiptRow | None:
        with self._database.connect() as connection:
            return receipts.get(connection, self._hash)

    def _save(self, reply: bytes) -> None:
        # The write is done, so its caller must hear that even if this fails.
        with suppress(Unreachable), self._database.write(durable=False) as connection:
            self._store_reply(connection, reply)

    def _store_reply(self, connection: Connection, reply: bytes) -> None:
        nonce = os.urandom(_NONCE_BYTES)
        receipts.save_reply(connection, self._hash, nonce + self._seal.encrypt(nonce, reply, None))
        if self._hash[0] == _EXPIRING_BYTE:
            receipts.expire(connection)

    def _first_reply(self) -> bytes:
        deadline = time.monotonic() + _WAIT_FOR_REPLY_SECONDS
        while (found := self._find()) and found.reply is None and time.monotonic() < deadline:
            time.sleep(0.05)
        if (reply := self.kept()) is not None:
            return reply
        raise AlreadyDone(
            "The server has already carried out this request, but its reply was lost.",
            hint="Don't repeat it. If it was an edit, find its proposal with `sovara lessons "
            "proposals list`.",
        )


class Note(Receipt):
    """Text that a page holds for a day, such as a draft. It is sealed and stored as a reply is.

    A reader can make notes, so each token keeps only its newest of each kind.
    """

    def __init__(
        self, database: Database, *, token_id: str, kind: str, key: str, project_id: str | None
    ) -> None:
        super().__init__(
            database,
            token=token_id,
            token_id=token_id,
            key=key,
            request=kind.encode(),
            project_id=project_id,
        )
        # A token's notes of one kind start alike, so the primary key finds them.
        self._owner = hashlib.sha256(f"{token_id}\0{kind}".encode()).digest()[:_OWNER_BYTES]
        self._hash = self._owner + self._hash[_OWNER_BYTES:]

    def keep(self, text: bytes) -> None:
        """If there is a note with this key already, that one stays."""
        with self._database.write(durable=False) as connection:
            receipts.expire(connection)
            self._make_room(connection, len(text))
            if receipts.add(connection, self._hash, self._project_id):
                self._store_reply(connection, text)

    def _make_room(self, connection: Connection, needed: int) -> None:
        total = needed
        for count, (older, size) in enumerate(receipts.sizes(connection, self._owner), start=2):
            total += size
            if count > _MOST_NOTES or total > _MOST_NOTE_BYTES:
                receipts.remove(connection, older)

    def _find(self) -> receipts.ReceiptRow | None:
        found = super()._find()
        return None if found is None or found.is_expired else found
