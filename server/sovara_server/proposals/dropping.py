"""Accepting part of a proposal, by taking some of its changes out."""

from bisect import bisect_left
from collections.abc import Collection

from sovara_server.access.call import ProjectCall
from sovara_server.corpus import dropping, edits, ids
from sovara_server.corpus.overlay import LessonEdit, Overlay
from sovara_server.corpus.splitting import split_from
from sovara_server.layers.stack import Stack
from sovara_server.proposals import automatic_titles, guards, saving
from sovara_server.services import serves
from sovara_server.store import candidates, drops, overlays, proposals, syncs
from sovara_server.store.database import Connection
from sovara_server.store.projects import ProjectRow
from sovara_server.store.proposals import ProposalRow
from sovara_server.store.sql import timestamp
from sovara_wire import endpoints
from sovara_wire.edits import Saved
from sovara_wire.errors import Invalid, NotFound
from sovara_wire.lessons import Lesson
from sovara_wire.plurals import counted
from sovara_wire.proposals import DropChanges
from sovara_wire.short_text import first_few

_MOST_NAMED = 5


@serves(endpoints.DROP_CHANGES)
def drop_changes(call: ProjectCall, proposal: str, request: DropChanges) -> Saved:
    """Take some lessons' changes out of a proposal. Production keeps those lessons as they are."""
    with guards.changing(call, proposal, request.expected_revision) as (connection, project, found):
        guards.require_open(found)
        if syncs.is_sync(connection, found.proposal_id):
            raise Invalid(
                "The proposal belongs to a sync, which publishes its files whole.",
                hint="Undo the change in its file, and sync again.",
            )
        overlay = overlays.load(connection, found.proposal_id)
        dropped = _named(overlay, request.lesson_ids, found)
        origins = drops.origins(connection, found.proposal_id)
        ties = dropping.Ties(
            overlay, origins.merged_into, _switched_off(connection, project, overlay)
        )
        _refuse_halves(found, overlay, dropped, ties.going_with(dropped))
        rest = dropping.without(overlay, dropped)
        _refuse_halves(
            found, overlay, dropped, _new_twins(connection, project, found, rest, dropped)
        )

        saving.keep_only(call, connection, found, rest)
        summary = _summary(list(dropped.values()))
        proposals.record(connection, found, "dropped", call.caller.user, summary)
        automatic_titles.update(connection, found, rest, call.caller.user)
        _remember_imports(connection, found, origins, dropped)
        _dismiss_candidates(call, connection, found, dropped)
    return Saved(
        proposal_id=found.proposal_id,
        revision_id=found.revision_id,
        summary=summary,
        lesson_ids=list(dropped),
    )


def _named(overlay: Overlay, typed: list[str], proposal: ProposalRow) -> dict[str, LessonEdit]:
    if not typed:
        raise Invalid("No lesson ID was given.")
    named, keys = {}, sorted(overlay.lessons)
    for prefix in typed:
        first = bisect_left(keys, ids.parse_prefix(prefix, "lesson") or "")
        near = {key: overlay.lessons[key] for key in keys[first : first + _MOST_NAMED]}
        edit = ids.find_by_prefix(near, prefix, "lesson")
        if edit is None:
            raise NotFound(
                f"The proposal changes no lesson {ids.quoted(prefix)}; nothing was dropped.",
                hint=f"`sovara lessons proposals diff {proposal.proposal_id}` shows each ID.",
            )
        named[edit.lesson.lesson_id] = edit
    return named


def _switched_off(
    connection: Connection, project: ProjectRow, overlay: Overlay
) -> dict[str, Lesson]:
    stack, found = Stack.read(connection, project), {}
    for key, (before, after) in overlay.lessons.items():
        if before is None and after and after.switches_off:
            for inherited in stack.offered(connection, after.switches_off):
                found[key] = inherited
    return found


def _new_twins(
    connection: Connection,
    project: ProjectRow,
    proposal: ProposalRow,
    rest: Overlay,
    dropped: Collection[str],
) -> dict[str, str]:
    """The changes that take the place of a lesson which would now stay."""
    pairs = edits.duplicates(project.snapshot(connection, proposal.base_seq), rest)
    return {new.lesson_id: "would repeat it" for new, twin in pairs if twin.lesson_id in dropped}


def _refuse_halves(
    proposal: ProposalRow, overlay: Overlay, dropped: Collection[str], others: dict[str, str]
) -> None:
    if not others:
        return
    reasons = [
        f"{ids.quoted(overlay.lessons[key].lesson.title)} {reason}"
        for key, reason in others.items()
    ]
    together = [*dropped, *others]
    raise Invalid(
        "Nothing was dropped, since that is only part of one change: "
        f"{first_few(reasons, _MOST_NAMED, '; ')}.",
        hint=f"Drop them together, with --lesson {','.join(map(ids.short, together))}. To "
        "remove that text, use `sovara lessons rm` or `update` with --proposal "
        f"{ids.short(proposal.proposal_id)}.",
        lesson_ids=together,
    )


def _summary(dropped: list[LessonEdit]) -> str:
    titles = [ids.quoted(edit.lesson.title) for edit in dropped]
    return f"Drop {counted(len(dropped), 'change')}: {first_few(titles, _MOST_NAMED)}"


def _remember_imports(
    connection: Connection,
    proposal: ProposalRow,
    origins: drops.Origins,
    dropped: dict[str, LessonEdit],
) -> None:
    """The origins are forgotten, since a later change to one of these lessons is another change."""
    marks = [origins.imported.pop(key) for key in dropped if key in origins.imported]
    # A lesson may have been imported and then split, all within this proposal.
    pieces = (edit.lesson for edit in dropped.values() if edit.before is None)
    parents = {parent for piece in pieces for parent in split_from(piece)}
    marks += [origins.imported[key] for key in parents if key in origins.imported]
    drops.remember(connection, proposal.project_id, proposal.proposal_id, marks)
    for key in dropped:
        origins.merged_into.pop(key, None)
    drops.save_origins(connection, proposal.proposal_id, origins)


def _dismiss_candidates(
    call: ProjectCall, connection: Connection, proposal: ProposalRow, dropped: Collection[str]
) -> None:
    """Or they would count as applied along with the rest of the proposal."""
    for row in candidates.every(connection, proposal.project_id):
        # A quoted sentence is in production, whatever becomes of an edit of its lesson.
        if row.plan is not None and row.plan.action == "covered":
            continue
        if row.proposal_id == proposal.proposal_id and row.lesson_id in dropped:
            row.state, row.proposal_id, row.lesson_id = "dismissed", None, None
            row.reason = f"It was dropped from proposal {ids.short(proposal.proposal_id)}."
            row.decided_by, row.decided_at = call.caller.user, timestamp()
            candidates.save(connection, proposal.project_id, row)
