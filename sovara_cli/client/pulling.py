"""Bringing the server's changes into a synced folder's files."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from sovara_cli.client import syncing
from sovara_cli.client.reading import get_many
from sovara_cli.client.sending import Sender
from sovara_wire import endpoints
from sovara_wire.changes import LessonChange
from sovara_wire.errors import Invalid, MergeConflict
from sovara_wire.lessons import Lesson
from sovara_wire.sync import Pulled, Scope, Synced

_IDS_A_REQUEST = 1_000


async def pull(
    sender: Sender,
    project: str,
    folder: str | Path,
    *,
    path: str = "",
    source: str | None = None,
    allow_secret: bool = False,
    notice: Callable[[str], None] = lambda text: None,
) -> Pulled:
    """Write what was changed on the server into the files that the lessons came from.

    The files' own edits stay. If one clashes with the server's, no file is changed.
    """
    work = sender.transport.work
    await work(lambda: import_module("sovara_cli.formats.folders.pulling"))
    from sovara_cli.files.repository import source_name
    from sovara_cli.formats.folders.pulling import Pull
    from sovara_cli.formats.folders.synced_folder import SyncedFolder

    # Read before the plan is made, so that an edit made in between is noticed.
    files = await work(lambda: SyncedFolder(folder, lambda _: None))
    if source is None:
        source = await work(lambda: source_name(files.place))
    try:
        plan = await syncing.sync(
            sender,
            project,
            folder,
            path=path,
            source=source,
            mode="check",
            allow_secret=allow_secret,
            notice=notice,
        )
    except MergeConflict as error:
        error.hint = (
            "No file was changed. Write the server's text into the file, or undo your edit there, "
            "and pull again. To publish your own text instead, sync with --take files."
        )
        raise
    if plan.revision_id is None:
        raise Invalid(
            "A newer commit has been synced, so these files are out of date.",
            hint="Run `git pull`, and then pull again.",
        )
    state = await sender.send(
        endpoints.SYNC_STATE, Scope(source=source, path=path), project=project
    )
    if (root := state.path) is None:
        raise Invalid(
            "The server runs a release that is too old to support --pull.",
            hint="Ask its admin to upgrade it.",
        )
    lessons = await _merged_lessons(sender, project, plan)
    pulled = await work(lambda: Pull(files, root, state.files).carry_out(plan.drift, lessons))
    return Pulled(revision_id=plan.revision_id, files=pulled)


async def _merged_lessons(sender: Sender, project: str, plan: Synced) -> dict[str, Lesson]:
    """The plan has those whose files were edited too. The others are as production has them."""
    edited = (change for change in plan.changes if isinstance(change, LessonChange))
    lessons = {change.lesson_id: change.after for change in edited if change.after}
    drifted = (drift.lesson_id for drift in plan.drift if drift.kind != "removed")
    wanted = [lesson_id for lesson_id in drifted if lesson_id not in lessons]
    for start in range(0, len(wanted), _IDS_A_REQUEST):
        batch = wanted[start : start + _IDS_A_REQUEST]
        found = await get_many(sender, project, batch, at=plan.revision_id)
        lessons |= {lesson.lesson_id: lesson for lesson in found.lessons}
    return lessons
