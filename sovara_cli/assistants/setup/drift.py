"""How a checkout's rule files differ from the lessons that were imported from them."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from sovara_cli.assistants import rule_import
from sovara_cli.assistants.hook import checkout
from sovara_cli.client.api import Client
from sovara_cli.files.identity import identities
from sovara_wire.errors import NotAllowed
from sovara_wire.lessons import LessonHead
from sovara_wire.plurals import counted

_IMPORT = "Run `sovara lessons import .` at the repository's root, and apply its proposal."
_LESSONS_PER_REQUEST = 100


def differences(client: Client, project: str, root: Path) -> Iterator[tuple[str, str]]:
    """Each difference, with its fix."""
    repositories = identities(root)
    listed = client.ls(project, recursive=True).lessons
    imported = [lesson for lesson in listed if _came_from(lesson, root, repositories)]
    # Comparing sends the files to the server, which must not happen if nobody chose to import them.
    if not imported:
        return
    try:
        drift = rule_import.drift(client, project, root)
    except NotAllowed:
        for file, title in _gone(client, project, root, [each.lesson_id for each in imported]):
            message = f'{file} no longer holds the lesson "{title}", so it is not delivered here.'
            yield message, "Ask someone who may propose lessons to run `sovara lessons import .`."
        return
    if drift.changed_files:
        message = (
            f"These rule files differ from their lessons: {', '.join(drift.changed_files)}. "
            f"Importing would update {counted(drift.updated, 'lesson')}, add {drift.added} and "
            f"remove {drift.removed}."
        )
        yield message, _IMPORT
    for clash in drift.clashes:
        yield (
            f"{clash.location}: {clash.reason}",
            "Make the lesson and the file agree.",
        )


def _came_from(lesson: LessonHead, root: Path, repositories: list[str]) -> bool:
    if lesson.imported_from:
        return lesson.imported_from.repository in repositories
    # The first release recorded only the file's name.
    return lesson.source_key is not None and (root / (lesson.source or "")).is_file()


def _gone(client: Client, project: str, root: Path, ids: list[str]) -> Iterator[tuple[str, str]]:
    """The file and title of each lesson that the hook withholds, which a reader can find out."""
    remaining = iter(ids)
    while batch := list(islice(remaining, _LESSONS_PER_REQUEST)):
        to_check = [
            {
                "lesson_id": lesson.lesson_id,
                "file": lesson.imported_from.file,
                "text": lesson.content,
                "title": lesson.title,
            }
            for lesson in client.get_many(project, batch).lessons
            if lesson.imported_from and not lesson.differs_from_file
        ]
        states = checkout.states(root, "", root, [], to_check)
        for lesson in to_check:
            if states[lesson["lesson_id"]] == "gone":
                yield lesson["file"], lesson["title"]
