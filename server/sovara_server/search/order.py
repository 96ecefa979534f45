"""The order of lessons, which is the same in every project that holds them."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from sovara_server.search.keywords import Scores
from sovara_wire.lessons import Lesson

_NUMBER = re.compile("[0-9]+")
_FIRST_BATCH = 32


def best_first(lessons: Sequence[Lesson], scores: Scores, slots: NDArray[np.intp]) -> Iterator[int]:
    """Of these slots, each lesson's best. Sorts only as many as are read."""
    seen: set[str] = set()
    batch_size = _FIRST_BATCH
    while len(slots):
        left = scores[slots]
        place = min(batch_size, len(slots))
        in_batch = left >= np.partition(left, -place)[-place]
        batch = zip(left[in_batch].tolist(), slots[in_batch].tolist(), strict=True)
        for _, group in groupby(sorted(batch, reverse=True), key=itemgetter(0)):
            tied = [slot for _, slot in group]
            if len(tied) > 1:
                tied.sort(key=lambda slot: reading_order(lessons[slot]))
            for slot in tied:
                if lessons[slot].lesson_id not in seen:
                    seen.add(lessons[slot].lesson_id)
                    yield slot
        slots = slots[~in_batch]
        batch_size *= 8


def reading_order(lesson: Lesson) -> tuple[str, ...]:
    """Lessons that rank alike go by folder, source and title, with "Step 2" before "Step 10".

    No two lessons in one project's folder have the same text, so no ID is needed to part them.
    """
    title = _NUMBER.sub(lambda number: number[0].zfill(10), lesson.title)
    texts = lesson.content, lesson.when_to_use, lesson.title
    # Personal lessons come last, so that they never take the room of a project's always-on ones.
    owner = "personal" if lesson.personal else ""
    return owner, lesson.path, lesson.source or "", title, *texts, lesson.project or ""
