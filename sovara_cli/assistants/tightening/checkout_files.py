"""Reading and writing a repository's rule files, and its record of the rules moved out."""

import os
import shutil
from functools import cached_property
from pathlib import Path

from sovara_cli.assistants.rule_import import read_rule_files
from sovara_cli.assistants.tightening.cut_text import CutText
from sovara_cli.files.git import ask_git
from sovara_cli.files.repository import repository_root
from sovara_cli.formats import registry
from sovara_wire import codec
from sovara_wire.atomic_write import replacing
from sovara_wire.edits import ImportedLesson
from sovara_wire.errors import Invalid, NotFound, Usage
from sovara_wire.rule_text import MOVED_FILE

UNDO_FILE = ".sovara-moved.undo"


class CheckoutFiles:
    def __init__(self, folder: Path = Path()) -> None:
        root = repository_root(folder.resolve())
        if root is None:
            raise Usage(
                "This folder is not in a repository.",
                hint="Run the command in the repository that holds the rule files.",
            )
        self.root = root

    def place(self, name: str) -> Path:
        """Where a link leads, so that it stays a link. Names come from a server or a clone."""
        if "\0" in name:
            raise Invalid("A file's name holds a NUL character.")
        place = Path(os.path.realpath(self.root / name))
        if not place.is_relative_to(self.root) or ".git" in map(
            str.lower, place.relative_to(self.root).parts
        ):
            raise Invalid(f"{name} leads outside the repository's files.")
        return place

    def read_rule_file(self, name: str) -> str:
        """A change to any other file that git ignores would not show in `git diff`."""
        place = self.place(name)
        is_ignored = ask_git(self.root, "check-ignore", "--", str(place))
        if is_ignored and not registry.detect_named(place).is_rule_file:
            raise Invalid(f"{name} is ignored by git, and is not a rule file.")
        return self.read(name)

    def read(self, name: str) -> str:
        """With its BOM and its line endings."""
        if not os.path.isfile(place := self.place(name)):  # noqa: PTH113
            raise NotFound(f"There is no file {name}.")
        try:
            return place.read_bytes().decode()
        except UnicodeDecodeError as error:
            raise Invalid(f"{name} is not UTF-8.") from error

    def write_all(self, texts: dict[str, str]) -> None:
        for name, text in texts.items():
            place = self.place(name)
            with replacing(place) as draft:
                draft.write(text.encode())
                if place.exists():
                    shutil.copymode(place, draft.name)

    def listed(self) -> dict[str, str]:
        """The titles of the rules that were moved, by their IDs."""
        rows = (line.partition(" ") for line in self._lines(MOVED_FILE))
        return {key: title for key, _, title in rows}

    def records(self) -> list[CutText]:
        return [codec.decode(line, CutText, UNDO_FILE) for line in self._lines(UNDO_FILE)]

    def save(self, listed: dict[str, str], records: list[CutText]) -> None:
        texts = {
            UNDO_FILE: "".join(f"{codec.encode(record).decode()}\n" for record in records),
            MOVED_FILE: "".join(f"{key} {title}\n" for key, title in listed.items()),
        }
        self.write_all({name: text for name, text in texts.items() if text})
        for name in (name for name, text in texts.items() if not text):
            (self.root / name).unlink(missing_ok=True)

    def reach_of(self, name: str) -> ImportedLesson | None:
        """What importing the file gives, since all of a file's sections have one reach."""
        return self._discovered.get(name) or _imported(self.root / name).get(name)

    @cached_property
    def _discovered(self) -> dict[str, ImportedLesson]:
        # A file that another names with `@` has that one's reach, so they are read together.
        return _imported(self.root)

    def _lines(self, name: str) -> list[str]:
        if (self.root / name).is_symlink():
            raise Invalid(f"{name} is a link.", hint="Replace it with an ordinary file.")
        if not (self.root / name).exists():
            return []
        lines = self.read(name).removeprefix("\ufeff").split("\n")
        return [line.strip() for line in lines if line.strip()]


def _imported(place: Path) -> dict[str, ImportedLesson]:
    return {each.source or "": each for each in read_rule_files(place, lambda _: None).lessons}
