"""What a reflection may propose, whatever the model returns.

It adds, rewords and retires only in its own folder, within the caps. Of any other lesson, it can
propose a small edit, if the record of deliveries bears out its diagnosis.
"""

import time
from collections.abc import Callable, Container
from typing import Literal

from msgspec import UNSET, Struct, field
from msgspec.structs import replace

from sovara_server.corpus import ids, validation
from sovara_server.corpus.overlay import LessonEdit, Overlay
from sovara_server.corpus.small_edits import edited
from sovara_server.learning import titles
from sovara_server.learning.diagnoses import Cited, checked_diagnosis
from sovara_server.learning.earlier_reflections import mark_of
from sovara_server.learning.known_lessons import KnownLessons
from sovara_server.learning.personal_details import PersonalDetails
from sovara_server.learning.resemblance import renewal_advice, with_text
from sovara_server.learning.suggested_examples import usable_examples
from sovara_server.proposals.learned_caps import (
    is_in_learned_folder,
    learned_tokens,
    reaches_agents,
)
from sovara_server.store.drops import SourceMark
from sovara_wire import limits
from sovara_wire.errors import Invalid
from sovara_wire.learning import Diagnosis, Dropped
from sovara_wire.lessons import Evidence, Lesson
from sovara_wire.projects import Settings
from sovara_wire.short_text import one_line
from sovara_wire.small_edits import SmallEdit

MOST_CHANGES = 5
# What the model is asked for. Somewhat more is kept, since a title that is cut is no title.
TITLE_CHARACTERS = 50
WHEN_TO_USE_CHARACTERS = 120
_MOST_CITATIONS = 20
_CAUSES = {"not_retrieved": "which was not retrieved", "ignored": "which was ignored"}


class Citation(Struct):
    trace_id: str
    step: str


class Suggested(Struct, kw_only=True):
    runs: list[Citation]
    diagnosis: Diagnosis | None = None
    action: Literal["add", "edit", "reword", "retire"]
    lesson_id: str = ""
    rule: str = ""
    title: str = ""
    when_to_use: str = ""
    examples: list[str] = field(default_factory=list)

    @property
    def is_edit(self) -> bool:
        """A new rule for what a lesson is said to cover would only repeat that lesson."""
        is_covered = self.diagnosis is not None and self.diagnosis.cause != "missing"
        return self.action == "edit" or (self.action == "add" and is_covered)

    @property
    def lesson_named(self) -> str:
        return (self.diagnosis and self.diagnosis.lesson_id) or self.lesson_id


