"""What differs between two lessons, for the terminal and the pages alike."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from sovara_wire.changes import LessonChange
from sovara_wire.lesson_fields import FIELDS, PROSE_FIELDS, TRIGGER_KINDS, Field
from sovara_wire.lessons import Lesson, content_hash

CONTEXT_LINES = 2
_WORD = re.compile(r"\w+|\s+|.")
# Aligning takes a bit of memory for each pair of words.
_MOST_PAIRS = 400_000_000
# A change of folder is shown as a move. What a person can edit comes before where it came from.
_COMPARED = (
    *PROSE_FIELDS,
    *(field for field in FIELDS if field.editable and field.kind not in ("prose", "folder")),
    *(field for field in FIELDS if not field.editable and field.kind != "prose"),
)


class FieldChange(NamedTuple):
    """A field's lines on each side, and the entries that only one side has."""

    field: Field
    old: list[str]
    new: list[str]
    removed: list[str]
    added: list[str]


def changed_fields(before: Lesson | None, after: Lesson | None) -> list[FieldChange]:
    """Each field that differs. None stands for a lesson that is absent on that side."""
    if before is not None and after is not None:
        return _compare(before, after)
    changes = []
    for field in _COMPARED:
        # The title heads the change, and nobody chose the origin.
        if field.name == "title" or not field.editable:
            continue
        old, new = field_lines(field, before), field_lines(field, after)
        if old or new:
            changes.append(FieldChange(field, old, new, removed=old, added=new))
    return changes


def from_inherited(change: LessonChange) -> tuple[list[str], list[str]] | None:
    """The lines of an inherited lesson and of the new one that replaces it, if they differ."""
    inherited = change.inherited_content
    if change.after and inherited and inherited != change.after.content:
        return inherited.splitlines(), change.after.content.splitlines()
    return None


def _compare(before: Lesson, after: Lesson) -> list[FieldChange]:
    # DeepDiff is slow to walk values that are equal, and a diff may hold thousands of lessons.
    fields = [field for field in _COMPARED if field.value_in(before) != field.value_in(after)]
    found = _entry_changes([field for field in fields if field.kind != "prose"], before, after)
    changes = []
    for field in fields:
        if field.kind == "prose":
            # It is one entry, since `runs` aligns its lines much faster.
            removed, added = [field.value_in(before)], [field.value_in(after)]
        elif field.name in found:
            removed = found[field.name]["dictionary_item_removed"]
            added = found[field.name]["dictionary_item_added"]
        else:
            continue
        old, new = field_lines(field, before), field_lines(field, after)
        changes.append(FieldChange(field, old, new, removed=removed, added=added))
    return changes


def _entry_changes(
    fields: list[Field], before: Lesson, after: Lesson
) -> dict[str, dict[str, list[str]]]:
    """The entries that differ, by the field's name and DeepDiff's kind of difference."""
    if not fields:
        return {}
    # Slow to import, and most changes are only to prose.
    from deepdiff import DeepDiff

    report = DeepDiff(
        {field.name: _entries(field, before) for field in fields},
        {field.name: _entries(field, after) for field in fields},
        view="tree",
        # By default it reports a field whole once most of it differs, and skips keys like __this.
        threshold_to_diff_deeper=0,
        ignore_private_variables=False,
    )
    found: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for difference, levels in report.items():
        for level in levels:
            name, entry = level.path(output_format="list")
            found[name][difference].append(entry)
    return found


def _entries(field: Field, lesson: Lesson) -> dict[str, int]:
    """Each with its position. As keys they are matched in linear time, which lists are not."""
    return {entry: position for position, entry in enumerate(field_lines(field, lesson))}


def field_lines(field: Field, lesson: Lesson | None) -> list[str]:
    """Any field, as the lines that a diff shows."""
    if lesson is None:
        return []
    value = field.value_in(lesson)
    if field.kind == "prose":
        return list(value.split("\n"))
    if field.kind == "triggers":
        return [
            f"{kind.singular} {pattern}"
            for kind in TRIGGER_KINDS
            for pattern in kind.value_in(lesson)
        ]
    if field.kind == "provenance":
        return [as_text(msgspec.to_builtins(entry)) for entry in value]
    if field.kind == "rule_file" and value:
        # The hashes mean nothing to a reader, but a change in them must show.
        version = content_hash(repr(value))[:6]
        return [f"{value.file} in {value.repository} (version {version})"]
    return field.to_lines(value)


def runs(old: list[str], new: list[str]) -> Iterator[tuple[bool, list[str], list[str]]]:
    """Stretches that differ and stretches that are the same, in order."""
    if not (old and new):
        # As for a new lesson. There is nothing to align, so no need for the slow import.
        if old or new:
            yield False, old, new
        return
    from rapidfuzz.distance import Indel

    left = right = 0
    for block in Indel.editops(old, new).as_matching_blocks():
        if (left, right) != (block.a, block.b):
            yield False, old[left : block.a], new[right : block.b]
        left, right = block.a + block.size, block.b + block.size
        if block.size:
            yield True, old[block.a : left], new[block.b : right]


def word_runs(old: str, new: str) -> list[tuple[bool, str, str]]:
    before, after = _WORD.findall(old), _WORD.findall(new)
    if len(before) * len(after) > _MOST_PAIRS:
        return [(False, old, new)]
    return [(same, "".join(theirs), "".join(ours)) for same, theirs, ours in runs(before, after)]


def as_text(value: Any) -> str:
    """One side of a conflict, given as JSON would have it."""
    if value is None:
        return "(absent)"
    if isinstance(value, dict) and "content" in value:
        return f"{value['title']}, in {value['path'] or '/'}\n{value['content']}"
    if isinstance(value, dict):
        return ", ".join(f"{key} {item}" for key, item in value.items() if item)
    if isinstance(value, str):
        # Only the root folder's path is empty.
        return value or "/"
    return msgspec.json.encode(value).decode()
