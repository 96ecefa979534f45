"""A folder of Markdown lessons, read for a sync. Only files that changed are parsed."""

from collections.abc import Callable
from functools import cached_property
from hashlib import blake2b
from pathlib import Path

import msgspec

from sovara_cli.files.text import read_text, with_plain_newlines
from sovara_cli.formats import markdown
from sovara_cli.formats.folders.lesson_folder import MANIFEST, lesson_files
from sovara_cli.formats.shared.format import unknown_field
from sovara_wire import codec, limits
from sovara_wire.edits import ImportedLesson
from sovara_wire.errors import Invalid, NotFound

_LARGEST_FILE = 8 * limits.MIB


class ExportedFrom(msgspec.Struct):
    revision_id: str | None = None
    path: str = ""
    subfolder: str = ""
    """Where the synced folder is within the export."""


class SyncedFolder:
    def __init__(self, folder: str | Path, notice: Callable[[str], None]) -> None:
        if folder == "" or not Path(folder).is_dir():
            raise NotFound(f"There is no folder {str(folder)!r} to sync.")
        self.place, self._notice = Path(folder).resolve(), notice
        self.texts = {
            name: with_plain_newlines(read_text(f"{folder}/{name}", _LARGEST_FILE))
            for name in lesson_files(self.place, notice)
        }
        if not self.texts:
            raise Invalid(
                f"{folder} holds no .md lesson, so syncing it would remove every lesson that came "
                "from it.",
                hint="Check the path. To remove lessons, use `sovara lessons rm`.",
            )
        self.hashes = {
            name: blake2b(text.encode(), digest_size=12).hexdigest()
            for name, text in self.texts.items()
        }

    def changed(self, known: dict[str, str], root: str) -> list[ImportedLesson]:
        """The lessons whose files are not as `known` has them, placed under `root`."""
        return [
            self._lesson(name, root)
            for name, checksum in self.hashes.items()
            if known.get(name) != checksum
        ]

    @cached_property
    def export(self) -> ExportedFrom | None:
        """The Markdown export that was written here, or into a folder above."""
        for place in (self.place, *self.place.parents):
            if (manifest := place / MANIFEST).is_file():
                found = codec.decode(
                    read_text(manifest, limits.IMPORT_BYTES), ExportedFrom, str(manifest)
                )
                found.subfolder = "".join(
                    f"{part}/" for part in self.place.relative_to(place).parts
                )
                return found if found.revision_id else None
        return None

    def _lesson(self, name: str, root: str) -> ImportedLesson:
        lesson = markdown.parse(self.texts[name], name, self._ignore_field)
        root = root.replace("\\", "/").strip("/")
        own = name.rpartition("/")[0] if lesson.path is None else lesson.path
        # An export spells out, from its own top, a path that a folder's name couldn't carry.
        full = own
        if own.startswith("/") and self.export:
            full = f"/{self.export.path}{own.removeprefix('/')}"
        lesson.path = full if full.startswith(f"/{root}/") else f"{root}/{own}"
        return lesson

    def _ignore_field(self, location: str, name: str) -> None:
        self._notice(f"{location}: {unknown_field(name)}, and is ignored.")
