"""An overlay as a reader wants to see it."""

from msgspec.structs import replace

from sovara_server.corpus import paths
from sovara_server.corpus.overlay import FolderEdit, LessonEdit, Overlay
from sovara_wire.changes import Change, ChangeKind, Folder, FolderChange, LessonChange


def describe(overlay: Overlay) -> list[Change]:
    """Folders, then lessons in order of path and title."""
    ordered = sorted(overlay.lessons.items(), key=_place)
    return [*folder_changes(overlay), *(lesson_change(key, edit) for key, edit in ordered)]


def count(overlay: Overlay) -> int:
    return len(overlay.lessons) + len(folder_changes(overlay))


def lesson_change(lesson_id: str, edit: LessonEdit) -> LessonChange:
    before, after = edit
    kind: ChangeKind
    if before is None or after is None:
        kind = "added" if before is None else "removed"
    else:
        kind = "moved" if replace(before, path=after.path) == after else "updated"
    return LessonChange(kind, lesson_id, before, after)


def folder_changes(overlay: Overlay) -> list[FolderChange]:
    """Without those that another change implies, such as the folder of a new lesson."""
    if not overlay.folders:
        return []
    implied = paths.with_ancestors(
        [
            *(lesson.path for lesson in overlay.results()),
            *(paths.parent(path) for path in overlay.created_folders()),
            *(edit.moved_to or "" for edit in overlay.folders.values()),
        ]
    )
    changes = []
    for path, edit in sorted(overlay.folders.items()):
        if edit.after:
            if path not in implied:
                changes.append(FolderChange("added", path, None, Folder(path)))
        elif not _follows_parent(path, edit, overlay.folders.get(paths.parent(path))):
            after = None if edit.moved_to is None else Folder(edit.moved_to)
            changes.append(FolderChange("moved" if after else "removed", path, Folder(path), after))
    return changes


def _follows_parent(path: str, edit: FolderEdit, parent: FolderEdit | None) -> bool:
    if parent is None or parent.after:
        return False
    name = path.removeprefix(paths.parent(path))
    return edit.moved_to == (None if parent.moved_to is None else parent.moved_to + name)


def _place(entry: tuple[str, LessonEdit]) -> tuple[str, str, str]:
    lesson_id, edit = entry
    return edit.lesson.path, edit.lesson.title.casefold(), lesson_id
