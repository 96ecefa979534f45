"""What an agent would get, why a lesson is not among it, and mending that."""

from typing import Any

from sovara_server.deliveries import retrieving
from sovara_server.lessons import editing
from sovara_server.review import cases
from sovara_server.web import destinations, drafts, finding_lessons, form_words, pins, questions
from sovara_server.web.visit import Visit
from sovara_wire.errors import Invalid
from sovara_wire.plurals import counted

_INPUTS = ("text", "file", "command", "why")
_LABELS = {"text": "What would an agent get?", "input": "What would an agent get?"}
_LABELS |= {"command": "Command", "files": "File", "examples": "Example"}


def show(visit: Visit) -> None:
    visit.require(retrieving.retrieve)
    asked = {name: questions.asked(visit, name) for name in _INPUTS}
    found: dict[str, Any] = {"answer": None, "lesson": None, "choices": None, "open_proposals": []}
    try:
        found |= _answered(visit, asked)
    except Invalid as error:
        visit.fail(error)
    visit.render("retrieve", asked=asked, **found)


@form_words.labelled(**_LABELS)
def _answered(visit: Visit, asked: dict[str, str]) -> dict[str, Any]:
    request = _request(visit)
    if not any(request.values()):
        return {}
    found: dict[str, Any] = {}
    why_not = None
    if asked["why"]:
        named = finding_lessons.named(visit, asked["why"])
        choices = named or finding_lessons.search(visit, asked["why"])
        # Of several, the person picks one. A guess would explain the wrong lesson.
        picked = questions.asked(visit, "pick")
        lesson = next((each for each in choices if each.lesson_id == picked), None)
        if len(named) == 1:
            lesson = named[0]
        if lesson is None:
            found["choices"] = choices[: finding_lessons.MOST_RESULTS]
        else:
            why_not, found["lesson"] = lesson.lesson_id, lesson
            found["open_proposals"] = destinations.offered(visit, lesson.lesson_id)
    found["answer"] = visit.ask(retrieving.retrieve, **request, explain=True, why_not=why_not)
    return found


def _request(visit: Visit) -> dict[str, Any]:
    text, file, command = (questions.asked(visit, name) for name in ("text", "file", "command"))
    return {"text": text, "files": [file] if file else [], "command": command or None}


def _ask(visit: Visit, done: str | None = None) -> None:
    fields = {name: questions.asked(visit, name) for name in (*_INPUTS, "pick")}
    if done or visit.form.get("example") != visit.form.get("offered"):
        # Neither a notice nor a reworded example belongs in an address.
        fields |= {name: visit.form.get(name, "") for name in ("example", "offered", "proposal")}
        visit.go(visit.url("retrieve", kept=drafts.keep(visit, fields | {"done": done or ""})))
    else:
        questions.go_to_answer(visit, "retrieve", fields)


@form_words.labelled(**_LABELS)
def _add_example(visit: Visit) -> None:
    replaced = visit.form.get("replaces")
    saved = visit.ask(
        editing.update_lesson,
        lesson=visit.field("lesson"),
        examples=[visit.field("example")],
        remove_examples=[replaced] if replaced else [],
        proposal=destinations.chosen(visit),
        allow_secret=visit.allows_secret,
    )
    pins.go_to_own_edit(visit, saved)


@form_words.labelled(**_LABELS)
def _add_case(visit: Visit) -> None:
    case = _request(visit) | {"must_retrieve": [visit.field("lesson")]}
    case["input"] = case.pop("text")
    added = visit.ask(cases.add_cases, cases=[case], allow_secret=visit.allows_secret).added
    total = counted(len(visit.ask(cases.list_cases).cases), "golden case")
    outcome = "The case was added." if added else "That case was there already."
    _ask(visit, done=f"{outcome} The project has {total}.")


ACTIONS = {"ask": _ask, "example": _add_example, "case": _add_case}
