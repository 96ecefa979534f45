"""Reading what a sync's plan needs from the store, and refusing a plan that can't be saved."""

from functools import partial

from rapidfuzz.distance import Prefix

from sovara_server.corpus import ids, paths, validation
from sovara_server.corpus.synced_files import File
from sovara_server.proposals import lookup
from sovara_server.store import history, syncs
from sovara_server.store.database import Connection
from sovara_server.store.projects import ProjectRow
from sovara_server.store.syncs import ScopeKey
from sovara_server.sync import exported_files
from sovara_server.sync.renamed_sources import OtherSources
from sovara_server.sync.sync_plan import SyncPlan, differences, plan_sync
from sovara_wire import codec
from sovara_wire.changes import Conflict, Side
from sovara_wire.errors import Invalid, MergeConflict, SyncMoved
from sovara_wire.lessons import Lesson
from sovara_wire.plurals import counted
from sovara_wire.sync import Sync, Take

_SIDES: dict[Take | None, Side] = {"files": "proposal", "server": "production"}
# The characters of a clashing value that an error shows, and those of them before the clash.
_QUOTED, _LEAD_IN = 200, 60


def checked_plan(
    connection: Connection,
    project: ProjectRow,
    key: ScopeKey,
    request: Sync,
    incoming: list[File],
    others: OtherSources,
) -> SyncPlan:
    base, sent = syncs.files(connection, key), {file.name for file in incoming}
    kept = {file.name for file in base if request.files.get(file.name) == file.hash} - sent
    if syncs.head(connection, key)[0] != request.version or request.files.keys() - kept - sent:
        raise SyncMoved(
            "Another sync of these files was published while this one ran.", hint="Sync again."
        )
    if len(sent) != len(incoming):
        raise Invalid("A file was sent twice.")
    root = paths.normalise(request.path)
    exported = request.exported_at and lookup.revision_or_none(
        connection, project, request.exported_at
    )
    given = {file.given_id for file in incoming if file.given_id and ids.is_whole(file.given_id)}
    as_exported = project.snapshot(connection, exported.seq).lessons(given) if exported else {}
    past = history.versions(connection, project.project_id, given)
    production = project.snapshot(connection)
    inherited = [file for source in others.replaced for file in source.published]
    replaced = inherited + [file for file in base if file.name not in kept]
    planned = partial(
        plan_sync,
        production,
        root,
        untouched=[file for file in base if file.name in kept],
        incoming=incoming,
        original=partial(_original, as_exported, past, root),
        restorable=_restorable(connection, project.project_id, incoming, past),
        take=_SIDES.get(request.take),
    )
    plan = planned(replaced=replaced)
    known = {file.lesson.lesson_id for file in base + inherited}
    exported_files.refuse_shift(request, plan, adopted=as_exported.keys() - known)
    others.refuse_second_version(production, plan, is_first=not base)
    if not known:
        home = request.exported_from
        if exported and home is not None and paths.normalise(home) == root:
            written = project.snapshot(connection, exported.seq).lessons_under(root)
            claimed = plan.base_changes.keys() | others.lesson_ids()
            if deleted := exported_files.deleted_files(production, written, claimed, request.take):
                plan = planned(replaced=deleted)
        elif not request.separate:
            exported_files.refuse_shifted_ids(production, plan, root)
    if plan.conflicts:
        raise MergeConflict(
            f"The files and the server clash in {counted(len(plan.conflicts), 'place')}; nothing "
            f"was saved.{''.join(map(_clash, plan.conflicts[:10]))}",
            hint="Make the files agree, or pass --take files or --take server. To start from "
            "the server's text, undo the edit in the file and run the sync with --pull.",
            conflicts=plan.conflicts,
        )
    return plan


def _restorable(
    connection: Connection, project_id: str, incoming: list[File], past: dict[str, list[Lesson]]
) -> dict[str, str]:
    """The removed lesson that each file brings back: the one that it names, or else repeats."""
    named = syncs.removed_by_a_sync(connection, project_id, past)
    found = {file.name: key for file in incoming if (key := file.given_id or "") in named}
    unnamed = (file for file in incoming if file.given_id not in past)
    marks = {file.name: validation.text_mark(file.lesson) for file in unnamed}
    repeated = syncs.removed_with_text(connection, project_id, set(marks.values()))
    return found | {name: repeated[mark] for name, mark in marks.items() if mark in repeated}


def _original(
    as_exported: dict[str, Lesson], past: dict[str, list[Lesson]], root: str, file: File
) -> Lesson | None:
    """The version that the file's export names; else the closest.

    Among equally close ones it is the oldest, so that a doubt shows as a clash and is never
    settled by overwriting the server.
    """
    versions = past.get(file.given_id or "")
    if not versions:
        return None
    closest = min(versions, key=partial(differences, file))
    base = as_exported.get(closest.lesson_id, closest)
    return base if base.path.startswith(root) else None


def _clash(conflict: Conflict) -> str:
    ours, theirs = conflict.proposal, conflict.production
    if isinstance(ours, str) and isinstance(theirs, str) and max(len(ours), len(theirs)) > _QUOTED:
        # Both would be cut before the clash. The two outcomes differ only where they clash.
        ours, theirs = conflict.outcome("proposal"), conflict.outcome("production")
        start = Prefix.similarity(ours, theirs) - _LEAD_IN
        if start > 0:
            ours, theirs = f"…{ours[start:]}", f"…{theirs[start:]}"
    return (
        f"\n{conflict.file}: {conflict.field} is {_quoted(ours)} in the file, "
        f"and {_quoted(theirs)} on the server."
    )


def _quoted(value: object) -> str:
    if isinstance(value, Lesson):
        value = value.content
    if value is None:
        return "nothing (removed)"
    return ids.quoted(value if isinstance(value, str) else codec.encode(value).decode(), _QUOTED)
