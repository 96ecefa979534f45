"""What a format couldn't carry of a lesson."""

from sovara_wire.lesson_fields import FIELDS, TRIGGER_KINDS
from sovara_wire.lessons import Lesson


def parts_not_carried(lesson: Lesson, **carried: object) -> list[str]:
    """The parts that the lesson has, but for those that `carried` gives with the same value.

    A writer names only what it wrote, so a field that it doesn't know is reported.
    """
    return [name for name, value in _parts(lesson).items() if carried.get(name) != value]


def _parts(lesson: Lesson) -> dict[str, object]:
    # Every lesson has an ID and an origin, and every format carries its content.
    parts: dict[str, object] = {"lesson_id": lesson.lesson_id, "origin": lesson.origin}
    for field in FIELDS:
        value = field.value_in(lesson)
        if field.name not in ("content", "triggers") and value != field.default:
            # All that says where it was imported from counts as one part.
            is_source = field.name in ("source_key", "imported_from")
            parts["source" if is_source else field.name] = value
    for kind in TRIGGER_KINDS:
        if patterns := kind.value_in(lesson):
            parts[f"{kind.singular}_triggers"] = patterns
    return parts
