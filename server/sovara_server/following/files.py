"""Where a copy lies on disk, and the small record beside it that says how old it is."""

import shutil
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from sovara_server.corpus.ids import new_id
from sovara_server.corpus.validation import digest
from sovara_wire.home import write_private

DAY_SECONDS = 86_400


class Record(msgspec.Struct, frozen=True, kw_only=True):
    """It outlasts a deleted copy, to say why that is gone. It holds no lesson and no token."""

    url: str
    project: str
    contact_at: float
    copy_days: int
    revision_id: str | None = None
    lessons: int = 0
    deleted_because: str | None = None

    @property
    def last_contact(self) -> str:
        return datetime.fromtimestamp(self.contact_at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    def is_expired(self, now: float) -> bool:
        return now - self.contact_at > self.copy_days * DAY_SECONDS


class CopyFiles:
    def __init__(self, root: Path, url: str, selector: str) -> None:
        self.folder = root / digest(url, selector).hex()
        self._record = self.folder.with_suffix(".json")

    def record(self) -> Record | None:
        return _read(self._record)

    def save(self, record: Record) -> None:
        self.folder.parent.mkdir(mode=0o700, exist_ok=True)
        write_private(self._record, msgspec.json.encode(record).decode())

    def delete_lessons(self) -> None:
        # Moved away first, since a request under way could make SQLite's files in it again.
        with suppress(FileNotFoundError):
            shutil.rmtree(self.folder.rename(self.folder.with_name(f"deleted-{new_id()}")))

    def delete(self) -> None:
        self.delete_lessons()
        self._record.unlink(missing_ok=True)


def records(root: Path) -> list[Record]:
    return [record for path in sorted(root.glob("*.json")) if (record := _read(path))]


def delete_unrecorded(root: Path, in_use: set[Path]) -> None:
    """A copy whose record is lost has no known age."""
    for folder in root.glob("*/"):
        record = folder.with_suffix(".json")
        if folder not in in_use and _read(record) is None:
            shutil.rmtree(folder, ignore_errors=True)
            record.unlink(missing_ok=True)


def _read(path: Path) -> Record | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Record)
    except (OSError, ValueError):
        return None
