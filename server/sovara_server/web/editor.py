"""Writing or editing a lesson, into a proposal."""

from typing import Any

import msgspec

from sovara_server.corpus.changes import lesson_change
from sovara_server.corpus.overlay import LessonEdit
from sovara_server.lessons import editing, reading
from sovara_server.web import line_breaks
from sovara_server.web.visit import Visit
from sovara_wire.errors import Invalid, NotFound
from sovara_wire.lessons import (
    BLANK_LESSON,
    INPUTS,
    PROSE_FIELDS,
    Field,
    Lesson,
    TriggerKind,
    fields_from_inputs,
)

# Lists stand side by side, between the texts and the switches.
_LAYOUT = {
    "texts": [
        *PROSE_FIELDS,
        *(field for field in INPUTS if field.kind in ("folder", "value", "time")),
    ],
    "lists": [field for field in INPUTS if field.kind == "list"],
    "choices": [field for field in INPUTS if field.kind == "choice"],
    "switches": [field for field in INPUTS if field.kind == "switch"],
}


def show_new(visit: Visit) -> None:
    visit.require(editing.create_lesson)
    values = _as_form(BLANK_LESSON) | {"path": visit.query("path")}
    visit.render("editor", lesson=None, values=values | visit.form, news=None, **_LAYOUT)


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
    if now.inherited:
        raise Invalid(f"This lesson is inherited, so it is edited in the project {now.project}.")
    values, news = _as_form(now), None
    if visit.form:
        _, then = _read(visit, lesson, visit.field("revision"))
        values |= {field.input_name: text for field, text in _touched(visit, then).items()}
        news = lesson_change(now.lesson_id, LessonEdit(then, now)) if then != now else None
    return visit.render(
        "editor", lesson=now, revision=revision, values=values, news=news, **_LAYOUT
    )


def create(visit: Visit) -> None:
    values = {field: field.from_text(_typed(visit, field)) for field in INPUTS}
    fields = msgspec.to_builtins(fields_from_inputs(values))
    saved = visit.ask(editing.create_lesson, **fields, allow_secret=visit.allows_secret)
    visit.go_to_proposal(saved)


def update(visit: Visit, lesson: str) -> None:
    visit.require(editing.update_lesson)
    revision, then = _read(visit, lesson, visit.field("revision"))
    patch = [_operation(then, field, typed) for field, typed in _touched(visit, then).items()]
    if not patch:
        raise Invalid("Nothing was changed, so no proposal was opened.")
    guarded = {"expected_revision": revision, "allow_secret": visit.allows_secret}
    visit.go_to_proposal(visit.ask(editing.update_lesson, lesson=lesson, patch=patch, **guarded))


def _read(visit: Visit, lesson: str, at: str | None = None) -> tuple[str, Lesson]:
    found = visit.ask(reading.get_lessons, lesson_ids=[lesson], at=at)
    return found.revision_id, found.lessons[0]


def _as_form(lesson: Lesson) -> dict[str, str]:
    return {field.input_name: _shown(lesson, field) for field in INPUTS}


def _shown(lesson: Lesson, field: Field) -> str:
    """What a browser sends back when the input is not touched."""
    text = field.to_text(field.value_in(lesson))
    return line_breaks.in_input(text) if field.rows == 1 else line_breaks.in_textarea(text)


def _typed(visit: Visit, field: Field) -> str:
    if field.kind == "switch":
        # A box that is not ticked is not sent.
        return visit.form.get(field.input_name, "")
    return visit.field(field.input_name)


def _touched(visit: Visit, lesson: Lesson) -> dict[Field, str]:
    typed = {field: _typed(visit, field) for field in INPUTS}
    return {field: text for field, text in typed.items() if text != _shown(lesson, field)}


def _operation(lesson: Lesson, field: Field, typed: str) -> dict[str, Any]:
    if field.kind == "prose":
        typed = line_breaks.as_meant(typed, field.value_in(lesson))
    path = f"/triggers/{field.name}" if isinstance(field, TriggerKind) else f"/{field.name}"
    return {"op": "replace", "path": path, "value": field.from_text(typed)}
