"""Lessons that would reach agents too seldom, or too often."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import filterfalse
from unicodedata import normalize

from sovara_server.corpus.ids import quoted
from sovara_server.indexing.engine import Engine
from sovara_server.proposals.merged_proposal import MergedProposal
from sovara_server.review.broad_triggers import broad_findings
from sovara_server.review.overlap import MOST_SEARCHES
from sovara_server.search.index import Index
from sovara_server.search.query import read_query
from sovara_server.search.stopwords import STOPWORDS
from sovara_server.search.words import terms
from sovara_server.store.projects import ProjectRow
from sovara_wire.lessons import Lesson, Triggers
from sovara_wire.retrieval import Hit, Retrieve
from sovara_wire.reviews import Finding

_VAGUE = """
all always anything anytime applicable applies appropriate asks case conversation each every
everything everywhere general generally help message necessary needed question relevant request
situation something task thing time use useful user whenever work
"""
_VAGUE_TERMS = frozenset(terms(_VAGUE))
# Fewer lessons than this don't show which words are common.
_FEWEST_LESSONS = 50
_WORD = re.compile(r"\w+")
_CONDITION = re.compile(r"\b(?:if|when(?:ever)?|while|before|after|during|unless|until)\b", re.I)
_IMPERATIVE = re.compile(r"\s*(?:always|never|do not|don['’]t|avoid|prefer)\s", re.I)


def is_unfindable(lesson: Lesson) -> bool:
    """Stop words are compared as written: the French "thé" is none, though it folds to one."""
    if not _is_found_by_text_alone(lesson):
        return False
    texts = (lesson.title, lesson.when_to_use, *lesson.examples)
    words = (word for text in texts for word in _WORD.findall(normalize("NFC", text).lower()))
    return STOPWORDS.issuperset(words) and not any(map(terms, texts))


def unfindable_findings(lessons: Iterable[Lesson]) -> Iterator[Finding]:
    for lesson in filter(is_unfindable, lessons):
        message = (
            f"Nothing says when {quoted(lesson.title)} should be found: it has no trigger, and "
            "its title, when_to_use and examples have no word to search for. Describe its "
            "situation, or add an example or a trigger."
        )
        yield Finding("unfindable", "error", [lesson.lesson_id], message)


def unfindable(merged: MergedProposal) -> Iterator[Finding]:
    return unfindable_findings(merged.unexpired_changes())


def text_hits(engine: Engine, index: Index, project: ProjectRow, text: str) -> list[Hit]:
    """What the text retrieves under the project's settings, but for always-on lessons.

    It stands for requests like it, so it gains nothing by being an example word for word.
    """
    request = Retrieve(text=text, compact=True)
    query = replace(read_query(request, project.settings), exact_examples=False)
    hits = engine.answer(index, request, query, project).lessons
    return [hit for hit in hits if "always" not in hit.matched]


def not_retrievable(merged: MergedProposal) -> Iterator[Finding]:
    for lesson in list(filter(depends_on_its_wording, merged.unexpired_changes()))[:MOST_SEARCHES]:
        hits = text_hits(merged.engine, merged.index, merged.project, lesson.when_to_use)
        if all(hit.lesson_id != lesson.lesson_id for hit in hits):
            cause = f", which finds {quoted(hits[0].title)} first" if hits else ""
            message = (
                f"{quoted(lesson.title)} is not retrieved even by its own when_to_use{cause}. "
                "Say what sets its situation apart, or add a trigger."
            )
            yield Finding("unrecallable", "warning", [lesson.lesson_id], message)


def over_broad_triggers(merged: MergedProposal) -> Iterator[Finding]:
    for lesson in merged.changed_lessons():
        yield from broad_findings(lesson)


def over_broad_when_to_use(merged: MergedProposal) -> Iterator[Finding]:
    index = merged.index

    @cache
    def says_little(term: str) -> bool:
        holders, _ = index.table.postings().holders(term, index.alive)
        return term in _VAGUE_TERMS or len(holders) > max(index.size / 2, _FEWEST_LESSONS)

    for lesson in filterfalse(is_unfindable, merged.changed_lessons()):
        if not lesson.always and all(map(says_little, terms(lesson.when_to_use))):
            message = (
                f"The when_to_use of {quoted(lesson.title)}, {quoted(lesson.when_to_use)}, fits "
                "almost any task. Name the situation, or make the lesson always-on."
            )
            yield Finding("broad_hint", "warning", [lesson.lesson_id], message)


def rules_without_a_condition(merged: MergedProposal) -> Iterator[Finding]:
    for lesson in filter(depends_on_its_wording, merged.changed_lessons()):
        when = lesson.when_to_use
        is_the_rule = _IMPERATIVE.match(when) or terms(when) == terms(lesson.content)
        if is_the_rule and not _CONDITION.search(f"{when} {lesson.content}"):
            message = (
                f"{quoted(lesson.title)} says what to do, but not when: its when_to_use is a rule "
                "too. Describe the situation, add a trigger, or make the lesson always-on."
            )
            yield Finding("no_condition", "warning", [lesson.lesson_id], message)


def depends_on_its_wording(lesson: Lesson) -> bool:
    """An unfindable lesson is left out, since it has its error and needs no warnings too."""
    return _is_found_by_text_alone(lesson) and not is_unfindable(lesson)


def _is_found_by_text_alone(lesson: Lesson) -> bool:
    return not lesson.always and lesson.triggers == Triggers()
