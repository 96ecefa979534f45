"""Following one project: when to ask its team server, and what a request waits for."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from sovara_server.background.failures import for_caller
from sovara_server.deliveries import forwarding
from sovara_server.deliveries.personal import PersonalProject
from sovara_server.following import explaining
from sovara_server.following.copy import Copy
from sovara_server.following.keeper import Keeper
from sovara_server.following.link import Link
from sovara_server.following.upstreams import Upstreams
from sovara_server.indexing.embedding_model import Model
from sovara_wire import __version__, endpoints, errors
from sovara_wire.errors import SovaraError, StorageFull, Unreachable
from sovara_wire.following import Upstream
from sovara_wire.lessons import LessonAtRevision
from sovara_wire.retrieval import Answer, Retrieve
from sovara_wire.upkeep import StopQuestion

_REFUSALS = (errors.NotSignedIn, errors.NotAllowed, errors.NotFound, errors.ProjectArchived)
_MOST_BATCHES_A_POLL = 10
_OUTAGE_SLOWDOWN = 5
_QUESTION_SECONDS = 1


class Pace(NamedTuple):
    poll_seconds: float = 3
    idle_seconds: float = 600
    """Polling stops this long after the last request."""
    check_seconds: float = 0.7
    """How long a request waits for a poll, when the copy has not been checked lately."""
    load_seconds: float = 20
    """How long it waits when there is no copy to answer from yet."""
    clock: Callable[[], float] = time.time
    """The time of day, since a monotonic clock stands still while a laptop sleeps."""


class Follower:
    """A thread polls while the copy is in use. Retrievals never reach the network themselves."""

    def __init__(self, url: str, selector: str, keeper: Keeper, model: Model, pace: Pace) -> None:
        self.url, self.selector, self.keeper = url, selector, keeper
        self._model, self._pace = model, pace
        self.used_at = -math.inf
        self.error: SovaraError | None = None
        """Why the last poll failed."""
        self.forwarding_error: SovaraError | None = None
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None
        self._link: Link | None = None
        self._upstreams = Upstreams()
        self._polls_wanted = self._polls_begun = self._polls_ended = 0
        self._polled_at = -math.inf
        self._check_ends_at = 0.0
        self._is_suspect = self._is_opening = self._is_closing = False

    @property
    def is_open(self) -> bool:
        return not self._is_closing and (self._thread is not None or self.keeper.copy is not None)

    def retrieve(
        self,
        upstream: Upstream,
        request: Retrieve,
        request_id: str | None,
        personal: PersonalProject | None,
    ) -> Answer:
        arrived_at = time.monotonic()
        # Half of the caller's time is kept for the answer itself.
        patience = request.call.wait_ms / 2_000 if request.call else math.inf
        copy = self._ready_copy(upstream, min(patience, self._pace.load_seconds))
        try:
            answer = copy.retrieve(_after_waiting(request, arrived_at), request_id, personal)
        except Unreachable as error:
            self._is_suspect = not isinstance(error, StorageFull)
            raise
        if record := self.keeper.record:
            now, has_failed = self._pace.clock(), self.error is not None
            explaining.say_if_out_of_touch(answer, record, now, poll_failed=has_failed)
        return answer

    def lesson(self, upstream: Upstream, typed_id: str) -> LessonAtRevision:
        return self._ready_copy(upstream, self._pace.load_seconds).lesson(typed_id)

    def stop_question(self, upstream: Upstream) -> StopQuestion:
        """Only the team server knows the user's role. While it is away, nobody can propose."""
        copy = self._ready_copy(upstream, self._pace.check_seconds)
        if copy.project.settings.ask_at_stop and self.error is None:
            link = Link(upstream, self.selector, timeout=_QUESTION_SECONDS)
            with closing(link), suppress(SovaraError):
                return link.send(endpoints.STOP_QUESTION, endpoints.NoRequest())
        return StopQuestion(ask=False)

    @property
    def holds_nothing(self) -> bool:
        return self._thread is None and self.keeper.record is None

    def begin_closing(self) -> None:
        """Forward what is queued, and let go of the thread and the index. A request undoes it."""
        with self._changed:
            if self.is_open:
                self._is_closing = True
                self._wake()

    def await_closed(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._thread is None, seconds)

    def forget(self) -> None:
        """Delete the copy and forget the tokens, so that no poll under way brings it back."""
        with self.keeper.lock:
            with self._changed:
                self._upstreams = Upstreams()
                self.error = self.forwarding_error = None
            self.keeper.forget()

    def _ready_copy(self, upstream: Upstream, patience: float) -> Copy:
        gives_up_at = time.monotonic() + patience
        with self._changed:
            self._note_request(upstream)
            wanted = self._polls_wanted
            while self._polls_ended < wanted:
                until = gives_up_at
                if not self._is_opening and (self.error or self._usable_copy()):
                    until = min(until, self._check_ends_at)
                if until <= time.monotonic():
                    break
                self._changed.wait(until - time.monotonic())
            if refusal := self._upstreams.refusal(upstream.token):
                raise explaining.again(refusal)
            if copy := self._usable_copy():
                return copy
            if self.error is None:
                raise explaining.still_loading(self.url, self.selector)
            raise explaining.why_no_copy(self.error, self.keeper.record, self._pace.clock())

    def _note_request(self, upstream: Upstream) -> None:
        now = self.used_at = self._pace.clock()
        is_new = not self._upstreams.has(upstream.token)
        self._upstreams.add(upstream)
        self._is_closing = False
        is_polling = self._polls_begun > self._polls_ended
        is_overdue = abs(now - self._polled_at) > self._pace.poll_seconds + 1
        is_lacking = self._usable_copy() is None
        if is_new or (not is_polling and (is_overdue or is_lacking)) or self._thread is None:
            self._polls_wanted = self._polls_begun + 1
            self._check_ends_at = time.monotonic() + self._pace.check_seconds
            self._wake()
        elif is_lacking:
            self._polls_wanted = max(self._polls_wanted, self._polls_begun)

    def _usable_copy(self) -> Copy | None:
        return None if self.keeper.is_expired() else self.keeper.copy

    def _wake(self) -> None:
        if self._thread is None:
            self._thread = threading.Thread(target=self._run, name="follower", daemon=True)
            self._thread.start()
        self._changed.notify_all()

    def _run(self) -> None:
        while True:
            # Read first, so that the last round begins after the last request has ended.
            was_closing, was_idle = self._is_closing, self._is_idle()
            if not was_closing:
                self._poll()
            has_backlog = self._forward()
            if was_closing:
                self.keeper.close()
            with self._changed:
                if was_closing or self._is_called():
                    is_done = was_closing and self._is_closing
                else:
                    is_unneeded = was_idle and self._is_idle() and not has_backlog
                    is_done = is_unneeded or self._upstreams.latest is None
                if is_done:
                    self._drop_link()
                    self._thread = None
                    self._changed.notify_all()
                    return
                if not was_closing:
                    slowdown = _OUTAGE_SLOWDOWN if self.error else 1
                    self._changed.wait_for(self._is_called, self._pace.poll_seconds * slowdown)

    def _is_idle(self) -> bool:
        return self._pace.clock() - self.used_at > self._pace.idle_seconds

    def _is_called(self) -> bool:
        return self._is_closing or self._polls_wanted > self._polls_begun

    def _poll(self) -> None:
        with self._changed:
            self._polls_begun += 1
        error = None
        try:
            self._delete_if_damaged()
            self._open()
            self._catch_up_with_any_token()
        except Exception as failure:
            error = for_caller(failure, "a local copy")
        with self._changed:
            self.error, self._polled_at = error, self._pace.clock()
            self._polls_ended = self._polls_begun
            self._changed.notify_all()

    def _open(self) -> None:
        """The wait for the check starts afresh afterwards, since the copy may be days old."""
        if self.keeper.has_lessons and self._usable_copy() is None:
            self._is_opening = True
            try:
                self.keeper.open()
            finally:
                with self._changed:
                    self._is_opening = False
                    self._check_ends_at = time.monotonic() + self._pace.check_seconds
                    self._changed.notify_all()

    def _delete_if_damaged(self) -> None:
        is_suspect, self._is_suspect = self._is_suspect, False
        if is_suspect and (copy := self.keeper.copy) and copy.is_damaged():
            self.keeper.delete_damaged()

    def _catch_up_with_any_token(self) -> None:
        while link := self._latest_link():
            token = link.upstream.token
            try:
                self._catch_up(link)
            except _REFUSALS as refusal:
                with self._changed:
                    self._upstreams.note_refused(token, refusal)
                    is_last = self._upstreams.latest is None
                if is_last:
                    self._delete_for(refusal)
                    raise
            else:
                self._note_answer(token)
                return

    def _delete_for(self, refusal: SovaraError) -> None:
        if self.keeper.has_lessons:
            self.keeper.delete(f"{self.url} refused it: {refusal.message.rstrip('.')}")
        if self.keeper.record is not None:
            refusal.message += f" The local copy of {self.selector} from {self.url} was deleted."
            refusal.details["copy_deleted"] = True

    def _catch_up(self, link: Link) -> None:
        state = copy.state if (copy := self.keeper.copy) else None
        if state is None:
            # A model that is loading is worth the wait, since its vectors then come with the feed.
            self._model.status()
        model = self._model.loaded_id or (state.model if state else None)
        position = None
        if state and (state.model, state.release) == (model, __version__):
            position = state.position
        update = link.fetch(position, model, partial(self._note_answer, link.upstream.token))
        with self.keeper.lock:
            if self._upstreams.has(link.upstream.token):
                self.keeper.note_contact(update, model)

    def _note_answer(self, token: str) -> None:
        """The server is answering, so requests have something to wait for."""
        with self._changed:
            self.error = None
            self._upstreams.note_accepted(token)

    def _forward(self) -> bool:
        """Whether anything is still queued."""
        copy, link = self.keeper.copy, self._link or self._latest_link()
        if copy is None or link is None:
            return False
        if self.error is not None and not self._is_closing:
            return self.keeper.backlog()[0] > 0
        send = partial(link.send, endpoints.FORWARD)
        try:
            for _ in range(_MOST_BATCHES_A_POLL):
                if not forwarding.forward(copy.database, copy.project, send):
                    self.forwarding_error = None
                    return False
        except Exception as failure:
            self.forwarding_error = for_caller(failure, "forwarding")
        return True

    def _latest_link(self) -> Link | None:
        with self._changed:
            upstream = self._upstreams.latest
        if self._link is not None and self._link.upstream != upstream:
            self._drop_link()
        if self._link is None and upstream is not None:
            self._link = Link(upstream, self.selector)
        return self._link

    def _drop_link(self) -> None:
        if self._link is not None:
            self._link.close()
            self._link = None


def _after_waiting(request: Retrieve, arrived_at: float) -> Retrieve:
    """The caller's clock ran while the request waited for the copy."""
    if request.call is None:
        return request
    waited_ms = int((time.monotonic() - arrived_at) * 1_000)
    call = replace(
        request.call,
        wait_ms=max(request.call.wait_ms - waited_ms, 0),
        elapsed_ms=request.call.elapsed_ms + waited_ms,
    )
    return replace(request, call=call)
