"""The texts of a query that are judged on their own: its text, its parts, and earlier turns."""

import heapq
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sovara_server.search import passages, replies
from sovara_server.search.calibration import Calibration
from sovara_server.search.embeddings import Embeddings
from sovara_server.search.index import Index
from sovara_server.search.keywords import Mask, Scores
from sovara_server.search.query import Query
from sovara_server.search.relevance import LEAST_SUBJECT, Estimate, estimate, read_signals
from sovara_server.search.replies import Kind
from sovara_server.search.text_match import Matcher, TextMatch
from sovara_server.search.words import is_bare_reply

# Beside a request as a whole, a part of it or a later turn counts for this much.
_SECOND_PLACE = 0.5
# Much of what an assistant says is courtesy, so it brings only the lessons that are this likely.
_LEAST_FROM_ASSISTANT = 0.12
# Given that a part is on a covered subject, its best lesson must be this likely.
_LEAST_FROM_PART = 0.4
# A part is on the whole text's subject if that text's best lesson has this share of its best match.
_SAME_SUBJECT = 0.35
# This many parts can drown a request, so that the whole text seems to be on no covered subject.
_MANY_PARTS = 10
_SHORTEST_PART_CHARACTERS = 12
# To judge a part is slow, so only a few are judged, whose best keyword match is at least this.
_MOST_JUDGED_PARTS, _LEAST_PROMISE = 4, 0.12


class Reading(NamedTuple):
    """What one text says of each lesson."""

    text: str
    match: TextMatch
    subject: float
    scores: Scores
    """For each slot, the probability that it is relevant."""
    floor: float

    def reaching(self, floor: float) -> Mask:
        return (self.scores > 0) & (self.scores >= floor)

    def scaled(self, share: float) -> "Reading":
        floor = self.floor * share
        return self._replace(scores=self.scores * np.float32(share), floor=floor)


class Reader:
    def __init__(
        self, index: Index, query: Query, embeddings: Embeddings | None, calibration: Calibration
    ) -> None:
        self.index, self.query, self.calibration = index, query, calibration
        self.searched = index.within(query.paths)
        self._matcher = Matcher(index, embeddings, self.searched)

    def read(self) -> tuple[list[str], list[Reading]]:
        """All that was said on the present subject, and its readings. The request's is first."""
        said: list[str] = []
        later: list[Reading] = []
        for text, kind in _newest_first(self.query):
            said.append(text)
            if kind is Kind.BARE:
                continue
            reading = self._read(text)
            if kind is None:
                reading = reading._replace(floor=max(reading.floor, _LEAST_FROM_ASSISTANT))
            elif kind is Kind.REQUEST or (kind is Kind.UNSURE and self._finds_a_lesson(reading)):
                if later and self._finds_a_lesson(reading):
                    later = [each.scaled(_SECOND_PLACE) for each in later]
                return said, [reading, *self._other_subjects(reading), *later]
            later.append(reading)
        return said, later[::-1] or [self._read(self.query.text)]

    def _finds_a_lesson(self, reading: Reading) -> bool:
        """An always-on lesson doesn't count, since it comes whatever the subject is."""
        return bool((reading.reaching(reading.floor) & ~self._always_on()).any())

    def _always_on(self) -> Mask:
        always_on = np.zeros_like(self.searched)
        for lesson in self.index.always:
            always_on[self.index.slots_of(lesson.lesson_id)] = True
        return always_on

    def _other_subjects(self, whole: Reading) -> Iterator[Reading]:
        """The best lesson of a sentence or a line, where the whole text leaves it behind."""
        if not (parts := _parts(whole.text)):
            return
        for part in self._promising(parts, whole):
            reading = self._read(part)
            if reading.scores.max() <= _LEAST_FROM_PART * reading.subject:
                continue
            best, closeness = _highest(reading.scores), reading.match.total
            to_best_of_whole = closeness[_highest(whole.scores)].max(initial=0)
            is_same = to_best_of_whole >= _SAME_SUBJECT * closeness[best].max()
            if is_same and (self._finds_a_lesson(whole) or len(parts) < _MANY_PARTS):
                continue
            # The best of many parts is high by chance alone, so its odds are lowered.
            chance = (1 - reading.subject) * math.sqrt(len(parts))
            subject = reading.subject / (reading.subject + chance)
            if subject >= LEAST_SUBJECT:
                only_best = reading.scores * best
                scores = only_best * np.float32(_SECOND_PLACE * subject / reading.subject)
                floor = round(_LEAST_FROM_PART * _SECOND_PLACE * LEAST_SUBJECT, 4)
                yield Reading(part, reading.match, subject, scores, floor)

    def _promising(self, parts: list[str], whole: Reading) -> list[str]:
        """By keywords, which are cheap, the few that point to a lesson that is not yet found."""
        promises, found = [], whole.reaching(whole.floor)
        for part in parts:
            strength, best_slots = self._matcher.promise(part)
            if strength >= _LEAST_PROMISE and not found[best_slots].all():
                promises.append((strength, part))
        return [part for _, part in heapq.nlargest(_MOST_JUDGED_PARTS, promises)]

    def _read(self, text: str) -> Reading:
        match = self._matcher.match(text)
        signals = read_signals(self.index, match, self.searched)
        subject, scores, floor = 0.0, np.zeros_like(match.keywords), 0.0
        if signals:
            found = estimate(signals, match.fluency, self.calibration)
            if any(self.index.table.lessons[slot].always for slot in signals.closest):
                found = self._beside_always_on(match, found)
            subject, scores = found
            floor = 1.0 if is_bare_reply(text) else round(found.floor, 4)
        if self.query.exact_examples:
            # Their authors said that this very text should find them.
            scores[self.index.with_example(text, self.query.paths)] = 1
        return Reading(text, match, subject, scores, floor)

    def _beside_always_on(self, match: TextMatch, among_all: Estimate) -> Estimate:
        """Always-on lessons come anyway, so the others lose nothing by being behind them."""
        always_on = self._always_on()
        signals = read_signals(self.index, match, self.searched & ~always_on)
        if signals is None:
            return among_all
        apart = estimate(signals, match.fluency, self.calibration)
        if apart.subject < LEAST_SUBJECT:
            return among_all
        return apart._replace(lessons=np.where(always_on, among_all.lessons, apart.lessons))


def _highest(scores: Scores) -> Mask:
    """All that tie. `argmax` would choose by slot, and each server has its own order of slots."""
    highest: Mask = (scores > 0) & (scores == scores.max())
    return highest


def _parts(text: str) -> list[str]:
    """Its sentences, and its lines that are short enough to be one request."""
    sentences = passages.sentences(text)
    if len(sentences) < 2:
        return []
    lines = (line for line in text.splitlines() if len(line) <= passages.PASSAGE_CHARACTERS)
    parts = dict.fromkeys(part.strip() for part in (*sentences, *lines))
    return [part for part in parts if len(part) >= _SHORTEST_PART_CHARACTERS and part != text]


def _newest_first(query: Query) -> Iterator[tuple[str, Kind | None]]:
    """Each turn's text and kind. An assistant's turn has no kind."""
    turns = query.turns
    for place in reversed(range(len(turns))):
        text = turns[place].content
        if turns[place].role == "assistant":
            if replies.subject_words(ending := replies.ending(text)):
                yield ending, None
        elif place == 0:
            yield text, Kind.REQUEST
        else:
            before = turns[place - 1]
            asked = replies.ending(before.content) if before.role == "assistant" else ""
            yield text, replies.kind_of(text, asked)
