"""What a reflection may change, whatever the model returns: its own folder, within its caps."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from sovara_server.corpus import ids, validation
from sovara_server.corpus.overlay import LessonEdit, Overlay
from sovara_server.learning import titles
from sovara_server.learning.personal_details import PersonalDetails
from sovara_server.learning.resemblance import renewal_advice, with_text
from sovara_server.learning.suggested_examples import usable_examples
from sovara_server.search import budget
from sovara_wire import limits
from sovara_wire.errors import Invalid
from sovara_wire.learning import Dropped
from sovara_wire.lessons import Evidence, Lesson
from sovara_wire.projects import Settings
from sovara_wire.retrieval import Hit

MOST_CHANGES = 5
_TITLE_CHARACTERS = 50
_MOST_CITATIONS = 20


class Citation(Struct):
    trace_id: str
    step: str


class Suggested(Struct, kw_only=True):
    action: Literal["add", "reword", "retire"]
    lesson_id: str = ""
    title: str = ""
    rule: str = ""
    examples: list[str] = field(default_factory=list)
    runs: list[Citation]


class LearnedFolder:
    def __init__(
        self,
        lessons: list[Lesson],
        expired: list[Lesson],
        settings: Settings,
        sources: Callable[[Citation], list[Evidence]],
        details: PersonalDetails,
    ) -> None:
        """`lessons` are all that agents get from the folder, inherited ones too.

        `sources` gives what is real of a citation.
        """
        self._lessons = {lesson.lesson_id: lesson for lesson in lessons}
        self._settings, self._sources, self._details = settings, sources, details
        self._expired = {validation.text_mark(old): old for old in expired if not old.inherited}
        self.overlay = Overlay()
        self.dropped_examples: list[Dropped] = []

    def change(self, suggested: Suggested) -> str:
        """Add it to the overlay, and describe it; or raise why not."""
        cited = validation.unite(*map(self._sources, suggested.runs[:_MOST_CITATIONS]))
        with_a_step = {source.trace_id for source in cited if source.step}
        cited = tuple(each for each in cited if each.step or each.trace_id not in with_a_step)
        old = None if suggested.action == "add" else self._lessons.get(suggested.lesson_id)
        if len(self.overlay.lessons) == MOST_CHANGES:
            raise Invalid(f"A reflection makes at most {MOST_CHANGES} changes.")
        if not cited:
            raise Invalid("It cites no flagged run.")
        if suggested.action != "add" and (old is None or old.lesson_id in self.overlay.lessons):
            raise Invalid(f"It names no rule under {limits.LEARNED_FOLDER} that it may change.")
        if old is not None and (old.inherited or old.overrides):
            raise Invalid("An inherited rule, and what replaces one, is for a person to change.")
        new = None if suggested.action == "retire" else self._written(suggested, old, cited)
        subject = new or old
        assert subject is not None
        others = {key: lesson for key, lesson in self._lessons.items() if key != subject.lesson_id}
        if new is not None:
            # Even a proposal that is closed can be read for good, by every reader.
            if self._details.has_address(new):
                raise Invalid("It has an e-mail address from a run. `lessons teach` can add it.")
            self._check_room(new, list(others.values()))
            if not new.examples:
                examples, bad = usable_examples(suggested.examples, new.title, self._details)
                new = replace(new, examples=tuple(examples))
                self.dropped_examples += bad
        self._lessons = others | ({new.lesson_id: new} if new else {})
        self.overlay.lessons[subject.lesson_id] = LessonEdit(old, new)
        runs = ", ".join(
            f"{run.trace_id} step {run.step}" if run.step else str(run.trace_id) for run in cited
        )
        return f"{suggested.action.capitalize()} {ids.quoted(subject.title)}, from {runs}"

    def _written(
        self, suggested: Suggested, old: Lesson | None, cited: tuple[Evidence, ...]
    ) -> Lesson:
        rule = validation.check_text("The rule", suggested.rule, self._settings.learned_characters)
        title = titles.headline(
            suggested.title.strip() or (old.title if old else rule), _TITLE_CHARACTERS
        )
        start = old or Lesson(
            lesson_id=ids.new_id(),
            title=title,
            content=rule,
            when_to_use="In every task",
            path=limits.LEARNED_FOLDER,
        )
        provenance = (*start.provenance, *cited)[-limits.PROVENANCE :]
        written = replace(start, title=title, content=rule, provenance=provenance)
        return validation.checked(replace(written, always=True, origin="reflected"))

    def _check_room(self, new: Lesson, others: list[Lesson]) -> None:
        if with_text(new.content, others):
            raise Invalid("The folder has that rule already.")
        if same := self._expired.get(validation.text_mark(new)):
            raise Invalid(renewal_advice(same))
        own = sum(not lesson.inherited for lesson in others)
        if own >= self._settings.learned_rules and new.lesson_id not in self._lessons:
            raise Invalid(f"The folder has its most, {self._settings.learned_rules} rules.")
        hits = (lesson.shown_as(Hit, score=0, matched=()) for lesson in (new, *others))
        tokens = sum(budget.tokens(hit) for hit in hits if budget.is_learned(hit))
        if tokens > limits.LEARNED_TOKENS:
            raise Invalid("The folder's rules would no longer all fit the always-on budget.")
