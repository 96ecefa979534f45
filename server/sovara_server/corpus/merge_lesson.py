"""Three-way merging of one lesson."""

from typing import Any, TypeVar

from msgspec.structs import astuple

from sovara_server.corpus import validation
from sovara_server.corpus.ids import quoted
from sovara_server.corpus.merge_text import merge_lines
from sovara_server.corpus.settlement import Settlement
from sovara_wire.changes import Conflict
from sovara_wire.errors import Invalid
from sovara_wire.lesson_fields import FIELDS, Field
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

    A field changed on one side takes that change, and identical changes agree. Otherwise
    the field's `merge` rule applies: by line, or as a set. What still clashes, or would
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
    for field in FIELDS:
        name = field.name
        old, theirs, ours = (getattr(lesson, name) for lesson in (base, production, proposed))
        if theirs in (old, ours):
            fields[name] = ours
        elif ours == old:
            fields[name] = theirs
        else:
            take_production, take_proposal, is_clean = _choices(field, old, theirs, ours)
            conflict = Conflict(
                lesson_id=base.lesson_id,
                field=name,
                message=f"Production and the proposal both changed the {name} of "
                f"{quoted(production.title)}.",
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


def _choices(field: Field, base: Any, theirs: Any, ours: Any) -> tuple[Any, Any, bool]:
    """A field's value if production wins, and if the proposal does; and whether it merged."""
    if field.merge == "whole":
        return theirs, ours, False
    for_them: Any
    for_us: Any
    is_clean = True
    if field.merge == "lines":
        for_them, for_us, is_clean = merge_lines(base, theirs, ours)
    elif field.kind == "triggers":
        for_them = for_us = _merge_triggers(base, theirs, ours)
    else:
        for_them = for_us = _merge_sets(base, theirs, ours)
    return _valid_or(field, for_them, theirs), _valid_or(field, for_us, ours), is_clean


def _valid_or(field: Field, merged: Any, unmerged: Any) -> Any:
    try:
        return validation.check_field(field, merged)
    except Invalid:
        return unmerged


def _merge_sets(base: tuple[T, ...], theirs: tuple[T, ...], ours: tuple[T, ...]) -> tuple[T, ...]:
    removed = set(base) - (set(theirs) & set(ours))
    return tuple(item for item in validation.unite(theirs, ours) if item not in removed)


def _merge_triggers(base: Triggers, theirs: Triggers, ours: Triggers) -> Triggers:
    return Triggers(*map(_merge_sets, astuple(base), astuple(theirs), astuple(ours)))