class ReflectedChanges:
    def __init__(
        self,
        own: list[Lesson],
        published: list[Lesson],
        settings: Settings,
        known: KnownLessons,
        real: Callable[[Citation], Cited | None],
        details: PersonalDetails,
        rejected: Container[SourceMark],
    ) -> None:
        """`own` is the project's own folder of rules. `published` has inherited lessons too.

        `real` gives what is real of a citation.
        """
        self._settings, self._real, self._details = settings, real, details
        self._known, self._rejected = known, rejected
        every = {lesson.lesson_id: lesson for lesson in (*published, *own)}
        self._lessons: dict[str, Lesson] = {}
        self._expired: dict[bytes, Lesson] = {}
        now = time.time()
        for key, lesson in every.items():
            if reaches_agents(lesson, now):
                self._lessons[key] = lesson
            elif not lesson.inherited and not lesson.switches_off:
                self._expired[validation.text_mark(lesson)] = lesson
        self.overlay = Overlay()
        self.dropped_parts: list[Dropped] = []

    def add(self, suggested: Suggested) -> str:
        """Add it to the overlay, and describe it; or raise why not."""
        if len(self.overlay.lessons) == MOST_CHANGES:
            raise Invalid(f"A reflection makes at most {MOST_CHANGES} changes.")
        cited = self._cited(suggested)
        sources = tuple(
            Evidence(run.trace.trace_id, step or None)
            for run, steps in cited
            for step in steps or [""]
        )
        old = self._lesson_to_change(suggested)
        action, cause, new = suggested.action.capitalize(), "", None
        if old is not None and suggested.is_edit:
            diagnosis = self._diagnosis(suggested, old, cited)
            action, cause = "Edit", f", {_CAUSES[diagnosis.cause]}"
            new = edited(old, diagnosis.edit)
        elif suggested.action != "retire":
            new = self._written(suggested, old)
        if new is not None:
            provenance = validation.unite(new.provenance, sources)[-limits.PROVENANCE :]
            new = replace(new, provenance=provenance)
            self._check(new)
        change = LessonEdit(old, new)
        if mark_of(change) in self._rejected:
            raise Invalid(
                "A person rejected this very change before. To add it yourself, use `sovara "
                "lessons teach`."
            )

        key = change.lesson.lesson_id
        self.overlay.lessons[key] = change
        self._lessons.pop(key, None)
        self._lessons |= {key: new} if new else {}
        runs = ", ".join(
            f"{run.trace_id} step {run.step}" if run.step else str(run.trace_id) for run in sources
        )
        return f"{action} {ids.quoted(change.lesson.title)}{cause}, from {runs}"

    def _cited(self, suggested: Suggested) -> list[Cited]:
        by_run: dict[str, Cited] = {}
        for run, steps in filter(None, map(self._real, suggested.runs[:_MOST_CITATIONS])):
            known = by_run.setdefault(run.trace.trace_id, Cited(run, []))
            known.steps.extend(step for step in steps if step not in known.steps)
        if not by_run:
            raise Invalid("It cites no flagged run.")
        return list(by_run.values())

    def _lesson_to_change(self, suggested: Suggested) -> Lesson | None:
        if suggested.action == "add" and not suggested.is_edit:
            return None
        old = ids.find_by_prefix(self._lessons, suggested.lesson_named, "lesson")
        if old is None:
            raise Invalid("It names no lesson that agents get.")
        if old.lesson_id in self.overlay.lessons:
            raise Invalid("Another of the changes is to the same lesson.")
        if not (suggested.is_edit or is_in_learned_folder(old)):
            raise Invalid(f"Outside {limits.LEARNED_FOLDER}, it can propose only a small edit.")
        if old.inherited or old.overrides:
            raise Invalid("Only a person can change an inherited lesson or its replacement.")
        return replace(old, project=UNSET, inherited=UNSET)

    def _diagnosis(self, suggested: Suggested, old: Lesson, cited: list[Cited]) -> Diagnosis:
        claim = suggested.diagnosis
        if claim is None or claim.cause == "missing":
            raise Invalid("It doesn't say whether the lesson was ignored or not retrieved.")
        diagnosis = checked_diagnosis(
            claim, old, self._known, cited, suggested.examples, self._details, self.dropped_parts
        )
        if diagnosis.cause == "missing":
            raise Invalid(f"{ids.quoted(old.title)} covers it, and was published after the run.")
        if diagnosis.edit == SmallEdit():
            cause = _CAUSES[diagnosis.cause]
            raise Invalid(f"It has no edit that would help {ids.quoted(old.title)}, {cause}.")
        return diagnosis

    def _written(self, suggested: Suggested, old: Lesson | None) -> Lesson:
        rule = validation.check_text("The rule", suggested.rule, self._settings.learned_characters)
        start = old or Lesson(
            lesson_id=ids.new_id(),
            title=titles.headline(rule, TITLE_CHARACTERS),
            content=rule,
            when_to_use="In every task",
            path=limits.LEARNED_FOLDER,
        )
        title = _kept(suggested.title, TITLE_CHARACTERS) or start.title
        examples, bad = usable_examples(suggested.examples, title, self._details)
        self.dropped_parts += [] if start.examples else bad
        written = replace(
            start,
            title=title,
            content=rule,
            when_to_use=_kept(suggested.when_to_use, WHEN_TO_USE_CHARACTERS) or start.when_to_use,
            examples=start.examples or tuple(examples),
            always=True,
            origin="reflected",
        )
        return validation.checked(written)

    def _check(self, new: Lesson) -> None:
        # Even a proposal that is closed can be read for good, by every reader.
        if self._details.has_address(new):
            raise Invalid(
                "It has an e-mail address from a run. To add it yourself, use `sovara lessons "
                "teach`."
            )
        old = self._lessons.get(new.lesson_id)
        others = [lesson for lesson in self._lessons.values() if lesson is not old]
        is_new_text = old is None or old.content != new.content
        if is_new_text and (same := with_text(new.content, others)):
            raise Invalid(f"The lesson {ids.quoted(same[0].title)} has that text already.")
        if expired := self._expired.get(validation.text_mark(new)):
            raise Invalid(renewal_advice(expired))
        if not is_in_learned_folder(new):
            return
        # Stricter than `require_within_caps`, which lets a folder stay over a cap that it has
        # passed, and doesn't count the tokens of inherited rules.
        if is_new_text:
            validation.check_text("The rule", new.content, self._settings.learned_characters)
        rules = list(filter(is_in_learned_folder, others))
        if old is None and sum(not r.inherited for r in rules) >= self._settings.learned_rules:
            raise Invalid(
                f"The folder already has its limit of {self._settings.learned_rules} rules."
            )
        if learned_tokens([new, *rules]) > limits.LEARNED_TOKENS:
            raise Invalid("The folder's rules would no longer all fit the always-on budget.")


def _kept(text: str, asked: int) -> str:
    """Whole if it is near the length that was asked for."""
    line = one_line(text)
    return line if len(line) <= asked * 3 // 2 else titles.headline(line, asked)
