"""What can go wrong when a sync takes over the files that an export wrote."""

import shlex

from sovara_server.corpus import ids, paths
from sovara_server.corpus.overlay import Snapshot
from sovara_server.corpus.synced_files import File
from sovara_server.sync.sync_plan import SyncPlan
from sovara_wire.changes import Conflict
from sovara_wire.errors import Invalid, MergeConflict
from sovara_wire.lessons import Lesson
from sovara_wire.plurals import counted
from sovara_wire.sync import Sync, Take


def deleted_files(
    production: Snapshot, exported: list[Lesson], claimed: set[str], take: Take | None
) -> list[File]:
    """Stand-ins for the exported files that were deleted before a first sync, if they are to go.

    Deleting such a file may mean "remove this lesson" or "leave it to the server", so the user
    has to take a side.
    """
    unclaimed = {each.lesson_id: each for each in exported if each.lesson_id not in claimed}
    live = production.lessons(unclaimed)
    if not live or take == "server":
        return []
    if take == "files":
        return [File(f"the export of {key}", "", key, unclaimed[key]) for key in live]
    conflicts = [
        Conflict(
            lesson_id=key,
            field="lesson",
            message=f"The file of {ids.quoted(lesson.title)} was deleted after the export.",
            base=lesson,
            production=live[key],
            proposal=None,
        )
        for key, lesson in unclaimed.items()
        if key in live
    ]
    raise MergeConflict(
        f"The files lack {counted(len(conflicts), 'exported lesson')}; nothing was saved. "
        f"{conflicts[0].message}",
        hint="Pass --take files to remove such lessons, or --take server to keep them.",
        conflicts=conflicts,
    )


def refuse_shift(request: Sync, plan: SyncPlan, adopted: set[str]) -> None:
    """An export's paths are relative, so under another --path all its lessons would move."""
    if request.exported_from is None:
        return
    home, root = paths.normalise(request.exported_from), paths.normalise(request.path)
    edits = (edit for key, edit in plan.overlay.lessons.items() if key in adopted)
    if home != root and any(old and new and old.path != new.path for old, new in edits):
        raise _shifted(home, root)


def refuse_shifted_ids(production: Snapshot, plan: SyncPlan, root: str) -> None:
    """Even with no manifest, the files' IDs can show that their lessons all lie elsewhere."""
    files = [file for file in plan.base_changes.values() if file and file.given_id]
    live = production.lessons(file.given_id for file in files if file.given_id)
    homes = set()
    for file in files:
        if lesson := live.get(file.given_id or ""):
            below = file.lesson.path.removeprefix(root)
            is_elsewhere = f"/{lesson.path}".endswith(f"/{below}")
            edit = plan.overlay.lessons.get(file.lesson.lesson_id)
            if not is_elsewhere or not edit or not edit.after or edit.after.path == lesson.path:
                return
            homes.add(lesson.path.removesuffix(below))
    if len(homes) == 1 and root not in homes:
        raise _shifted(homes.pop(), root)


def _shifted(home: str, root: str) -> Invalid:
    return Invalid(
        f"These files were exported from /{home}, so syncing them to /{root} would move or "
        "repeat their lessons.",
        hint=f"Pass --path {shlex.quote(home or '/')}. To move lessons, use "
        "`sovara lessons mv`, and export again.",
    )
