"""Which fields of an imported lesson its file has changed, and which the server has."""

from typing import Any

from msgspec.structs import replace

from sovara_server.corpus import validation
from sovara_wire import limits
from sovara_wire.edits import ImportedLesson
from sovara_wire.imported_fields import field_hash, imported_title, imported_with
from sovara_wire.lessons import ImportedFrom, Lesson, content_hash


def origin(lesson: Lesson) -> ImportedFrom:
    assert lesson.imported_from, "Only lessons from rule files are matched to sections."
    return lesson.imported_from


def field_hashes(section: Lesson, text_hash: str | None = None) -> str:
    """Of all that a file says of a section, so that the next import can tell what it changed."""
    hashes = [field_hash(name, getattr(section, name)) for name in ("title", "when_to_use", "path")]
    return " ".join([*hashes, *_text_and_reach(section, text_hash)])


def came_from(lesson: Lesson, section: Lesson) -> bool:
    """Whether the lesson was imported from a section with this very text and reach."""
    return imported_with(lesson).issuperset(_text_and_reach(section))


def with_changed_fields(
    old: Lesson, item: ImportedLesson, section: Lesson, *, is_split: bool, server_wins: bool
) -> Lesson:
    """The lesson with what its file changed, apart from its content. All else is kept."""
    base = imported_with(old)
    if not base:
        return old
    names = ["title", "when_to_use"]
    # An import without --path doesn't undo one with it.
    if origin(old).file != origin(section).file or not old.path.endswith(section.path):
        names.append("path")
    changed: dict[str, Any] = {}
    was_narrowed = is_split and any(
        field_hash("files", glob) not in base for glob in old.triggers.files
    )
    if not was_narrowed:
        names.append("always")
        globs = section.triggers.files
        kept = (g for g in old.triggers.files if g in globs or field_hash("files", g) not in base)
        added = (glob for glob in globs if field_hash("files", glob) not in base)
        changed["triggers"] = replace(old.triggers, files=validation.unite(kept, added))
    for name in names:
        if field_hash(name, getattr(section, name)) in base:
            continue
        # Headings only stand in for a when_to_use, so one that somebody wrote outranks them.
        file_wins = not server_wins and (name != "when_to_use" or item.has_description)
        if file_wins or field_hash(name, getattr(old, name)) in base:
            changed[name] = getattr(section, name)
        elif name == "title" and (headings := imported_title(old)):
            changed[name] = (section.title + old.title.removeprefix(headings))[: limits.TITLE]
    return replace(old, **changed)


def _text_and_reach(section: Lesson, text_hash: str | None = None) -> list[str]:
    return [
        field_hash("content", text_hash or content_hash(section.content)),
        field_hash("always", section.always),
        *(field_hash("files", glob) for glob in section.triggers.files),
    ]
