"""Examples that spoil a golden case, name no subject, or lead to another lesson."""

from collections.abc import Iterator
from itertools import chain, islice, takewhile, zip_longest

from sovara_server.corpus.ids import quoted, short
from sovara_server.indexing.engine import Engine
from sovara_server.proposals.merged_proposal import MergedProposal
from sovara_server.review.findability import text_hits
from sovara_server.search.index import Index
from sovara_server.search.replies import names_nothing
from sovara_server.search.words import terms
from sovara_server.store.projects import ProjectRow
from sovara_wire.cases import Case
from sovara_wire.lessons import Lesson
from sovara_wire.retrieval import Hit
from sovara_wire.reviews import Finding

MOST_EXAMPLES_SEARCHED = 300


def faulty_examples(merged: MergedProposal) -> Iterator[Finding]:
    lessons = merged.unexpired_changes()
    yield from repeating_cases(lessons, merged.cases)
    yield from finding_others(lessons, merged.engine, merged.index, merged.project)


def repeating_cases(lessons: list[Lesson], cases: list[Case]) -> Iterator[Finding]:
    """Neither text is quoted, since a case may hold a question that only publishers see."""
    by_terms = {frozenset(found): case for case in cases if (found := terms(case.input))}
    for lesson in lessons if by_terms else []:
        for number, example in enumerate(lesson.examples, 1):
            if case := by_terms.get(frozenset(terms(example))):
                message = (
                    f"Example {number} of {quoted(lesson.title)} repeats golden case "
                    f"{short(case.case_id)}, so that case no longer shows whether a new request "
                    "would find the lesson. Reword one of the two."
                )
                yield Finding("example_repeats_case", "warning", [lesson.lesson_id], message)


def finding_others(
    lessons: list[Lesson], engine: Engine, index: Index, project: ProjectRow
) -> Iterator[Finding]:
    searched = [lesson for lesson in lessons if lesson.examples and not lesson.always]
    for lesson, example in islice(_newest_first(searched), MOST_EXAMPLES_SEARCHED):
        if names_nothing(example):
            message = (
                f"The example {quoted(example)} of {quoted(lesson.title)} names no subject, so "
                "the lesson would come whenever someone says only that. Use the request that "
                "came before it, or remove it."
            )
            yield Finding("example_names_nothing", "warning", [lesson.lesson_id], message)
        elif rival := _found_before(lesson, text_hits(engine, index, project, example)):
            message = (
                f"The example {quoted(example)} of {quoted(lesson.title)} finds "
                f"{quoted(rival.title)} first. Reword it to say what sets this lesson apart, "
                "or remove it."
            )
            lesson_ids = [lesson.lesson_id, rival.lesson_id]
            yield Finding("example_finds_other", "warning", lesson_ids, message)
    if (count := sum(len(lesson.examples) for lesson in searched)) > MOST_EXAMPLES_SEARCHED:
        message = f"Of {count:,} examples, only {MOST_EXAMPLES_SEARCHED:,} were searched for."
        yield Finding("partly_checked", "info", [], message)


def _newest_first(lessons: list[Lesson]) -> Iterator[tuple[Lesson, str]]:
    """Every lesson has a turn before any has a second."""
    queues = ([(lesson, each) for each in reversed(lesson.examples)] for lesson in lessons)
    return filter(None, chain.from_iterable(zip_longest(*queues)))


def _found_before(lesson: Lesson, hits: list[Hit]) -> Hit | None:
    """What a trigger brings comes first by design, so it counts only if the lesson is missing."""
    before = list(takewhile(lambda hit: hit.lesson_id != lesson.lesson_id, hits))
    if len(before) < len(hits):
        before = [hit for hit in before if hit.matched == ("text",)]
    return before[0] if before else None
