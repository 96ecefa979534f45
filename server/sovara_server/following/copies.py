"""All of a process's local copies, one for each team server and project that it is asked about."""

import threading
import time
from pathlib import Path
from urllib.parse import urlsplit

from sovara_server.background.failures import for_caller
from sovara_server.corpus import validation
from sovara_server.deliveries.personal import PersonalProject
from sovara_server.following import files
from sovara_server.following.follower import Follower, Pace
from sovara_server.following.keeper import Keeper
from sovara_server.indexing.embedding_model import Model
from sovara_wire.copies import CopyStatus
from sovara_wire.errors import Invalid, NotSignedIn
from sovara_wire.following import Upstream
from sovara_wire.lessons import LessonAtRevision
from sovara_wire.retrieval import Answer, Retrieve
from sovara_wire.upkeep import StopQuestion

MOST_OPEN = 16
_SWEEP_SECONDS = 3_600
_LAST_FORWARD_SECONDS = 2
_DEFAULT_PACE = Pace()


class Copies:
    def __init__(self, folder: Path, model: Model, pace: Pace = _DEFAULT_PACE) -> None:
        """Only one process at a time may use the folder."""
        self._folder, self._model, self._pace = folder, model, pace
        self._followers: dict[tuple[str, str], Follower] = {}
        self._lock = threading.Lock()
        self._is_closed = threading.Event()
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.sweep()
        threading.Thread(target=self._sweep_hourly, daemon=True).start()

    def retrieve(
        self,
        upstream: Upstream,
        selector: str,
        request: Retrieve,
        request_id: str | None = None,
        personal: PersonalProject | None = None,
    ) -> Answer:
        """`request_id` is the same when a client sends the request again."""
        if request.at is not None:
            raise Invalid(
                "A local copy holds no past revisions.",
                hint="Send this request to the team server instead.",
            )
        return self._use(upstream, selector).retrieve(upstream, request, request_id, personal)

    def lesson(self, upstream: Upstream, selector: str, typed_id: str) -> LessonAtRevision:
        return self._use(upstream, selector).lesson(upstream, typed_id)

    def stop_question(self, upstream: Upstream, selector: str) -> StopQuestion:
        return self._use(upstream, selector).stop_question(upstream)

    def status(self) -> list[CopyStatus]:
        return [_status(each) for each in self._every() if each.keeper.record or each.is_open]

    def remove(self, url: str) -> list[CopyStatus]:
        """Delete every copy from this server, after one more try to forward what they queued."""
        chosen = [each for each in self._every() if each.url == url.rstrip("/")]
        _close(chosen)
        removed = [_status(each) for each in chosen if each.keeper.has_lessons]
        for follower in chosen:
            follower.forget()
        return removed

    def sweep(self) -> None:
        """Delete the copies that are too old, and close those that nobody has used lately."""
        unused_since = self._pace.clock() - max(_SWEEP_SECONDS, self._pace.idle_seconds)
        for follower in self._every():
            follower.keeper.delete_if_expired()
            follower.keeper.scrub()
            if follower.used_at < unused_since:
                follower.begin_closing()
        with self._lock:
            for key, follower in list(self._followers.items()):
                if follower.used_at < unused_since and follower.holds_nothing:
                    del self._followers[key]
            in_use = {each.keeper.files.folder for each in self._followers.values()}
            files.delete_unrecorded(self._folder, in_use)

    def close(self) -> None:
        """Stop polling, after one more try to forward what is queued."""
        self._is_closed.set()
        with self._lock:
            followers = list(self._followers.values())
        _close(followers)

    def _use(self, upstream: Upstream, selector: str) -> Follower:
        _check(upstream, selector)
        with self._lock:
            follower = self._follower(upstream.url, selector)
            # Under the lock, so that no sweep drops it before the request has reached it.
            follower.used_at = self._pace.clock()
        if not follower.is_open:
            self._make_room()
        return follower

    def _follower(self, url: str, selector: str) -> Follower:
        """Call it under the lock. One that is not open holds no thread, connection or index."""
        if (url, selector) not in self._followers:
            keeper = Keeper(self._folder, url, selector, self._model, self._pace.clock)
            follower = Follower(url, selector, keeper, self._model, self._pace)
            self._followers[url, selector] = follower
        return self._followers[url, selector]

    def _every(self) -> list[Follower]:
        records = files.records(self._folder)
        with self._lock:
            for record in records:
                self._follower(record.url, record.project)
            return [self._followers[key] for key in sorted(self._followers)]

    def _make_room(self) -> None:
        with self._lock:
            in_use = [each for each in self._followers.values() if each.is_open]
        in_use.sort(key=lambda follower: follower.used_at, reverse=True)
        for follower in in_use[MOST_OPEN - 1 :]:
            follower.begin_closing()

    def _sweep_hourly(self) -> None:
        while not self._is_closed.wait(_SWEEP_SECONDS):
            try:
                self.sweep()
            except OSError as error:
                for_caller(error, "the sweep of local copies")


def _close(followers: list[Follower]) -> None:
    for follower in followers:
        follower.begin_closing()
    deadline = time.monotonic() + _LAST_FORWARD_SECONDS
    for follower in followers:
        follower.await_closed(max(deadline - time.monotonic(), 0))


def _check(upstream: Upstream, selector: str) -> None:
    validation.check_name("The project's name", selector)
    if not (upstream.token and upstream.token.isascii() and upstream.token.isprintable()):
        raise NotSignedIn("The token is empty, or holds characters that no token has.")
    try:
        parts = urlsplit(upstream.url)
        is_plain = not (parts.username or parts.password or parts.query or parts.fragment)
        is_valid = is_plain and parts.scheme in ("http", "https") and bool(parts.hostname)
    except ValueError:
        is_valid = False
    if not (is_valid and upstream.url.isprintable()):
        # Not quoted, since it may hold a password.
        raise Invalid("The team server's URL must be http(s)://HOST, with no password or query.")


def _status(follower: Follower) -> CopyStatus:
    status = CopyStatus(url=follower.url, project=follower.selector)
    status.queued, status.dropped = follower.keeper.backlog()
    if error := follower.error or follower.forwarding_error:
        status.last_error = error.message
    if record := follower.keeper.record:
        status.revision_id, status.lessons = record.revision_id, record.lessons
        status.last_contact = record.last_contact
        if record.deleted_because:
            status.last_error = f"The copy was deleted because {record.deleted_because}."
    return status
