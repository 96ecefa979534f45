"""What a project inherits, and what it overrides."""

from sovara_server.access.call import ProjectCall
from sovara_server.corpus import validation
from sovara_server.layers.stack import Stack
from sovara_server.lessons import reading
from sovara_server.web.visit import PAGE_SIZE, Visit
from sovara_wire.lessons import Lesson, LessonHead


def show_inherited(visit: Visit) -> None:
    cursor = visit.query("cursor") or None
    listing = visit.ask(reading.list_lessons, inherited=True, cursor=cursor, limit=PAGE_SIZE)
    visit.render("inherited", listing=listing)


def ancestors(visit: Visit) -> list[str]:
    assert isinstance(visit.call, ProjectCall)
    with visit.call.read() as (connection, project):
        return [layer.name for layer in Stack.read(connection, project).ancestors]


def overridden(visit: Visit, lesson: LessonHead) -> Lesson | None:
    """The inherited lesson that this one replaces or switches off, unless that has gone."""
    assert isinstance(visit.call, ProjectCall)
    with visit.call.read() as (connection, project):
        return Stack.read(connection, project).overridden_by(connection, lesson)


def override_of(visit: Visit, inherited: LessonHead) -> Lesson | None:
    assert isinstance(visit.call, ProjectCall)
    with visit.call.read() as (connection, project):
        marks = [validation.override_mark(inherited.lesson_id)]
        return next(iter(project.snapshot(connection).lessons_marked(marks).values()), None)
