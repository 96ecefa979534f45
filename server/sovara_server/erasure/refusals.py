"""What must change before a text can be erased. No message here holds the text."""

from collections.abc import Iterator

import msgspec

from sovara_server.corpus import ids
from sovara_server.erasure.replacing import Replacer
from sovara_server.layers.stack import Stack
from sovara_server.store.database import Connection
from sovara_server.store.projects import ProjectRow
from sovara_wire.errors import InProduction
from sovara_wire.lessons import Lesson
from sovara_wire.plurals import counted

_MOST_LISTED = 20


def require_out_of_production(
    connection: Connection, project: ProjectRow, replacer: Replacer
) -> None:
    """Production changes only by a proposal, so an erasure may not change what agents get."""
    if replacer.text(project.name) != project.name:
        raise InProduction(
            "The text is in the project's name; nothing was erased.",
            hint=_after_restoring(project, "Run `sovara projects rename`, and then erase it."),
        )
    if replacer.json(project.stored_protection) != project.stored_protection:
        raise InProduction(
            "The text is in a protected folder's path or approvers; nothing was erased.",
            hint=_after_restoring(project, "First change that with `sovara projects protect`."),
        )
    places = list(_places(connection, project, replacer))
    if not places:
        return
    listed = "; ".join(places[:_MOST_LISTED])
    more = f"; and {len(places) - _MOST_LISTED:,} more" if len(places) > _MOST_LISTED else ""
    raise InProduction(
        f"The text is still in production, in {counted(len(places), 'place')}; nothing was "
        f"erased. It is in {listed}{more}.",
        hint=_after_restoring(
            project,
            "First propose and apply its removal: `sovara lessons update ID` or `sovara lessons "
            "rm` for a lesson, and `sovara lessons mv` for a folder. Change an inherited lesson "
            "in the project that it comes from.",
        ),
    )


def _after_restoring(project: ProjectRow, hint: str) -> str:
    if project.archived_at is None:
        return hint
    return f"{hint} For that, bring the project back with `sovara projects archive --undo`."


def _places(connection: Connection, project: ProjectRow, replacer: Replacer) -> Iterator[str]:
    production = project.snapshot(connection)
    for path in production.folders_under(""):
        if (shown := replacer.text(path)) != path:
            yield f"the folder {ids.quoted(shown)}"
    for lesson in production.lessons_under(""):
        if fields := _fields(lesson, replacer):
            yield f"lesson {lesson.lesson_id} ({fields})"
    if project.parent_ids:
        for lesson in Stack.read(connection, project).lessons(connection):
            if lesson.inherited_from and (fields := _fields(lesson, replacer)):
                parent = replacer.text(lesson.inherited_from)
                yield f"lesson {lesson.lesson_id} ({fields}), inherited from {parent}"


def _fields(lesson: Lesson, replacer: Replacer) -> str:
    old = msgspec.to_builtins(lesson)
    new = replacer.value(old)
    return ", ".join(name for name in old if name != "project" and new[name] != old[name])
