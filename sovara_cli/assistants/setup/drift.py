"""How a checkout's rule files differ from the lessons that were imported from them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from sovara_cli.assistants import rule_import
from sovara_cli.assistants.hook import checkout
from sovara_cli.assistants.tightening.moving import moved_titles
from sovara_cli.client.api import Client
from sovara_cli.files.identity import identities
from sovara_wire.errors import NotAllowed
from sovara_wire.imported_fields import to_check
from sovara_wire.lessons import LessonHead
from sovara_wire.plurals import counted
from sovara_wire.rule_text import MOVED_FILE
from sovara_wire.short_text import first_few

_IMPORT = "Run `sovara lessons import .` at the repository's root, and apply its proposal."
_LESSONS_PER_REQUEST = 100
_MOST_TITLES = 10


def differences(client: Client, project: str, root: Path) -> Iterator[tuple[str, str]]:
    """Each difference, with its fix."""
    listed = client.ls(project, recursive=True).lessons
    yield from missing_moved_rules(listed, root)
    imported = from_repository(listed, root)
    # Comparing sends the files to the server, which must not happen if nobody chose to import them.
    if not imported:
        return
    try:
        drift = rule_import.drift(client, project, root)
    except NotAllowed:
        for file, title in _gone(client, project, root, [each.lesson_id for each in imported]):
            fix = "Ask someone who may propose lessons to run `sovara lessons import .`."
            yield _not_delivered(file, title), fix
        return
    if drift.changed_files:
        message = (
            f"These rule files differ from their lessons: {', '.join(drift.changed_files)}. "
            f"Importing would update {counted(drift.updated, 'lesson')}, add {drift.added} and "
            f"remove {drift.removed}."
        )
        yield message, _IMPORT
    for file, title in _gone(client, project, root, drift.kept_by_drop):
        yield (
            f"{_not_delivered(file, title)} The file's change was dropped from an import.",
            "Undo that change in the file. Or accept it: run `sovara lessons import . "
            "--include-dropped`, and apply its proposal.",
        )
    for clash in drift.clashes:
        yield (
            f"{clash.location}: {clash.reason}",
            "Make the lesson and the file agree.",
        )


def missing_moved_rules(lessons: Iterable[LessonHead], root: Path) -> Iterator[tuple[str, str]]:
    """Such as those that a teammate moved out to a project on their own computer."""
    known = {lesson.lesson_id for lesson in lessons}
    if missing := [title or key for key, title in moved_titles(root).items() if key not in known]:
        yield (
            f"{MOVED_FILE} lists {counted(len(missing), 'rule')} that neither the rule files nor "
            f"this project has: {_titles(missing)}.",
            "If you are moving to this server, import your export with `sovara lessons import`. "
            "Otherwise run `sovara lessons move-out --undo` and then `sovara lessons import .`. "
            f"If a rule was removed on purpose, delete its line from {MOVED_FILE}.",
        )


def from_repository(lessons: Iterable[LessonHead], root: Path) -> list[LessonHead]:
    repositories = identities(root)
    return [lesson for lesson in lessons if _came_from(lesson, root, repositories)]


def _not_delivered(file: str, title: str) -> str:
    return f'{file} no longer holds the lesson "{title}", so it is not delivered here.'


def _titles(titles: Sequence[str]) -> str:
    return first_few([f'"{title}"' for title in titles], _MOST_TITLES)


def _came_from(lesson: LessonHead, root: Path, repositories: list[str]) -> bool:
    if lesson.imported_from:
        return lesson.imported_from.repository in repositories
    # The first release recorded only the file's name.
    return lesson.source_key is not None and (root / (lesson.source or "")).is_file()


def _gone(client: Client, project: str, root: Path, ids: list[str]) -> Iterator[tuple[str, str]]:
    """The file and title of each lesson that the hook withholds, which a reader can find out."""
    remaining = iter(ids)
    while batch := list(islice(remaining, _LESSONS_PER_REQUEST)):
        lessons = [
            lesson
            for lesson in client.get_many(project, batch).lessons
            if lesson.imported_from and not lesson.differs_from_file
        ]
        checks = [to_check(lesson, lesson.content) for lesson in lessons]
        states = checkout.states(root, "", root, [], checks)
        for lesson, check in zip(lessons, checks, strict=True):
            if states[lesson.lesson_id] == "gone":
                yield check["file"], lesson.title
