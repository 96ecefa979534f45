"""Conflicts over whole folders: nothing that an author never saw is deleted or orphaned.

Each is settled by rewriting the proposal's overlay, which is then merged lesson by lesson.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from sovara_server.corpus import paths
from sovara_server.corpus.overlay import CREATED, FolderEdit, LessonEdit, Overlay, Snapshot
from sovara_server.corpus.settlement import Settlement
from sovara_wire.changes import Conflict, Folder
from sovara_wire.errors import TooLarge
from sovara_wire.lessons import Lesson


@dataclass
class FolderMerge:
    overlay: Overlay
    base: Snapshot
    production: Snapshot
    settlement: Settlement

    def run(self) -> None:
        removed = set(self.overlay.removed_folders())
        departing = sorted(path for path in removed if paths.parent(path) not in removed)
        forced = [path for path in departing if self._merge_departure(path)]
        # Additions go last: production may have moved a lesson between two departing folders.
        for folder in forced:
            if (place := self._place_now(folder)) == folder:
                self._include_additions(folder)
            elif place is not None:
                self._remove_moved_folders(folder, place)
        targets = paths.with_ancestors(
            [*self.overlay.created_folders(), *(new.path for new in self._arrivals())]
        )
        gone = self.base.folders(targets) - self.production.folders(targets)
        for folder in sorted(path for path in gone if paths.parent(path) not in gone):
            self._merge_arrival(folder)

    def _merge_departure(self, folder: str) -> bool:
        """The proposal moves or removes a folder. True if it does so against production."""
        seen = _contents(self.base, folder)
        ours, theirs = self.overlay.folders[folder].moved_to, self._place_now(folder)
        if theirs == ours or (theirs == folder and seen == _contents(self.production, folder)):
            return False
        if theirs == folder:
            what_happened = "changed what is in"
        else:
            what_happened = "removed" if theirs is None else "moved"
        verb = "removes" if ours is None else "moves"
        message = f"Production {what_happened} {folder}, which the proposal {verb}."
        moving_with_it = [old.lesson_id for old in seen.lessons if self._goes_with_folder(old)]
        if self.settlement.side(_conflict(folder, message, theirs, ours)) == "production":
            self._cancel_departure(folder, moving_with_it)
            return False
        self._force_departure(moving_with_it, theirs)
        return True

    def _goes_with_folder(self, lesson: Lesson) -> bool:
        """False where the proposal gave the lesson a fate of its own, which merges on its own."""
        after = self.overlay.lessons.get(lesson.lesson_id, LessonEdit(lesson, lesson)).after
        return (after.path if after else None) == self.overlay.folders[lesson.path].moved_to

    def _cancel_departure(self, folder: str, moving_with_it: list[str]) -> None:
        for lesson_id in moving_with_it:
            self._leave_in_place(lesson_id)
        for path, edit in list(self.overlay.folders.items()):
            if path.startswith(folder):
                del self.overlay.folders[path]
                if edit.moved_to and self.overlay.folders.get(edit.moved_to) == CREATED:
                    del self.overlay.folders[edit.moved_to]

    def _force_departure(self, moving_with_it: list[str], place_now: str | None) -> None:
        current = self.production.lessons(moving_with_it)
        for lesson_id in moving_with_it:
            before, after = self.overlay.lessons[lesson_id]
            now = current.get(lesson_id)
            if now is None:
                # One removed on its own stays removed. If edited too, it is a conflict of its own.
                if place_now is None:
                    self.overlay.lessons[lesson_id] = LessonEdit(None, after)
                elif before and after and replace(after, path=before.path) == before:
                    del self.overlay.lessons[lesson_id]
            elif place_now is None or not now.path.startswith(place_now):
                # Production took this one out of the folder, so it doesn't share its fate.
                self._leave_in_place(lesson_id)
            elif before and after:
                self.overlay.lessons[lesson_id] = LessonEdit(replace(before, path=now.path), after)
            else:
                self.overlay.lessons[lesson_id] = LessonEdit(now, after)

    def _remove_moved_folders(self, folder: str, place_now: str) -> None:
        """The folders that production's move made go too, unless something else is in them."""
        places = {
            place_now + path.removeprefix(folder): edit
            for path, edit in self.overlay.folders.items()
            if path.startswith(folder)
        }
        for place in self.production.folders(places) - self.base.folders(places):
            self.overlay.folders.setdefault(place, places[place])

    def _include_additions(self, folder: str) -> None:
        """Give what production put into the folder the same fate, unless it wouldn't fit there."""
        folders = self.overlay.folders
        there = _contents(self.production, folder)
        seen = {old.lesson_id for old in self.base.lessons_under(folder)}
        for path in sorted(there.folders - folders.keys()):
            if (above := paths.parent(path)) not in folders:
                continue
            target = folders[above].moved_to
            with suppress(TooLarge):
                place = None if target is None else paths.relocate(path, above, target)
                folders[path] = FolderEdit(True, False, place)
                if place:
                    folders[place] = CREATED
        for now in (new for new in there.lessons if new.lesson_id not in seen):
            before, after = self.overlay.lessons.get(now.lesson_id, (now, now))
            if not (before and after and before.path == after.path and now.path in folders):
                continue
            place = folders[now.path].moved_to
            self.overlay.lessons[now.lesson_id] = (
                LessonEdit(now, None)
                if place is None
                else LessonEdit(replace(before, path=now.path), replace(after, path=place))
            )

    def _merge_arrival(self, folder: str) -> None:
        """The proposal adds to a folder that production has moved or removed."""
        place = self._place_now(folder)
        what_happened = "removed" if place is None else "moved"
        message = f"Production {what_happened} {folder}, which the proposal adds to."
        if self.settlement.side(_conflict(folder, message, place, folder)) != "production":
            return

        def follow(path: str) -> str | None:
            return None if place is None else paths.relocate(path, folder, place)

        for new in self._arrivals():
            if new.path.startswith(folder):
                if (target := follow(new.path)) is None:
                    self._leave_in_place(new.lesson_id)
                else:
                    before = self.overlay.lessons[new.lesson_id].before
                    after = replace(new, path=target)
                    self.overlay.lessons[new.lesson_id] = LessonEdit(before, after)
        for path, edit in list(self.overlay.folders.items()):
            if edit.after and path.startswith(folder):
                del self.overlay.folders[path]
                if target := follow(path):
                    self.overlay.folders[target] = CREATED
            elif edit.moved_to and edit.moved_to.startswith(folder):
                if (target := follow(edit.moved_to)) is None:
                    del self.overlay.folders[path]
                else:
                    self.overlay.folders[path] = edit._replace(moved_to=target)

    def _arrivals(self) -> list[Lesson]:
        return [
            after
            for before, after in self.overlay.lessons.values()
            if after and (before is None or before.path != after.path)
        ]

    def _leave_in_place(self, lesson_id: str) -> None:
        """Drop the proposal's say in where a lesson goes, and keep its other changes."""
        before, after = self.overlay.lessons.pop(lesson_id, (None, None))
        if before and after:
            self.overlay.lessons[lesson_id] = LessonEdit(before, replace(after, path=before.path))

    def _place_now(self, folder: str) -> str | None:
        """Where production has the folder now, after any number of moves."""
        place: str | None = folder
        visited = set()
        while place and not self.production.folders([place]):
            visited.add(place)
            place = self.production.moved_to(place)
            if place in visited:
                return None
        return place


class _Contents(NamedTuple):
    lessons: list[Lesson]
    folders: set[str]


def _contents(corpus: Snapshot, folder: str) -> _Contents:
    lessons = sorted(corpus.lessons_under(folder), key=lambda lesson: lesson.lesson_id)
    return _Contents(lessons, set(corpus.folders_under(folder)))


def _conflict(folder: str, message: str, production: str | None, proposal: str | None) -> Conflict:
    return Conflict(
        path=folder,
        field="folder",
        message=message,
        base=Folder(folder),
        production=None if production is None else Folder(production),
        proposal=None if proposal is None else Folder(proposal),
    )
