"""The one way that an edit gets into a proposal."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from msgspec.structs import replace

from sovara_server.access.call import ProjectCall
from sovara_server.corpus import ids
from sovara_server.corpus.overlay import LessonEdit, Overlay
from sovara_server.proposals import guards, lookup
from sovara_server.proposals.learned_caps import require_within_caps
from sovara_server.proposals.secret_scan import ScanFirst, SecretCheck
from sovara_server.proposals.trace_references import require_real_steps
from sovara_server.store import overlays, proposals, syncs
from sovara_server.store.database import Connection
from sovara_server.store.projects import ProjectRow
from sovara_server.store.proposals import ProposalRow
from sovara_server.store.snapshot import StoredSnapshot
from sovara_wire import limits
from sovara_wire.edits import Edit, Saved
from sovara_wire.errors import Invalid, NotFound, SovaraError
from sovara_wire.lessons import Lesson

T = TypeVar("T")


@dataclass
class Draft:
    """An edit that is not saved yet. `reply` adds to the fields of the answer."""

    overlay: Overlay
    summary: str
    reply: dict[str, Any] = field(default_factory=dict)
    then: Callable[[str | None], None] | None = None
    """Runs in the same transaction, with the ID of the proposal if there is one."""
    reuses_provenance: bool = False
    """Its provenance all comes from stored lessons, and their traces may have changed since."""


Producer = Callable[[StoredSnapshot], Draft]


def save(
    call: ProjectCall,
    request: Edit,
    produce: Producer,
    *,
    unless_empty: bool = False,
    dry_run: bool = False,
    on_saved: Callable[[list[Lesson]], None] | None = None,
    secrets: SecretCheck | None = None,
) -> Saved:
    """Run `produce` on what the proposal sees, check the result and save it, in one transaction.

    `produce` may run more than once. `secrets` is for a caller that has scanned some text already.
    """
    check = secrets or SecretCheck(allowed=request.allow_secret)

    def work(connection: Connection, project: ProjectRow) -> tuple[Draft, Saved]:
        proposal = None
        if request.proposal is None:
            corpus = project.snapshot(connection)
            draft = _on_production(connection, project, request.expected_revision, produce)
        else:
            proposal = _editable(call, connection, project, request.proposal, request)
            corpus = proposal.snapshot(connection)
            draft = produce(corpus)
        check.require_clean(draft.overlay, Overlay())
        require_within_caps(corpus, draft.overlay, project.settings)
        if not draft.reuses_provenance:
            require_real_steps(connection, project, draft.overlay)
        if not dry_run and (draft.overlay or not unless_empty):
            proposal = _store(call, connection, project, proposal, draft)
        if draft.then is not None and not dry_run:
            draft.then(proposal.proposal_id if proposal else None)
        return draft, Saved(
            proposal_id=proposal.proposal_id if proposal else None,
            revision_id=proposal.revision_id if proposal else project.head_revision_id,
            summary=draft.summary,
            **draft.reply,
        )

    draft, saved = in_transaction(call, check, work, dry_run=dry_run)
    if on_saved is not None:
        on_saved(draft.overlay.results())
    return saved


def in_transaction(
    call: ProjectCall,
    check: SecretCheck,
    work: Callable[[Connection, ProjectRow], T],
    *,
    dry_run: bool = False,
) -> T:
    """Run `work`. If it has much text to scan, that is done with no lock held, and it runs anew."""
    while True:
        try:
            with call.read() if dry_run else call.write() as (connection, project):
                return work(connection, project)
        except ScanFirst as pending:
            check.scan(pending.texts)


def rewrite(
    call: ProjectCall,
    connection: Connection,
    project: ProjectRow,
    proposal: ProposalRow,
    changes: Overlay,
    check: SecretCheck,
    *,
    stored: Overlay,
) -> None:
    """Replace a proposal's `stored` changes with ones on production's head, `in_transaction`."""
    check.require_clean(changes, stored)
    require_within_caps(project.snapshot(connection), changes, project.settings)
    proposal.base_seq = project.head_seq
    _replace_changes(call, connection, proposal, changes)


def keep_only(
    call: ProjectCall, connection: Connection, proposal: ProposalRow, part: Overlay
) -> None:
    """Replace a proposal's changes with some of them, on the same base. No text is new."""
    _replace_changes(call, connection, proposal, part)


