"""What an import saw of each repository, so that the server can propose removals and renames."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath

from sovara_cli.files.git import ask_git
from sovara_cli.files.identity import identities
from sovara_cli.files.text import read_text
from sovara_cli.formats import registry
from sovara_wire import limits
from sovara_wire.edits import ImportedCheckout
from sovara_wire.lessons import LessonHead
from sovara_wire.rule_text import MOVED_FILE, moved_lessons


@dataclass
class Checkout:
    root: Path
    read: set[str] = field(default_factory=set)
    """The rule files that were read, from the root."""
    folders: list[Path] = field(default_factory=list)
    """Those that were searched."""
    has_unreadable_file: bool = False

    @cached_property
    def identities(self) -> list[str]:
        return identities(self.root)

    def described(self, lessons: Iterable[LessonHead]) -> ImportedCheckout:
        """`lessons` are the project's, which name the files that there once were."""
        known, unrecorded = set(), set()
        for lesson in lessons:
            if lesson.imported_from and lesson.imported_from.repository in self.identities:
                known.add(lesson.imported_from.file)
            elif lesson.source and not lesson.imported_from and _is_rule_file(lesson.source):
                unrecorded.add(lesson.source)
        # A lesson that records no repository may be another's.
        unread = (known - self.read) | set(filter(self._was_committed, unrecorded - self.read))
        missing = {name for name in unread if not os.path.lexists(self.root / name)}
        deleted = {name for name in missing if self._was_searched(name)}
        # With the whole repository read, nothing leads to these any more.
        if self.root in self.folders and not self.has_unreadable_file:
            deleted |= {name for name in unread if not self._can_be_named(name)}
        moved = self.root / MOVED_FILE
        text = read_text(moved, limits.REQUEST_BYTES) if moved.is_file() else ""
        return ImportedCheckout(
            repository=self.identities[0],
            earlier_identities=tuple(self.identities[1:]),
            files=tuple(sorted(self.read | deleted)),
            missing_files=tuple(sorted(missing)),
            moved_lessons=tuple(sorted(moved_lessons(text))),
        )

    def _was_committed(self, name: str) -> bool:
        return bool(ask_git(self.root, "log", "-1", "--format=%H", "--", f":(literal){name}"))

    def _was_searched(self, name: str) -> bool:
        return any((self.root / name).is_relative_to(folder) for folder in self.folders)

    def _can_be_named(self, name: str) -> bool:
        """As a rule file that the search leaves out can, such as CLAUDE.local.md."""
        file = self.root / name
        return not file.is_symlink() and registry.detect_named(file).is_rule_file


def _is_rule_file(source: str) -> bool:
    if PurePosixPath(source).is_absolute() or source.lower().endswith(".json"):
        return False
    return registry.detect_rule_file(Path(source)) is not None
