"""Syncing a folder of files: an ordinary proposal, plus the base for the next sync."""

from functools import partial

from msgspec.structs import replace

from sovara_server.access.call import ProjectCall
from sovara_server.background.jobs import SYNC_CHECK, Jobs
from sovara_server.corpus import changes, ids, paths, validation
from sovara_server.corpus.synced_files import File
from sovara_server.indexing.engine import Engine
from sovara_server.language_model.gateway import Gateway
from sovara_server.proposals import lookup, publishing, saving, sync_closing
from sovara_server.proposals.secret_scan import SecretCheck, refuse_secrets
from sovara_server.proposals.trace_references import require_real_steps
from sovara_server.services import serves
from sovara_server.store import history, overlays, proposals, syncs
from sovara_server.store.database import Connection
from sovara_server.store.projects import ProjectRow
from sovara_server.store.proposals import ProposalRow
from sovara_server.store.syncs import Pending, ScopeKey
from sovara_server.sync import branches, checking, uploading
from sovara_server.sync.import_plan import Incoming
from sovara_server.sync.preparing import checked_plan
from sovara_server.sync.renamed_sources import OtherSources, Source
from sovara_server.sync.sync_plan import SyncPlan
from sovara_wire import endpoints, limits
from sovara_wire.errors import ApprovalRequired, Invalid
from sovara_wire.sync import Mode, Scope, Sync, Synced, SyncState
from sovara_wire.tokens import Role

_ROLES: dict[Mode, Role] = {
    "check": "reader",
    "propose": "proposer",
    "stage": "publisher",
    "apply": "publisher",
}


@serves(endpoints.SYNC_STATE)
def sync_state(call: ProjectCall, request: Scope) -> SyncState:
    """Show what a source last published under a folder."""
    key = _key(call, request)
    with call.database.read() as connection:
        version, applied = syncs.head(connection, key)
        proposed = {
            each.branch: each.commit for each in syncs.open_proposals(connection, key)[::-1]
        }
        files = syncs.hashes(connection, key)
        others = sorted({commit.id for commit in syncs.others(connection, key).values() if commit})
    return SyncState(
        version=version,
        path=paths.normalise(request.path),
        files=files,
        applied=applied,
        proposed=proposed.get(None),
        branches={name: commit for name, commit in proposed.items() if name is not None},
        other_commits=others,
    )


@serves(endpoints.SYNC)
def sync(call: ProjectCall, engine: Engine, gateway: Gateway, jobs: Jobs, request: Sync) -> Synced:
    """Merge a folder's files into production. Proposing and applying need their own roles.

    A check needs only a reader, unless its review is to use the language model.
    """
    call.caller.require(_ROLES[request.mode])
    if (request.review and not request.dry_run) or (request.model and not request.review):
        raise Invalid(
            "`model` can be used only with `review`, and `review` only in the mode `check`."
        )
    if request.model:
        # The model's provider may charge.
        call.caller.require("proposer")
    if request.branch is not None:
        validation.check_text("branch", request.branch, limits.REFERENCE)
    key = _key(call, request)
    if not request.files:
        raise Invalid("There are no files to sync.")
    title, check = _title(request), SecretCheck(allowed=request.allow_secret)

    def planned(
        connection: Connection, project: ProjectRow
    ) -> tuple[ProposalRow | None, OtherSources, SyncPlan, Synced]:
        files = sent
        proposal = branches.earlier_proposal(call, connection, project, key, request)
        if proposal is not None:
            files = _with_earlier_ids(connection, proposal, files)
        others = OtherSources(connection, key, request)
        plan = checked_plan(connection, project, key, request, files, others)
        require_real_steps(connection, project, plan.overlay)
        result = Synced(
            proposal_id=None,
            revision_id=project.head_revision_id,
            changes=changes.describe(plan.overlay),
            drift=sorted(plan.drift, key=lambda drift: drift.file),
            files=plan.files,
        )
        return proposal, others, plan, result

    def work(connection: Connection, project: ProjectRow) -> Synced | ApprovalRequired:
        proposal, others, plan, result = planned(connection, project)
        syncs.keep_name(connection, key, request.source, paths.normalise(request.path))
        _close_proposals(call, connection, project, others.replaced)
        pending = Pending(key, request.version, request.commit, plan.base_changes, request.branch)
        if not plan.overlay:
            _record_without_proposal(call, connection, proposal, pending, request.mode)
            if request.mode != "propose":
                sync_closing.close_merged(call, connection, project, key)
            return result
        proposal = proposal or proposals.draft(project, call.caller.user, call.caller.user_id)
        stored = overlays.load(connection, proposal.proposal_id)
        is_changed = stored != plan.overlay
        if is_changed:
            saving.rewrite(call, connection, project, proposal, plan.overlay, check, stored=stored)
        if is_changed or proposal.title != title:
            proposal.title = title
            proposals.record(connection, proposal, "synced", call.caller.user, title)
        syncs.save_pending(connection, proposal.proposal_id, pending)
        result.proposal_id, result.revision_id = proposal.proposal_id, proposal.revision_id
        if request.mode == "apply":
            try:
                result.revision_id = publishing.publish(call, connection, project, proposal)
            except ApprovalRequired as refusal:
                # Raised after the commit, so that the proposal is there to be approved.
                return refusal
            result.applied = True
        return result

    with uploading.incoming(call, engine, request, check) as lessons:
        sent = [_file(request, incoming) for incoming in lessons]
        if not request.dry_run:
            outcome = saving.in_transaction(call, check, work)
            if isinstance(outcome, ApprovalRequired):
                raise outcome
            return outcome
        with call.read() as (connection, project):
            earlier, _, plan, result = planned(connection, project)
            result.protected = checking.protected_folders(connection, project, plan.overlay)
    if request.review and plan.overlay:
        checking.require_small_enough(call.caller, plan.overlay)
        stand_in = proposals.draft(project, call.caller.user, call.caller.user_id)
        if earlier is not None:
            # The review compares with other open proposals, and this one is the plan's own.
            stand_in.proposal_id = earlier.proposal_id
        run = partial(
            checking.behaviour, call, engine, gateway, stand_in, plan.overlay, request.model
        )
        result.job_id = jobs.start(call, SYNC_CHECK, run).job_id
    return result


