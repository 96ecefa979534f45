"""Lessons that would reach agents too seldom, or too often."""

import re
import time
from collections.abc import Iterator
from functools import cache

from sovara_server.corpus.ids import quoted
from sovara_server.proposals.merged_proposal import MergedProposal
from sovara_server.review.broad_triggers import broad_triggers
from sovara_server.review.overlap import MOST_SEARCHES
from sovara_server.search.query import read_query
from sovara_server.search.words import terms
from sovara_wire.lessons import Lesson, Triggers
from sovara_wire.retrieval import Retrieve
from sovara_wire.reviews import Finding

_VAGUE = """
all always anything anytime applicable applies appropriate asks case conversation each every
everything everywhere general generally help message necessary needed question relevant request
situation something task thing time use useful user whenever work
"""
_VAGUE_TERMS = frozenset(terms(_VAGUE))
# Fewer lessons than this don't show which words are common.
_FEWEST_LESSONS = 50
_CONDITION = re.compile(r"\b(?:if|when(?:ever)?|while|before|after|during|unless|until)\b", re.I)
_IMPERATIVE = re.compile(r"\s*(?:always|never|do not|don['’]t|avoid|prefer)\s", re.I)


def not_retrievable(merged: MergedProposal) -> Iterator[Finding]:
    expired = merged.index.unexpired(time.time()).expired
    lessons = (lesson for lesson in merged.changed_lessons() if lesson.lesson_id not in expired)
    for lesson in list(filter(is_found_by_text_alone, lessons))[:MOST_SEARCHES]:
        request = Retrieve(text=lesson.when_to_use, compact=True)
        query = read_query(request, merged.project.settings)
        hits = merged.engine.answer(merged.index, request, query, merged.project).lessons
        if all(hit.lesson_id != lesson.lesson_id for hit in hits):
            rivals = [hit for hit in hits if "always" not in hit.matched]
            cause = f", which finds {quoted(rivals[0].title)} first" if rivals else ""
            message = (
                f"{quoted(lesson.title)} is not retrieved even by its own when_to_use{cause}. "
                "Say what sets its situation apart, or add a trigger."
            )
            yield Finding("unrecallable", "warning", [lesson.lesson_id], message)


def over_broad_triggers(merged: MergedProposal) -> Iterator[Finding]:
    for lesson in merged.changed_lessons():
        for message in broad_triggers(lesson):
            yield Finding("broad_trigger", "warning", [lesson.lesson_id], message)


def over_broad_when_to_use(merged: MergedProposal) -> Iterator[Finding]:
    index = merged.index

    @cache
    def says_little(term: str) -> bool:
        holders, _ = index.table.postings().holders(term, index.alive)
        return term in _VAGUE_TERMS or len(holders) > max(index.size / 2, _FEWEST_LESSONS)

    for lesson in merged.changed_lessons():
        if not lesson.always and all(map(says_little, terms(lesson.when_to_use))):
            message = (
                f"The when_to_use of {quoted(lesson.title)}, {quoted(lesson.when_to_use)}, fits "
                "almost any task. Name the situation, or make the lesson always-on."
            )
            yield Finding("broad_hint", "warning", [lesson.lesson_id], message)


def rules_without_a_condition(merged: MergedProposal) -> Iterator[Finding]:
    for lesson in filter(is_found_by_text_alone, merged.changed_lessons()):
        when = lesson.when_to_use
        is_the_rule = _IMPERATIVE.match(when) or terms(when) == terms(lesson.content)
        if is_the_rule and not _CONDITION.search(f"{when} {lesson.content}"):
            message = (
                f"{quoted(lesson.title)} says what to do, but not when: its when_to_use is a rule "
                "too. Describe the situation, add a trigger, or make the lesson always-on."
            )
            yield Finding("no_condition", "warning", [lesson.lesson_id], message)


def is_found_by_text_alone(lesson: Lesson) -> bool:
    return not lesson.always and lesson.triggers == Triggers()
