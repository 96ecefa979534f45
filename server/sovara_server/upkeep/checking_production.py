"""Checks of all that is in production."""

import time
from collections.abc import Iterator

from sovara_server.access.call import ProjectCall
from sovara_server.corpus.hashes import wording_hash
from sovara_server.corpus.ids import quoted, short
from sovara_server.deliveries.effectiveness import is_ineffective
from sovara_server.indexing.engine import Engine
from sovara_server.review import examples
from sovara_server.review.broad_triggers import broad_findings
from sovara_server.review.findability import unfindable_findings
from sovara_server.review.overlap import inherited_advice, place_of, similar_pairs
from sovara_server.review.reviewing import verdict_of
from sovara_server.search.index import Index
from sovara_server.services import serves
from sovara_server.store import cases, usage
from sovara_server.store.usage import Tally
from sovara_server.upkeep.dead_globs import dead_glob_finding, dead_globs
from sovara_server.upkeep.expiring import expiry_findings
from sovara_server.upkeep.overrides import outdated_overrides
from sovara_wire import endpoints
from sovara_wire.lessons import Lesson
from sovara_wire.reviews import Finding
from sovara_wire.upkeep import RepositoryPaths, Validate, Validation


@serves(endpoints.VALIDATE)
def validate(call: ProjectCall, engine: Engine, request: Validate) -> Validation:
    """Find bad triggers or examples, and unfindable, duplicate, ineffective or expiring lessons."""
    stack, index = engine.current_stack(call.project)
    project = stack.project
    with call.database.read() as connection:
        own = project.snapshot(connection).lessons_under("")
        own.sort(key=lambda lesson: (lesson.path, lesson.title, lesson.lesson_id))
        outdated = list(outdated_overrides(connection, stack, own))
        kept_for = project.deliveries_kept_for
        tallies = usage.by_wording(connection, project.project_id, kept_for)
        golden = cases.every(connection, project.project_id)
        inherited = []
        if stack.ancestors:
            inherited = [lesson for lesson in stack.lessons(connection) if lesson.inherited]
    now = time.time()
    index = index.unexpired(now)
    # What no agent gets, since it has expired or is a switch-off, has no other fault worth a fix.
    lessons = [
        lesson
        for lesson in own
        if not lesson.switches_off and lesson.lesson_id not in index.expired
    ]
    inherited = [lesson for lesson in inherited if lesson.lesson_id not in index.expired]
    # Faults within an inherited lesson are reported to its own project.
    findings = [
        *_dead(lessons, request.paths or RepositoryPaths()),
        *(finding for lesson in lessons for finding in broad_findings(lesson)),
        *unfindable_findings(lessons),
        *examples.repeating_cases(lessons, golden),
        *examples.finding_others(lessons, engine, index, project),
        *expiry_findings(own, now),
        *_ineffective(lessons + inherited, tallies),
        *_duplicates(lessons + inherited if len(stack.ancestors) > 1 else lessons, index),
        *outdated,
    ]
    return Validation(
        revision_id=project.head_revision_id, verdict=verdict_of(findings), findings=findings
    )


def _dead(lessons: list[Lesson], repository: RepositoryPaths) -> Iterator[Finding]:
    dead = dead_globs(lessons, repository)
    for lesson in lessons:
        for glob in lesson.triggers.files:
            if glob in dead:
                yield dead_glob_finding(lesson, glob, dead[glob])


def _ineffective(
    lessons: list[Lesson], tallies: dict[str, dict[bytes, Tally]]
) -> Iterator[Finding]:
    for lesson in lessons:
        if lesson.lesson_id not in tallies:
            continue
        tally = tallies[lesson.lesson_id].get(wording_hash(lesson), Tally())
        if is_ineffective(tally.deliveries, tally.misses):
            advice = inherited_advice(lesson) if lesson.inherited else "Reword it, or remove it."
            message = (
                f"All {tally.deliveries:,} deliveries of {quoted(lesson.title)} were followed by "
                f"the failure that it is about. {advice}"
            )
            yield Finding("ineffective", "warning", [lesson.lesson_id], message)


def _duplicates(lessons: list[Lesson], index: Index) -> Iterator[Finding]:
    for lesson, other in similar_pairs(index, lessons):
        if lesson.inherited and lesson.project == other.project:
            continue
        if other.overrides:
            # A replacement can only be the one that a merge keeps.
            lesson, other = other, lesson
        if lesson.inherited or other.inherited:
            advice = inherited_advice(other if other.inherited else lesson)
        else:
            merge = f"sovara lessons merge {short(other.lesson_id)} {short(lesson.lesson_id)}"
            advice = f"Compare them; to keep the first, run `{merge}`."
        message = (
            f"{quoted(lesson.title)} in {place_of(lesson)} is nearly the same as, or "
            f"contradicts, {quoted(other.title)} in {place_of(other)}. {advice}"
        )
        yield Finding("near_duplicate", "warning", [lesson.lesson_id, other.lesson_id], message)