def _replace_changes(
    call: ProjectCall, connection: Connection, proposal: ProposalRow, changes: Overlay
) -> None:
    overlays.clear(connection, proposal.proposal_id)
    overlays.insert(connection, proposal.proposal_id, changes)
    proposal.revise(call.caller.user_id)


def _editable(
    call: ProjectCall, connection: Connection, project: ProjectRow, typed: str, request: Edit
) -> ProposalRow:
    proposal = lookup.find_proposal(connection, project, typed)
    guards.require_own(call.caller, proposal)
    guards.check_proposal(connection, project, proposal, request.expected_revision)
    guards.require_open(proposal)
    if syncs.is_sync(connection, proposal.proposal_id):
        raise Invalid(
            "The proposal belongs to a sync, which would overwrite this edit.",
            hint="Edit the files and sync again, or leave out --proposal.",
        )
    return proposal


def _store(
    call: ProjectCall,
    connection: Connection,
    project: ProjectRow,
    proposal: ProposalRow | None,
    draft: Draft,
) -> ProposalRow:
    if proposal is None:
        proposal = proposals.draft(project, call.caller.user, call.caller.user_id)
        overlays.insert(connection, proposal.proposal_id, draft.overlay.effective())
    else:
        proposal.revise(call.caller.user_id)
        _extend(connection, project, proposal, draft.overlay.effective())
    proposal.title = proposal.title or draft.summary[: limits.TITLE]
    proposals.record(connection, proposal, "edited", call.caller.user, draft.summary)
    return proposal


def _extend(
    connection: Connection, project: ProjectRow, proposal: ProposalRow, edit: Overlay
) -> None:
    earlier = overlays.touched(connection, proposal.proposal_id, edit.lessons)
    overlays.extend(connection, proposal.proposal_id, edit)
    # An entry that ends as it began is dropped, and the base shows through. A clashing
    # revert's didn't begin as the base, so what the edit asked for must be said again.
    undone = {key: old for key, (old, _) in earlier.items() if old == edit.lessons[key].after}
    base = project.snapshot(connection, proposal.base_seq).lessons(undone)
    again = Overlay({key: LessonEdit(base.get(key), wanted) for key, wanted in undone.items()})
    overlays.insert(connection, proposal.proposal_id, again.effective())


def _on_production(
    connection: Connection, project: ProjectRow, expected: str | None, produce: Producer
) -> Draft:
    now = project.snapshot(connection)
    if expected is None or expected == project.head_revision_id:
        return produce(now)
    read = lookup.revision_or_none(connection, project, expected)
    if read is None:
        raise guards.stale_read(project, f"Production has no revision {ids.quoted(expected)}")
    then = project.snapshot(connection, read.seq)
    stale = guards.stale_read(
        project, f"What this edit touches has changed since revision {read.revision_id}"
    )
    # Tried on both revisions: the first finds what has gone, the second what has arrived.
    try:
        as_read = produce(then).overlay
    except SovaraError:
        as_read = None
    if as_read and guards.moved_since(as_read, then, now):
        raise stale
    try:
        draft = produce(now)
    except NotFound as error:
        if as_read is None:
            raise
        raise stale from error
    if guards.moved_since(draft.overlay, then, now) or _written(draft.overlay) != _written(as_read):
        raise stale
    return draft


def _written(edit: Overlay | None) -> Counter[Lesson]:
    """Without IDs, which are new each time. Only this shows that a copy's original changed."""
    return Counter(replace(lesson, lesson_id="") for lesson in (edit or Overlay()).results())
