"""An overlay says, for each touched lesson and folder, what it was and what it becomes.

An edit, a proposal and a publication are all overlays.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from sovara_wire.lessons import Lesson


class LessonEdit(NamedTuple):
    before: Lesson | None
    after: Lesson | None

    @property
    def lesson(self) -> Lesson:
        """As it becomes, or as it was if it is removed."""
        lesson = self.after or self.before
        assert lesson is not None
        return lesson


class FolderEdit(NamedTuple):
    before: bool
    after: bool
    moved_to: str | None = None


CREATED = FolderEdit(before=False, after=True)


@dataclass
class Overlay:
    lessons: dict[str, LessonEdit] = field(default_factory=dict)
    folders: dict[str, FolderEdit] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.lessons or self.folders)

    def effective(self) -> "Overlay":
        """Without the entries that end as they began."""
        return Overlay(
            {key: edit for key, edit in self.lessons.items() if edit.before != edit.after},
            {path: edit for path, edit in self.folders.items() if edit.before != edit.after},
        )

    def then(self, later: "Overlay") -> "Overlay":
        """One overlay with the effect of both."""
        lessons, folders = dict(self.lessons), dict(self.folders)
        for lesson_id, edit in later.lessons.items():
            lessons[lesson_id] = LessonEdit(lessons.get(lesson_id, edit).before, edit.after)
        for path, folder in self.folders.items():
            if folder.moved_to in later.folders and not later.folders[folder.moved_to].after:
                folders[path] = folder._replace(moved_to=later.folders[folder.moved_to].moved_to)
        for path, folder in later.folders.items():
            folders[path] = folder._replace(before=folders.get(path, folder).before)
        return Overlay(lessons, folders).effective()

    def results(self) -> list[Lesson]:
        return [edit.after for edit in self.lessons.values() if edit.after is not None]

    def added(self) -> list[Lesson]:
        return [after for before, after in self.lessons.values() if after and before is None]

    def created_folders(self) -> list[str]:
        return [path for path, edit in self.folders.items() if edit.after]

    def removed_folders(self) -> list[str]:
        return [path for path, edit in self.folders.items() if not edit.after]


class Snapshot(Protocol):
    """A corpus at one moment, read a piece at a time so that cost follows the edit's size."""

    def lessons(self, lesson_ids: Iterable[str]) -> dict[str, Lesson]:
        """Those of the lessons that exist."""

    def lessons_under(self, path: str) -> list[Lesson]: ...

    def lessons_marked(self, marks: Collection[bytes]) -> dict[bytes, Lesson]:
        """The lesson that holds each of the marks, where one does."""

    def namesakes(self, lessons: Iterable[Lesson]) -> list[Lesson]:
        """The lessons with the folder and title of one of these, and perhaps a few more."""

    def lessons_with_keys(self) -> list[Lesson]:
        """Every lesson that has a `source_key`."""

    def folders(self, paths: Iterable[str]) -> set[str]:
        """Those of the folders that exist."""

    def folders_under(self, path: str) -> list[str]:
        """Every folder below the path, at any depth."""

    def moved_to(self, path: str) -> str | None:
        """Where a folder that no longer exists was last moved to."""
