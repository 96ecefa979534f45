"""Checking a claim that a lesson was not retrieved, or was ignored, against what was delivered."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import astuple, replace

from sovara_server.corpus import ids
from sovara_server.corpus.small_edits import edited
from sovara_server.learning.known_lessons import KnownLessons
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
    known: KnownLessons,
    cited: Sequence[Cited],
    rule_examples: list[str],
    details: PersonalDetails,
    dropped: list[Dropped],
) -> Diagnosis:
    """With the cause that the record bears out, and the parts of the edit that help with that.

    The edit is empty if nothing of it is left, and what is taken out is added to `dropped`. The
    examples that came with the rule serve for an empty edit, if the claim and the record agree that
    the lesson was not retrieved. Raises `Invalid` if the edit can't be made.
    """
    cause, edit = claim.cause, claim.edit
    subject = f"Part of the edit of {ids.quoted(lesson.title)}."
    if cause == "ignored" and not any(_came_by(lesson, each, last=True) for each in cited):
        cause = "not_retrieved"
        # A rewording stays: it may correct the lesson, and is then all that was learnt.
        if edit.pause:
            edit = replace(edit, pause=False)
            dropped.append(
                Dropped(
                    subject,
                    "The run had not received the lesson yet, so the lesson needs no pause.",
                )
            )
    elif cause == "not_retrieved" and all(_came_by(lesson, each, last=False) for each in cited):
        cause = "ignored"
        triggers = edit.triggers if edit.pause else Triggers()
        edit = replace(edit, when_to_use="", examples=(), triggers=triggers)
        dropped.append(
            Dropped(subject, "The lesson was retrieved, so it needs no example or trigger.")
        )
    if cause == "not_retrieved" and _is_newer(known.first_published_at(lesson), cited):
        dropped.append(
            Dropped(
                subject,
                "The lesson was published after the run, so the run could not have retrieved it.",
            )
        )
        return Diagnosis(cause="missing", lesson_id=lesson.lesson_id)
    if cause == "not_retrieved" and lesson.always:
        edit = SmallEdit()
        dropped.append(
            Dropped(subject, "The lesson is now always-on, so every retrieval returns it.")
        )
    elif cause == claim.cause == "not_retrieved" and edit == SmallEdit():
        edit = SmallEdit(examples=tuple(rule_examples))
    examples, bad = usable_examples(list(edit.examples), lesson.title, details)
    dropped += bad
    edit = replace(edit, examples=tuple(examples))
    if any(details.has_address_in(text) for kind in astuple(edit.triggers) for text in kind):
        edit = replace(edit, triggers=Triggers())
        dropped.append(Dropped(subject, "A trigger may not have an e-mail address from a run."))
    keywords = tuple(text for text in edit.triggers.keywords if not details.is_copied(text))
    if keywords != edit.triggers.keywords:
        edit = replace(edit, triggers=replace(edit.triggers, keywords=keywords))
        dropped.append(Dropped(subject, "A keyword trigger may not quote a run at length."))
    if details.is_copied(edit.when_to_use):
        edit = replace(edit, when_to_use="")
        dropped.append(Dropped(subject, "Its when_to_use may not quote a run at length."))
    if edit != SmallEdit() and edited(lesson, edit) == lesson:
        edit = SmallEdit()
    return Diagnosis(cause=cause, lesson_id=lesson.lesson_id, edit=edit)


def _is_newer(published_at: str | None, cited: Sequence[Cited]) -> bool:
    """A run ended no later than its trace last changed. How much earlier is not known."""
    return published_at is not None and all(run.trace.updated_at < published_at for run, _ in cited)


def _came_by(lesson: Lesson, cited: Cited, *, last: bool) -> bool:
    """Whether the run had the lesson by the last step that is cited, or by the first.

    Which of those steps is the mistake is not known, so between the two any claim stands.
    """
    delivered = cited.run.delivered_at(lesson)
    if not delivered or not cited.steps:
        return delivered is not None
    places = sorted(map(in_order, cited.steps))
    return in_order(delivered[0]) <= places[-1 if last else 0]
