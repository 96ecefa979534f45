"""The Python API that the CLI itself uses."""

from __future__ import annotations

import sys
from collections.abc import Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, overload

from sovara_cli.client.destination import Destination
from sovara_cli.client.methods import HasMethods, TransportT, method
from sovara_cli.client.sending import DEFAULT_TIMEOUT_SECONDS, Sender, checked_timeout
from sovara_cli.client.transport import BlockingTransport
from sovara_wire.deferred import DeferredModule
from sovara_wire.endpoints import Endpoint, ReplyT, RequestT
from sovara_wire.home import Home
from sovara_wire.ids import new_id

if TYPE_CHECKING:
    from sovara_cli.client import (
        editing,
        learning,
        pulling,
        reading,
        reviews,
        spans,
        syncing,
        tightening,
        trace_cases,
        tracing,
        upkeep,
    )
    from sovara_cli.client import erasure as on_erasure
    from sovara_cli.client import projects as on_projects
    from sovara_cli.client import proposals as on_proposals
    from sovara_cli.client import webhooks as on_webhooks
    from sovara_cli.client.outbox import Outbox
    from sovara_cli.client.recorder import Recorder
else:
    editing = DeferredModule("sovara_cli.client.editing")
    learning = DeferredModule("sovara_cli.client.learning")
    on_erasure = DeferredModule("sovara_cli.client.erasure")
    on_projects = DeferredModule("sovara_cli.client.projects")
    on_proposals = DeferredModule("sovara_cli.client.proposals")
    on_webhooks = DeferredModule("sovara_cli.client.webhooks")
    pulling = DeferredModule("sovara_cli.client.pulling")
    reading = DeferredModule("sovara_cli.client.reading")
    reviews = DeferredModule("sovara_cli.client.reviews")
    spans = DeferredModule("sovara_cli.client.spans")
    syncing = DeferredModule("sovara_cli.client.syncing")
    tightening = DeferredModule("sovara_cli.client.tightening")
    trace_cases = DeferredModule("sovara_cli.client.trace_cases")
    tracing = DeferredModule("sovara_cli.client.tracing")
    upkeep = DeferredModule("sovara_cli.client.upkeep")


async def _wait_for_traces(sender: Sender) -> None:
    """Until the outbox has been imported, no client in this process has recorded anything."""
    if "sovara_cli.client.outbox" in sys.modules:
        from sovara_cli.client.outbox import wait_for_traces

        await wait_for_traces(sender)


