"""Three-way merging of one lesson."""

from collections.abc import Callable
from typing import Any, TypeVar

from msgspec.structs import astuple

from sovara_server.corpus import validation
from sovara_server.corpus.ids import quoted
from sovara_server.corpus.merge_text import merge_lines
from sovara_server.corpus.settlement import Settlement
from sovara_wire.changes import Conflict
from sovara_wire.errors import Invalid
from sovara_wire.lessons import Lesson, Triggers

T = TypeVar("T")


def merge_lesson(
    *,
    base: Lesson | None,
    production: Lesson | None,
    proposed: Lesson | None,
    settlement: Settlement,
) -> Lesson | None:
    """Combine two descendants of one lesson, field by field. None means absent.

    A field changed on one side takes that change, and identical changes agree. Content
    merges by line; triggers and provenance merge as sets. What still clashes, or would
    be invalid once merged, or is an edit against a removal, goes to the settlement.
    Taking a side there decides only the lines that clash.
    """
    if production in (base, proposed):
        return proposed
    if proposed == base:
        return production
    if base is None or production is None or proposed is None:
        conflict = _whole_conflict(base, production, proposed)
        return production if settlement.side(conflict) == "production" else proposed
    fields = {}
    for name in validation.FIELD_RULES:
        old, theirs, ours = (getattr(lesson, name) for lesson in (base, production, proposed))
        if theirs in (old, ours):
            fields[name] = ours
        elif ours == old:
            fields[name] = theirs
        else:
            take_production, take_proposal, is_clean = _choices(name, old, theirs, ours)
            conflict = Conflict(
                lesson_id=base.lesson_id,
                field=name,
                message=f"Both sides changed the {name} of {quoted(production.title)}.",
                base=old,
                production=theirs,
                proposal=ours,
                take_production=take_production,
                take_proposal=take_proposal,
            )
            agreed = is_clean and take_production == take_proposal
            fields[name] = take_proposal if agreed else settlement.value(conflict)
    return Lesson(lesson_id=base.lesson_id, **fields)


def _whole_conflict(
    base: Lesson | None, production: Lesson | None, proposed: Lesson | None
) -> Conflict:
    lesson = production or proposed
    assert lesson is not None
    if production is None:
        story = "Production removed {}, which the proposal changes."
    elif proposed is None:
        story = "Production changed {}, which the proposal removes."
    else:
        story = "Production has another version of {}, which the proposal restores."
    return Conflict(
        lesson_id=lesson.lesson_id,
        field="lesson",
        message=story.format(quoted(lesson.title)),
        base=base,
        production=production,
        proposal=proposed,
    )


def _choices(name: str, base: Any, theirs: Any, ours: Any) -> tuple[Any, Any, bool]:
    """A field's value if production wins, and if the proposal does; and whether it merged."""
    is_clean = True
    if name == "content":
        for_them, for_us, is_clean = merge_lines(base, theirs, ours)
    elif name in _SET_MERGES:
        for_them = for_us = _SET_MERGES[name](base, theirs, ours)
    else:
        return theirs, ours, False
    return _valid_or(name, for_them, theirs), _valid_or(name, for_us, ours), is_clean


def _valid_or(name: str, merged: Any, unmerged: Any) -> Any:
    try:
        return validation.FIELD_RULES[name](merged)
    except Invalid:
        return unmerged


def _merge_sets(base: tuple[T, ...], theirs: tuple[T, ...], ours: tuple[T, ...]) -> tuple[T, ...]:
    removed = set(base) - (set(theirs) & set(ours))
    return tuple(item for item in validation.unite(theirs, ours) if item not in removed)


def _merge_triggers(base: Triggers, theirs: Triggers, ours: Triggers) -> Triggers:
    return Triggers(*map(_merge_sets, astuple(base), astuple(theirs), astuple(ours)))


_SET_MERGES: dict[str, Callable[[Any, Any, Any], Any]] = {
    "triggers": _merge_triggers,
    "provenance": _merge_sets,
}
