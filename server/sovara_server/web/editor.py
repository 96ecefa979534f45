"""Writing or editing a lesson, into a new proposal or an open one."""

import base64
import re
from typing import Any

import msgspec

from sovara_server.corpus.changes import lesson_change
from sovara_server.corpus.overlay import LessonEdit
from sovara_server.learning import titles
from sovara_server.lessons import editing, reading
from sovara_server.store.proposals import ProposalRow
from sovara_server.web import destinations, form_words, line_breaks, pins
from sovara_server.web.visit import Visit
from sovara_wire.errors import Invalid, NotFound, StaleRevision
from sovara_wire.lesson_fields import (
    BLANK_LESSON,
    INPUTS,
    PROSE_FIELDS,
    TRIGGER_KINDS,
    Field,
    TriggerKind,
    fields_from_inputs,
)
from sovara_wire.lessons import Lesson
from sovara_wire.short_text import one_line

# Triggers stand side by side, between the texts and the switches.
_LAYOUT = {
    "texts": [
        *PROSE_FIELDS,
        *(field for field in INPUTS if field.kind in ("folder", "value", "time")),
        *(field for field in INPUTS if field.kind == "list" and field not in TRIGGER_KINDS),
    ],
    "lists": TRIGGER_KINDS,
    "choices": [field for field in INPUTS if field.kind == "choice"],
    "switches": [field for field in INPUTS if field.kind == "switch"],
}
# A comma that groups thousands, as in 1,000, is part of its keyword.
_KEYWORD_COMMA = re.compile(r"[，、]|(?<!\d),|,(?!\d{3}\b)")


def show_new(visit: Visit) -> None:
    visit.require(editing.create_lesson)
    values = _as_form(BLANK_LESSON) | {"path": visit.query("path")} | visit.form
    _render(visit, None, _destination(visit), values=values, news=None)


def show_without_evidence(visit: Visit, cause: str) -> None:
    """For a lesson that was typed about a run which has gone since."""
    visit.fail(NotFound(f"{cause} Saving proposes your text as a lesson with no evidence."))
    content = visit.form.get("content", "")
    for name, made in (("title", titles.headline), ("when_to_use", titles.situation)):
        visit.form[name] = visit.form.get(name, "").strip() or made(content)
    show_new(visit)


def show(visit: Visit, lesson: str) -> None:
    """After a refusal: the lesson as it is now, with what was typed laid over it."""
    visit.require(editing.update_lesson)
    proposal = _destination(visit)
    proposal_id = proposal.proposal_id if proposal else None
    try:
        revision, now = destinations.read_lesson(visit, lesson, proposal_id)
    except NotFound:
        if not visit.form:
            raise
        visit.fail(NotFound("The lesson was removed meanwhile. Saving proposes it as a new one."))
        return show_new(visit)
    if now.inherited:
        raise Invalid(f"This lesson is inherited, so it is edited in the project {now.project}.")
    values, news = _as_form(now), None
    if visit.form:
        then = _as_opened(visit, lesson)
        values |= {field.input_name: text for field, text in _touched(visit, then).items()}
        news = lesson_change(now.lesson_id, LessonEdit(then, now)) if then != now else None
    # A proposal's earlier revisions are not kept, so the form carries the lesson that it shows.
    opened = base64.urlsafe_b64encode(msgspec.json.encode(now)).decode() if proposal else ""
    return _render(visit, now, proposal, values=values, news=news, revision=revision, opened=opened)


@form_words.labelled()
def create(visit: Visit) -> None:
    values = {field: _value(BLANK_LESSON, field, _typed(visit, field)) for field in INPUTS}
    saved = visit.ask(
        editing.create_lesson,
        **msgspec.to_builtins(fields_from_inputs(values)),
        proposal=destinations.chosen(visit),
        allow_secret=visit.allows_secret,
    )
    pins.go_to_own_edit(visit, saved)


@form_words.labelled()
def update(visit: Visit, lesson: str) -> None:
    visit.require(editing.update_lesson)
    then, proposal = _as_opened(visit, lesson), destinations.chosen(visit)
    patch = [_operation(then, field, typed) for field, typed in _touched(visit, then).items()]
    if not patch:
        raise Invalid("Nothing was changed, so nothing was saved.")
    revision, now = destinations.read_lesson(visit, lesson, proposal)
    if now != then:
        raise StaleRevision("The lesson differs from the one that you opened; nothing was saved.")
    saved = visit.ask(
        editing.update_lesson,
        lesson=lesson,
        patch=patch,
        proposal=proposal,
        expected_revision=revision,
        allow_secret=visit.allows_secret,
    )
    pins.go_to_own_edit(visit, saved)


def _destination(visit: Visit) -> ProposalRow | None:
    """A form whose proposal takes no more edits comes back, to be saved to another."""
    typed = destinations.chosen(visit)
    if typed and not visit.form:
        destinations.require_editable(visit, typed)
    return destinations.editable(visit, typed)


def _render(
    visit: Visit, lesson: Lesson | None, proposal: ProposalRow | None, **values: Any
) -> None:
    """An editor that was opened from a proposal stays within it. Any other offers a choice."""
    lesson_id = lesson.lesson_id if lesson else None
    is_within = proposal is not None and bool(visit.query("proposal"))
    visit.render(
        "editor",
        lesson=lesson,
        within=proposal if is_within else None,
        open_proposals=[] if is_within else destinations.offered(visit, lesson_id),
        **values,
        **_LAYOUT,
    )


def _as_opened(visit: Visit, lesson: str) -> Lesson:
    if opened := visit.form.get("opened"):
        try:
            return msgspec.json.decode(base64.urlsafe_b64decode(opened), type=Lesson)
        except (ValueError, msgspec.DecodeError) as error:
            raise Invalid("The form can't be read.") from error
    at = visit.field("revision")
    return visit.ask(reading.get_lessons, lesson_ids=[lesson], at=at).lessons[0]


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


def _value(lesson: Lesson, field: Field, typed: str) -> Any:
    """What the person meant by the text of an input that was filled from this lesson."""
    if field.name == "title":
        return one_line(typed)
    if field.name == "keywords":
        return _keywords(field.from_text(typed), lesson.triggers.keywords)
    if field.kind == "prose":
        typed = line_breaks.as_meant(typed, field.value_in(lesson))
    return field.from_text(typed)


def _keywords(lines: tuple[str, ...], stored: tuple[str, ...]) -> tuple[str, ...]:
    """Commas part keywords, except in one that the lesson already has."""
    keywords = []
    for line in lines:
        if line in stored:
            keywords.append(line)
        else:
            keywords += [part.strip() for part in _KEYWORD_COMMA.split(line) if part.strip()]
    return tuple(keywords)


def _operation(lesson: Lesson, field: Field, typed: str) -> dict[str, Any]:
    path = f"/triggers/{field.name}" if isinstance(field, TriggerKind) else f"/{field.name}"
    return {"op": "replace", "path": path, "value": _value(lesson, field, typed)}
