"""Keeping one copy's files: opening, updating and deleting them."""

import logging
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from msgspec.structs import replace

from sovara_server.deliveries import forwarding
from sovara_server.following.copy import DATABASE_FILE, Copy
from sovara_server.following.files import CopyFiles, Record
from sovara_server.following.link import Update
from sovara_server.indexing.embedding_model import Model
from sovara_server.store.database import Database
from sovara_wire.errors import SovaraError, StorageFull
from sovara_wire.plurals import counted

# A poll that brings nothing writes to the disk no more often than this.
_SAVE_CONTACT_SECONDS = 60

logger = logging.getLogger("sovara")


class Keeper:
    """Any thread may read `copy` and `record`. Changes take turns by `lock`."""

    def __init__(
        self, root: Path, url: str, selector: str, model: Model, clock: Callable[[], float]
    ) -> None:
        self._url, self._selector, self._model, self._clock = url, selector, model, clock
        self.files = CopyFiles(root, url, selector)
        self.record = self._saved = self.files.record()
        self.copy: Copy | None = None
        """None unless it is open, and ready to answer."""
        self.lock = threading.RLock()

    @property
    def has_lessons(self) -> bool:
        return self.record is not None and self.record.deleted_because is None

    def is_expired(self) -> bool:
        record = self.record
        return record is not None and record.is_expired(self._clock())

    def open(self) -> None:
        """Open the copy on disk, if there is one that may still be used."""
        with self.lock:
            self.delete_if_expired()
            if self.copy is not None or not self.has_lessons:
                return
            try:
                copy = Copy(self.files.folder, self._model)
            except StorageFull:
                raise
            except Exception as error:  # Damage shows in SQLite, Alembic or JSON, each its own way.
                logger.error("A local copy can't be opened: %s.", type(error).__name__)
                self.delete_damaged()
                return
            if copy.state is None:
                copy.database.close()
                self.delete_damaged()
            else:
                self.copy = copy

    def note_contact(self, update: Update | None, model: str | None) -> None:
        """Store what the team server has just said."""
        with self.lock:
            if update is not None:
                self._store(update, model)
            if self.copy is None or self.copy.state is None:
                return
            state = self.copy.state
            self.record = Record(
                url=self._url,
                project=self._selector,
                contact_at=self._clock(),
                copy_days=state.head.settings.copy_days,
                revision_id=state.head.revision_id,
                lessons=state.lessons,
            )
            unsaved_for = abs(self._clock() - self._saved.contact_at) if self._saved else 0
            if update is not None or unsaved_for > _SAVE_CONTACT_SECONDS:
                self._save()

    def backlog(self) -> tuple[int, int]:
        """How many records wait to be forwarded, and how many were dropped."""
        with suppress(SovaraError):
            if copy := self.copy:
                return forwarding.backlog(copy.database)
            if self.has_lessons:
                with closing(Database(str(self.files.folder / DATABASE_FILE))) as database:
                    return forwarding.backlog(database)
        return 0, 0

    def delete_if_expired(self) -> None:
        with self.lock:
            if self.record and self.has_lessons and self.is_expired():
                days = counted(self.record.copy_days, "day")
                self.delete(f"{self._url} had not been reached for over {days}")

    def delete_damaged(self) -> None:
        self.delete("its files were damaged")

    def delete(self, because: str) -> None:
        with self.lock:
            self._close_copy()
            self.files.delete_lessons()
            if self.record is not None:
                gone = replace(self.record, revision_id=None, lessons=0, deleted_because=because)
                self.record = gone
                self._save()

    def forget(self) -> None:
        """Delete the copy, and its record too."""
        with self.lock:
            self._close_copy()
            self.files.delete()
            self.record = self._saved = None

    def close(self) -> None:
        with self.lock:
            self._save()
            self.scrub()
            self._close_copy()

    def scrub(self) -> None:
        """If it fails, as on a full disk, the next sweep tries again."""
        with self.lock, suppress(SovaraError):
            if self.copy is not None:
                self.copy.scrub()

    def _store(self, update: Update, model: str | None) -> None:
        if self.copy and self.copy.project.project_id != update.head.project_id:
            self.delete("its name now belongs to another project")
        copy = self.copy
        if copy is None:
            if not update.is_whole:
                # The copy was deleted during the fetch, so the next one will start from nothing.
                return
            self.files.delete_lessons()
            copy = Copy(self.files.folder, self._model)
        try:
            copy.update(update, model)
        except Exception as error:
            if copy is not self.copy:
                copy.database.close()
                self.files.delete_lessons()
            elif not isinstance(error, StorageFull) and copy.is_damaged():
                self.delete_damaged()
            raise
        self.copy = copy

    def _save(self) -> None:
        # On a full disk the copy only seems older than it is.
        with suppress(OSError):
            if self.record is not None and self.record != self._saved:
                self.files.save(self.record)
                self._saved = self.record

    def _close_copy(self) -> None:
        copy, self.copy = self.copy, None
        if copy is not None:
            copy.database.close()
