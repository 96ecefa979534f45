"""Globs whose files have all gone. One that never had a match may be for files to come."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator

from sovara_server.corpus.ids import quoted
from sovara_server.search.triggers import TriggerIndex
from sovara_wire.lessons import Lesson
from sovara_wire.reviews import Finding
from sovara_wire.upkeep import RepositoryPaths

Fates = dict[str, str | None]
"""Paths that have gone, each with where it is now unless it was deleted."""


def dead_globs(lessons: Iterable[Lesson], paths: RepositoryPaths) -> dict[str, Fates]:
    suspects: defaultdict[str, Fates] = defaultdict(dict)
    globs = {glob for lesson in lessons for glob in lesson.triggers.files}
    for glob, path in matches(globs, paths.gone):
        suspects[glob][path] = paths.gone[path]
    alive = {glob for glob, _ in matches(suspects, paths.tracked)}
    return {glob: fates for glob, fates in suspects.items() if glob not in alive}


def matches(globs: Iterable[str], paths: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each glob with each path that it matches, as retrieval would, without trying every pair."""
    listed, index = list(globs), TriggerIndex("files")
    for number, glob in enumerate(listed):
        index.add(number, [glob])
    for path in paths if listed else ():
        fired = index.fired(["/" + unicodedata.normalize("NFC", path)])
        for number in {number for number, _ in fired}:
            yield listed[number], path


def dead_glob_finding(lesson: Lesson, glob: str, fates: Fates) -> Finding:
    old, new = next(((old, new) for old, new in fates.items() if new), (next(iter(fates)), None))
    fate = f"is now {quoted(new)}" if new else "was deleted"
    message = (
        f"The file trigger {quoted(glob)} of {quoted(lesson.title)} no longer matches any file: "
        f"{quoted(old)} {fate}."
    )
    return Finding("dead_glob", "error", [lesson.lesson_id], message)
