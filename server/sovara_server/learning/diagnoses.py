"""Checking a claim that a lesson was not retrieved, or was ignored, against what was delivered."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import astuple, replace

from sovara_server.corpus import ids
from sovara_server.corpus.small_edits import edited
from sovara_server.learning.personal_details import PersonalDetails
from sovara_server.learning.runs import Run, in_order
from sovara_server.learning.suggested_examples import usable_examples
from sovara_wire.learning import Diagnosis, Dropped
from sovara_wire.lessons import Lesson, Triggers
from sovara_wire.small_edits import SmallEdit


class Cited(NamedTuple):
    run: Run
    steps: list[str]


def checked_diagnosis(
    claim: Diagnosis,
    lesson: Lesson,
    cited: Sequence[Cited],
    rule_examples: list[str],
    details: PersonalDetails,
    dropped: list[Dropped],
) -> Diagnosis:
    """With the cause that the record bears out, and the parts of the edit that help with that.

    The edit is empty if nothing of it is left, and what is taken out is added to `dropped`. The
    examples that came with the rule serve for a lesson that was not retrieved, if the edit has
    none. Raises `Invalid` if the edit can't be made.
    """
    cause, edit = claim.cause, claim.edit
    subject = f"Part of the edit of {ids.quoted(lesson.title)}."
    if cause == "ignored" and not any(_came_by(lesson, each, last=True) for each in cited):
        cause = "not_retrieved"
        edit = SmallEdit(examples=edit.examples, triggers=edit.triggers)
        dropped.append(Dropped(subject, "It was not ignored, since the run didn't have it yet."))
    elif cause == "not_retrieved" and all(_came_by(lesson, each, last=False) for each in cited):
        cause = "ignored"
        edit = replace(edit, examples=(), triggers=edit.triggers if edit.pause else Triggers())
        dropped.append(Dropped(subject, "It was retrieved, so it needs no example or trigger."))
    if cause == "not_retrieved" and lesson.always:
        edit = SmallEdit()
        dropped.append(Dropped(subject, "It is always on by now, so every retrieval gives it."))
    elif cause == "not_retrieved" and edit == SmallEdit():
        edit = SmallEdit(examples=tuple(rule_examples))
    examples, bad = usable_examples(list(edit.examples), lesson.title, details)
    dropped += bad
    edit = replace(edit, examples=tuple(examples))
    if any(details.has_address_in(text) for kind in astuple(edit.triggers) for text in kind):
        edit = replace(edit, triggers=Triggers())
        dropped.append(Dropped(subject, "A trigger may not have an e-mail address from a run."))
    if edit != SmallEdit() and edited(lesson, edit) == lesson:
        edit = SmallEdit()
    return Diagnosis(cause=cause, lesson_id=lesson.lesson_id, edit=edit)


def _came_by(lesson: Lesson, cited: Cited, *, last: bool) -> bool:
    """Whether the run had the lesson by the last step that is cited, or by the first.

    Which of those steps is the mistake is not known, so between the two any claim stands.
    """
    delivered = cited.run.delivered_at(lesson)
    if not delivered or not cited.steps:
        return delivered is not None
    places = sorted(map(in_order, cited.steps))
    return in_order(delivered[0]) <= places[-1 if last else 0]
