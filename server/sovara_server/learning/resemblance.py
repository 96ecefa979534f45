"""Which lessons and candidates a rule resembles. That is advice; only the same text is a match."""

import time
from collections.abc import Iterable

import numpy as np

from sovara_server.access.call import ProjectCall
from sovara_server.corpus import ids, validation
from sovara_server.indexing.engine import Engine
from sovara_server.indexing.vectors import vectors_of
from sovara_server.learning import titles
from sovara_server.review.likeness import read_alike, resembles
from sovara_server.store.candidates import CandidateRow
from sovara_wire.learning import Suggestion
from sovara_wire.lessons import Lesson

_NEAREST_LESSONS = 5
_NEAREST_CANDIDATES = 20


def as_lesson(suggestion: Suggestion) -> Lesson:
    return Lesson(
        lesson_id="",
        title=suggestion.title.strip() or titles.headline(suggestion.rule),
        content=suggestion.rule,
        when_to_use=suggestion.when_to_use.strip() or suggestion.rule,
        examples=tuple(suggestion.examples),
        origin="captured",
    )


def same_text(ours: str, theirs: str) -> bool:
    """Apart from spacing. Letter case counts, as it does in `git branch -D`."""
    return validation.without_spacing(ours) == validation.without_spacing(theirs)


def with_text(rule: str, lessons: Iterable[Lesson]) -> list[Lesson]:
    return [lesson for lesson in lessons if same_text(rule, lesson.content)]


def renewal_advice(expired: Lesson) -> str:
    """Its folder can't hold the same text twice."""
    renew = f"sovara lessons update {ids.short(expired.lesson_id)} --expires never"
    return f"An expired lesson has this very text. To renew it, run `{renew}`."


class Matcher:
    """Bound to one revision of production."""

    def __init__(self, call: ProjectCall, engine: Engine) -> None:
        self._call, self._engine = call, engine
        self.stack, index = engine.newest(call.project.project_id)
        # An expired lesson reaches no agent, so a rule that repeats it is not yet covered.
        self.project, self.index = self.stack.project, index.unexpired(time.time())
        engine.await_vectors(self.index)
        self._embedder = engine.model.embedder()

    def nearest(self, suggestion: Suggestion) -> list[Lesson]:
        return self._engine.nearest(self.index, as_lesson(suggestion), _NEAREST_LESSONS)

    def related_lesson(self, suggestion: Suggestion) -> str | None:
        """The ID of a lesson with the same text, or else of one that resembles it."""
        rule, near = suggestion.rule, self.nearest(suggestion)
        related = with_text(rule, near) or [
            lesson for lesson in near if resembles(rule, lesson.content, self._embedder)
        ]
        return related[0].lesson_id if related else None

    def group_for(self, rule: str, candidates: list[CandidateRow]) -> str | None:
        """Any member of a group will do, so paraphrases gather as they arrive."""
        groups = {row.wording.rule: row.group_id for row in candidates if row.wording.rule}
        texts = list(groups)
        if self._embedder is not None and texts:
            rows = vectors_of(self._call.database, self._embedder, texts)
            order = np.argsort(-(rows @ self._embedder.embed(rule)))[:_NEAREST_CANDIDATES]
            texts = [texts[position] for position in order]
        alike = (text for text in texts if read_alike(rule, text, self._embedder))
        return next((groups[text] for text in alike), None)
