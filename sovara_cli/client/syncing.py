"""The client's side of a sync."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from sovara_cli.client.editing import upload_batches
from sovara_cli.client.jobs import result_of
from sovara_cli.client.reviews import Agent, apply_if_passed
from sovara_cli.client.sending import Sender
from sovara_wire import endpoints
from sovara_wire.errors import MergeConflict, NotOpen, StaleRevision, SyncMoved, Usage
from sovara_wire.sync import Behaviour, Mode, Scope, Sync, Synced, SyncState, Take

_ATTEMPTS = 5


async def sync(
    sender: Sender,
    project: str,
    folder: str | Path,
    *,
    path: str = "",
    source: str | None = None,
    mode: Mode = "propose",
    review: bool = False,
    model: bool = False,
    branch: str | None = None,
    take: Take | None = None,
    replaces: Sequence[str] = (),
    separate: bool = False,
    message: str | None = None,
    allow_secret: bool = False,
    allow_diverged: bool = False,
    require_pass: bool = False,
    agent: Agent | None = None,
    notice: Callable[[str], None] = lambda text: None,
) -> Synced:
    """Merge a folder of Markdown lessons into production under `path`.

    With `review`, a check also runs the review and the golden cases on its plan. They use the
    server's language model, whose provider may charge, only with `model`.
    """
    # Reading files, running git and even these imports may block.
    work = sender.transport.work
    await work(lambda: import_module("sovara_cli.formats.folders.synced_folder"))
    from sovara_cli.client.git_branch import branch_of
    from sovara_cli.client.git_order import Checkout
    from sovara_cli.files.repository import source_name
    from sovara_cli.formats.folders.synced_folder import SyncedFolder

    if require_pass and mode != "apply":
        raise Usage(
            "--require-pass needs --apply.",
            hint="To run the golden cases without publishing, pass --check --review.",
        )
    if agent and not require_pass:
        raise Usage("--run needs --require-pass, which needs --apply.")
    if (review and mode != "check") or (model and not review):
        raise Usage("--model needs --review, which needs --check.")
    files = await work(lambda: SyncedFolder(folder, notice))
    checkout = await work(lambda: Checkout(files.place))
    default_source = await work(lambda: source_name(files.place))
    branch = branch or await work(lambda: branch_of(files.place))
    scope = Scope(source=default_source if source is None else source, path=path)

    def request_for(state: SyncState) -> Sync | None:
        """None if a later commit has been synced already."""
        # An older server would refuse a request that names a branch.
        named, proposed = None, state.proposed
        if state.branches is not None and branch is not None:
            named, proposed = branch, state.branches.get(branch)
        if checkout.precedes(state.applied) or (mode == "propose" and checkout.precedes(proposed)):
            return None
        if mode != "check" and not allow_diverged:
            checkout.require_follows(state.applied, has_its_files=state.files == files.hashes)
        checkout.require_whole(state.files.keys() - files.hashes.keys())
        lessons = files.changed(state.files, path)
        export = files.export if lessons else None
        deleted = checkout.deleted_since(state.other_commits) if lessons else {}
        return Sync(
            source=scope.source,
            path=path,
            version=state.version,
            files=files.hashes,
            lessons=lessons,
            mode="stage" if require_pass else mode,
            take=take,
            commit=checkout.commit,
            branch=named,
            review=review,
            model=model,
            exported_at=export.revision_id if export else None,
            exported_from=export.path + export.subfolder if export else None,
            folder=default_source,
            deleted=deleted,
            replaces=list(replaces),
            separate=separate,
            message=message,
            allow_secret=allow_secret,
        )

    async def attempt() -> Synced:
        state = await sender.send(endpoints.SYNC_STATE, scope, project=project)
        request = await work(lambda: request_for(state))
        if request is None:
            return Synced(proposal_id=None, revision_id=None, superseded=True)
        # A check saves nothing, so it goes in one request.
        if mode != "check":
            request.upload_id, request.lessons = await upload_batches(
                sender, project, request.lessons, lambda _: None, allow_secret
            )
        result = await sender.send(endpoints.SYNC, request, project=project)
        if result.job_id is not None:
            job = await sender.send(endpoints.SHOW_JOB, project=project, job=result.job_id)
            result.behaviour = await result_of(sender, project, job, Behaviour)
        return await _publish_if_passed(sender, project, result, agent) if require_pass else result

    # The state is ours, not a guard of the user's, so it is right to read it again.
    for _ in range(_ATTEMPTS - 1):
        with suppress(SyncMoved):
            return await attempt()
    return await attempt()


async def _publish_if_passed(
    sender: Sender, project: str, staged: Synced, agent: Agent | None
) -> Synced:
    if staged.proposal_id is not None:
        try:
            applied = await apply_if_passed(
                sender,
                project,
                staged.proposal_id,
                agent=agent,
                expected_revision=staged.revision_id,
            )
        except (MergeConflict, NotOpen, StaleRevision) as error:
            raise SyncMoved(
                "Another sync or publication changed the proposal or production while this sync "
                "was being tested.",
                hint="Sync again.",
            ) from error
        staged.revision_id, staged.applied = applied.revision_id, True
    return staged