def _close_proposals(
    call: ProjectCall, connection: Connection, project: ProjectRow, replaced: list[Source]
) -> None:
    """Applied later, a replaced source's proposal would bring its lessons a second time."""
    for source in replaced:
        for waiting in syncs.open_proposals(connection, source.key):
            proposal = lookup.find_proposal(connection, project, waiting.proposal_id)
            if not call.caller.owns(proposal.author_id):
                call.caller.require("publisher")
            reason = "Another source has taken the place of its files"
            sync_closing.close(call, connection, proposal, reason)


def _with_earlier_ids(
    connection: Connection, earlier: ProposalRow, files: list[File]
) -> list[File]:
    """A new lesson keeps the ID that it was first proposed with, so a rerun changes nothing."""
    pending = syncs.pending_of(connection, earlier.proposal_id)
    proposed = pending.changes if pending else {}
    published = history.versions(connection, earlier.project_id, proposed)
    keys = {file.name: key for key, file in proposed.items() if file and key not in published}
    return [
        file._replace(lesson=replace(file.lesson, lesson_id=keys[file.name]))
        if file.name in keys
        else file
        for file in files
    ]


def _record_without_proposal(
    call: ProjectCall,
    connection: Connection,
    earlier: ProposalRow | None,
    pending: Pending,
    mode: Mode,
) -> None:
    """No lesson changes, but a rename, an adoption or a newer commit must still be remembered."""
    if earlier is not None:
        sync_closing.close(call, connection, earlier, "The files no longer differ from production")
    # A mere proposal may come from a branch, which the default branch will never descend from.
    is_newer = False
    if mode != "propose" and pending.commit is not None:
        _, last_commit = syncs.head(connection, pending.key)
        is_newer = pending.commit != last_commit
    if (pending.changes or is_newer) and call.caller.has("publisher"):
        syncs.record(connection, pending)


def _key(call: ProjectCall, scope: Scope) -> ScopeKey:
    source = validation.check_text("source", scope.source, limits.REFERENCE)
    return ScopeKey.of(call.project.project_id, source, paths.normalise(scope.path))


def _title(request: Sync) -> str:
    refuse_secrets(
        {"message": request.message, "source": request.source, "branch": request.branch},
        allowed=request.allow_secret,
    )
    if request.message is not None:
        subject = validation.check_text("message", request.message, limits.COMMENT).strip()
        return subject.partition("\n")[0][: limits.TITLE]
    at = f" at {request.commit.id[:8]}" if request.commit else ""
    # Open proposals must be told apart. What is published is named by its commit alone.
    on = f" on {request.branch[-60:]}" if request.branch and request.mode == "propose" else ""
    return f"Sync {request.source[len(on) - 150 :]}{at}{on}"


def _file(request: Sync, incoming: Incoming) -> File:
    item, lesson = incoming
    name = validation.check_text("A file's name", item.location or "", limits.FILE_PATH)
    if name not in request.files:
        raise Invalid(f"{ids.quoted(name)} is not among the files.")
    if not lesson.path.startswith(paths.normalise(request.path)):
        raise Invalid("Its path is outside the folder being synced.").at(name)
    checksum = validation.check_text("A file's hash", request.files[name], limits.NAME)
    given = item.lesson_id and validation.check_text("id", item.lesson_id, limits.REFERENCE)
    return File(name, checksum, given, lesson)
