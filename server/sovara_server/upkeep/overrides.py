"""Replacements and switch-offs whose inherited lesson has changed or gone."""

from collections.abc import Iterator

from sovara_server.corpus.ids import quoted, short
from sovara_server.layers.overriding import inherited_hash
from sovara_server.layers.stack import Stack
from sovara_server.store.database import Connection
from sovara_wire.lessons import Lesson
from sovara_wire.reviews import Finding


def outdated_overrides(
    connection: Connection, stack: Stack, own: list[Lesson]
) -> Iterator[Finding]:
    for lesson in own:
        if not lesson.overrides:
            continue
        original, key = stack.overridden_by(connection, lesson), short(lesson.lesson_id)
        does = f"{quoted(lesson.title)} {'switches off' if lesson.switches_off else 'replaces'}"
        if original is None:
            message = (
                f"{does} a lesson that this project no longer inherits. Unless you still want it, "
                f"run `sovara lessons rm {key}`."
            )
            yield Finding("overridden_gone", "warning", [lesson.lesson_id], message)
        elif inherited_hash(original) != lesson.overridden_hash:
            message = (
                f"{does} {quoted(original.title)}, which the project "
                f"{quoted(original.project or '')} has changed since. To inherit it again, run "
                f"`sovara lessons rm {key}`. To keep yours, run "
                f"`sovara lessons update {key} --keep-override`."
            )
            ids = [lesson.lesson_id, original.lesson_id]
            yield Finding("overridden_changed", "warning", ids, message)
