"""Checks of all that is in production."""

import time
from collections.abc import Iterator

from sovara_server.access.call import ProjectCall
from sovara_server.corpus import paths
from sovara_server.corpus.hashes import wording_hash
from sovara_server.corpus.ids import quoted, short
from sovara_server.deliveries.effectiveness import is_ineffective
from sovara_server.indexing.engine import Engine
from sovara_server.review.broad_triggers import broad_triggers
from sovara_server.review.overlap import similar_pairs
from sovara_server.review.reviewing import verdict_of
from sovara_server.search.index import Index
from sovara_server.services import serves
from sovara_server.store import usage
from sovara_server.store.usage import Tally
from sovara_server.upkeep.dead_globs import dead_glob_finding, dead_globs
from sovara_server.upkeep.expiring import expiry_findings
from sovara_wire import endpoints
from sovara_wire.lessons import Lesson
from sovara_wire.reviews import Finding
from sovara_wire.upkeep import RepositoryPaths, Validate, Validation


@serves(endpoints.VALIDATE)
def validate(call: ProjectCall, engine: Engine, request: Validate) -> Validation:
    """Find dead globs, broad triggers, and duplicate, ineffective or expiring lessons."""
    project, index = engine.current(call.project)
    with call.database.read() as connection:
        lessons = project.snapshot(connection).lessons_under("")
        kept_for = project.deliveries_kept_for
        tallies = usage.by_wording(connection, project.project_id, kept_for)
    lessons.sort(key=lambda lesson: (lesson.path, lesson.title, lesson.lesson_id))
    findings = [
        *_dead(lessons, request.paths or RepositoryPaths()),
        *(finding for lesson in lessons for finding in broad_findings(lesson)),
        *expiry_findings(lessons, time.time()),
        *_ineffective(lessons, tallies),
        *_duplicates(lessons, index),
    ]
    return Validation(
        revision_id=project.head_revision_id, verdict=verdict_of(findings), findings=findings
    )


def broad_findings(lesson: Lesson) -> list[Finding]:
    return [
        Finding("broad_trigger", "warning", [lesson.lesson_id], reason)
        for reason in broad_triggers(lesson)
    ]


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
        tally = tallies.get(lesson.lesson_id, {}).get(wording_hash(lesson), Tally())
        if is_ineffective(tally.deliveries, tally.misses):
            message = (
                f"All {tally.deliveries:,} deliveries of {quoted(lesson.title)} were followed by "
                "the failure that it is about. Reword it, or remove it."
            )
            yield Finding("ineffective", "warning", [lesson.lesson_id], message)


def _duplicates(lessons: list[Lesson], index: Index) -> Iterator[Finding]:
    for lesson, other in similar_pairs(index, lessons):
        message = (
            f"{quoted(lesson.title)} in {paths.shown(lesson.path)} is nearly the same as, or "
            f"contradicts, {quoted(other.title)} in {paths.shown(other.path)}. Compare them; to "
            "keep the first, run "
            f"`sovara lessons merge {short(other.lesson_id)} {short(lesson.lesson_id)}`."
        )
        yield Finding("near_duplicate", "warning", [lesson.lesson_id, other.lesson_id], message)
