"""Operations that report on lessons and tidy them."""

from typing import Unpack

from sovara_cli.client.editing import EditOptions
from sovara_cli.client.sending import Sender
from sovara_wire import endpoints
from sovara_wire.edits import Saved
from sovara_wire.upkeep import (
    LessonRuns,
    MergeLessons,
    Prune,
    Pruned,
    RepositoryPaths,
    Stats,
    StopQuestion,
    Validate,
    Validation,
)


async def stats(sender: Sender, project: str) -> Stats:
    """Report deliveries, tokens, misses, and repeated failures that no lesson covers."""
    return await sender.send(endpoints.LESSON_STATS, project=project)


async def lesson_runs(sender: Sender, project: str, lesson_id: str) -> LessonRuns:
    """Count how the runs that received a lesson went, beside the project's other runs."""
    return await sender.send(endpoints.LESSON_RUNS, project=project, lesson=lesson_id)


async def stop_question(sender: Sender, project: str) -> StopQuestion:
    """Say whether the caller's assistant is asked for a lesson after a failure or a pause."""
    return await sender.send(endpoints.STOP_QUESTION, project=project)


async def validate(
    sender: Sender, project: str, paths: RepositoryPaths | None = None
) -> Validation:
    """Look for faults in the published lessons. To find globs that match no file, pass the
    `paths` that `git_paths.repository_paths` gives."""
    return await sender.send(endpoints.VALIDATE, Validate(paths=paths), project=project)


async def prune(
    sender: Sender,
    project: str,
    paths: RepositoryPaths | None = None,
    *,
    propose: bool = False,
    **options: Unpack[EditOptions],
) -> Pruned:
    """Report fixes for faulty triggers and expired lessons. `propose` saves them as a proposal."""
    request = Prune(paths=paths, propose=propose, **options)
    return await sender.send(endpoints.PRUNE, request, project=project)


async def merge(
    sender: Sender, project: str, loser: str, keeper: str, **options: Unpack[EditOptions]
) -> Saved:
    """Propose removing `loser`, and giving its triggers, examples and provenance to `keeper`."""
    request = MergeLessons(loser=loser, keeper=keeper, **options)
    return await sender.send(endpoints.MERGE_LESSONS, request, project=project)
