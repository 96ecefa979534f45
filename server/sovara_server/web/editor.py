"""Writing or editing a lesson, into a proposal."""

from typing import Any

from sovara_server.corpus.changes import lesson_change
from sovara_server.corpus.overlay import LessonEdit
from sovara_server.lessons import editing, reading
from sovara_server.web import line_breaks
from sovara_server.web.visit import Visit
from sovara_wire.errors import Invalid, NotFound
from sovara_wire.lessons import Lesson, Triggers

_TRIGGERS = Triggers.__struct_fields__
_BLANK = Lesson(lesson_id="", title="", when_to_use="", content="")


def show_new(visit: Visit) -> None:
    visit.require(editing.create_lesson)
    values = _as_form(_BLANK) | {"path": visit.query("path")}
    visit.render("editor", lesson=None, values=values | visit.form, news=None)


def show(visit: Visit, lesson: str) -> None:
    """After a refusal: the lesson as it is now, with what was typed laid over it."""
    visit.require(editing.update_lesson)
    try:
        revision, now = _read(visit, lesson)
    except NotFound:
        if not visit.form:
            raise
        visit.fail(NotFound("The lesson was removed meanwhile. Saving proposes it as a new one."))
        return show_new(visit)
    values, news = _as_form(now), None
    if visit.form:
        _, then = _read(visit, lesson, visit.field("revision"))
        values |= _touched(visit, then)
        news = lesson_change(now.lesson_id, LessonEdit(then, now)) if then != now else None
    return visit.render("editor", lesson=now, revision=revision, values=values, news=news)


def create(visit: Visit) -> None:
    given = {name: visit.field(name) for name in ("title", "when_to_use", "content", "path")}
    saved = visit.ask(
        editing.create_lesson,
        **given,
        triggers={kind: _lines(visit.field(kind)) for kind in _TRIGGERS},
        always=bool(visit.form.get("always")),
        allow_secret=visit.allows_secret,
    )
    visit.go_to_proposal(saved)


def update(visit: Visit, lesson: str) -> None:
    visit.require(editing.update_lesson)
    revision, then = _read(visit, lesson, visit.field("revision"))
    patch = [_operation(then, name, typed) for name, typed in _touched(visit, then).items()]
    if not patch:
        raise Invalid("Nothing was changed, so no proposal was opened.")
    guarded = {"expected_revision": revision, "allow_secret": visit.allows_secret}
    visit.go_to_proposal(visit.ask(editing.update_lesson, lesson=lesson, patch=patch, **guarded))


def _read(visit: Visit, lesson: str, at: str | None = None) -> tuple[str, Lesson]:
    found = visit.ask(reading.get_lessons, lesson_ids=[lesson], at=at)
    return found.revision_id, found.lessons[0]


def _as_form(lesson: Lesson) -> dict[str, str]:
    """What a browser sends back when nothing is touched."""
    areas = {kind: "\n".join(getattr(lesson.triggers, kind)) for kind in _TRIGGERS}
    areas |= {"when_to_use": lesson.when_to_use, "content": lesson.content}
    return {
        "title": line_breaks.in_input(lesson.title),
        "path": line_breaks.in_input(lesson.path),
        "always": "on" * lesson.always,
        **{name: line_breaks.in_textarea(text) for name, text in areas.items()},
    }


def _touched(visit: Visit, lesson: Lesson) -> dict[str, str]:
    shown = _as_form(lesson)
    # A box that is not ticked is not sent.
    typed = {name: visit.field(name) for name in shown if name != "always"}
    typed["always"] = visit.form.get("always", "")
    return {name: text for name, text in typed.items() if text != shown[name]}


def _operation(lesson: Lesson, name: str, typed: str) -> dict[str, Any]:
    if name in _TRIGGERS:
        return {"op": "replace", "path": f"/triggers/{name}", "value": _lines(typed)}
    value = bool(typed) if name == "always" else line_breaks.as_meant(typed, getattr(lesson, name))
    return {"op": "replace", "path": f"/{name}", "value": value}


def _lines(typed: str) -> list[str]:
    return [line for line in typed.split("\n") if line.strip()]