class BaseClient(HasMethods[TransportT]):
    """All of a client but its transport."""

    _transport_kind: type[TransportT]
    _subject: Sender
    _made_outbox: Outbox

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        home: str | Path | None = None,
        timeout: float | None = None,
        allow_http: bool = False,
        retry: bool = True,
    ) -> None:
        """With no `url`, finds its server as the CLI does, and starts the local one if need be.

        The url "local" means the local server, whatever is configured.
        `timeout` is in seconds. Without it, `retrieve` has 5 in all, and other requests 300.
        `allow_http` lets the token go to `url` over plain HTTP, though it is not loopback.
        Without `retry`, a request whose reply is lost fails at once.
        """
        destination = Destination(url, token, Home(home), allow_http)
        seconds = checked_timeout(timeout) or DEFAULT_TIMEOUT_SECONDS
        self._transport = self._transport_kind(destination.url, seconds)
        self._subject = Sender(self._transport, destination, timeout, retry, _wait_for_traces)
        if isinstance(self._transport, BlockingTransport):
            # It may block, so it reports at once a setting or a token that can't be used.
            self._transport.open()
            background: BlockingTransport = self._transport
        else:
            # Traces are sent by threads, so that they outlive the event loop.
            background = BlockingTransport(destination.url, seconds)
        self._background = background, Sender(background, destination, timeout, retry)

    @property
    def _outbox(self) -> Outbox:
        """Made for the first trace, since most programs and commands record none."""
        if "_made_outbox" not in vars(self):
            from sovara_cli.client.outbox import Outbox

            # If two threads get here together, both use the first one's.
            vars(self).setdefault("_made_outbox", Outbox(*self._background))
        return self._made_outbox

    async def _close_outbox(self, timeout: float | None) -> None:
        if "_made_outbox" in vars(self):
            await self._made_outbox.close(self._transport, timeout)

    @overload
    def call(  # type: ignore[overload-overlap]
        self: BaseClient[BlockingTransport],
        endpoint: Endpoint[RequestT, ReplyT],
        request: RequestT | None = None,
        /,
        **names: str,
    ) -> ReplyT: ...
    @overload
    def call(
        self, endpoint: Endpoint[RequestT, ReplyT], request: RequestT | None = None, /, **names: str
    ) -> Coroutine[Any, Any, ReplyT]: ...
    def call(self, endpoint: Endpoint[Any, Any], request: Any = None, /, **names: str) -> Any:
        """Send one request to any of `sovara_wire.endpoints`. `names` fill in its path."""
        return self._transport.run(self._subject.send(endpoint, request, **names))

    def trace(self, project: str, trace_id: str | None = None) -> Recorder[TransportT]:
        """Record a run in a `with` block. An exception becomes its last step, and is raised."""
        from sovara_cli.client.recorder import Recorder, Run

        # A conversation's ID is often a number or a UUID.
        name = new_id() if trace_id in (None, "") else str(trace_id)
        run = Run(self._subject, self._outbox, project, name)
        return Recorder(run, self._transport)

    # Projects and tokens
    projects = method(on_projects.projects)
    create_project = method(on_projects.create_project)
    rename_project = method(on_projects.rename_project)
    extend_project = method(on_projects.extend_project)
    archive_project = method(on_projects.archive_project)
    protect = method(on_projects.protect)
    policy = method(on_projects.policy)
    policy_log = method(on_projects.policy_log)
    erase = method(on_erasure.erase)
    erasures = method(on_erasure.erasures)
    settings = method(on_projects.settings)
    status = method(on_projects.status)
    create_token = method(on_projects.create_token)
    derive_token = method(on_projects.derive_token)
    tokens = method(on_projects.tokens)
    revoke_token = method(on_projects.revoke_token)
    sign_in_link = method(on_projects.sign_in_link)
    fetch_model = method(on_projects.fetch_model)

    # Webhooks
    add_webhook = method(on_webhooks.add_webhook)
    webhooks = method(on_webhooks.webhooks)
    remove_webhook = method(on_webhooks.remove_webhook)

    # Reading
    ls = method(reading.ls)
    get = method(reading.get)
    get_many = method(reading.get_many)
    history = method(reading.history)
    retrieve = method(reading.retrieve)
    deliveries = method(reading.deliveries)

    # Editing
    create = method(editing.create)
    update = method(editing.update)
    split = method(tightening.split)
    mkdir = method(editing.mkdir)
    move = method(editing.move)
    copy = method(editing.copy)
    remove = method(editing.remove)
    revert = method(editing.revert)
    import_lessons = method(editing.import_lessons)
    sync = method(syncing.sync)
    pull = method(pulling.pull)

    # Proposals
    proposals = method(on_proposals.proposals)
    create_proposal = method(on_proposals.create_proposal)
    proposal = method(on_proposals.proposal)
    diff = method(on_proposals.diff)
    preview = method(on_proposals.preview)
    conflicts = method(on_proposals.conflicts)
    resolve = method(on_proposals.resolve)
    approve = method(on_proposals.approve)
    run_trial = method(on_proposals.run_trial)
    trial_result = method(on_proposals.trial_result)
    stop_trial = method(on_proposals.stop_trial)
    apply = method(on_proposals.apply)
    comment = method(on_proposals.comment)
    timeline = method(on_proposals.timeline)
    drop_changes = method(on_proposals.drop_changes)
    rename_proposal = method(on_proposals.rename_proposal)
    close_proposal = method(on_proposals.close_proposal)
    reopen_proposal = method(on_proposals.reopen_proposal)

    # Reviews, tests and cases
    review = method(reviews.review)
    test = method(reviews.test)
    apply_if_passed = method(reviews.apply_if_passed)
    cases = method(reviews.cases)
    add_cases = method(reviews.add_cases)
    case_from_trace = method(trace_cases.case_from_trace)
    remove_cases = method(reviews.remove_cases)

    # Upkeep
    stats = method(upkeep.stats)
    stop_question = method(upkeep.stop_question)
    lesson_runs = method(upkeep.lesson_runs)
    validate = method(upkeep.validate)
    prune = method(upkeep.prune)
    merge = method(upkeep.merge)

    # Traces
    record_trace = method(tracing.record_trace)
    record_spans = method(spans.record_spans)
    traces = method(tracing.traces)
    probe = method(tracing.probe)
    annotate = method(tracing.annotate)
    remove_trace = method(tracing.remove_trace)
    teach = method(tracing.teach)

    # Learning
    capture_brief = method(learning.capture_brief)
    capture = method(learning.capture)
    candidates = method(learning.candidates)
    decide = method(learning.decide)
    placing_brief = method(learning.placing_brief)
    place_candidates = method(learning.place_candidates)
    propose_candidates = method(learning.propose_candidates)
    learning_mode = method(learning.learning_mode)
    flagged = method(learning.flagged)
    reflect = method(learning.reflect)
    gaps = method(learning.gaps)
    draft_gap = method(learning.draft_gap)


class Client(BaseClient[BlockingTransport]):
    """A connection to a sovara server. Threads may share one.

    `project` is a name, an ID or an ID's prefix. Every failure is a `SovaraError`.
    """

    _transport_kind = BlockingTransport

    @property
    def is_local(self) -> bool:
        return self._subject.remote is None

    def close(self, timeout: float | None = None) -> None:
        """Send the traces that still wait, as a trace's `flush` does, and log any that are lost."""
        self._transport.run(self._close_outbox(timeout))
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
