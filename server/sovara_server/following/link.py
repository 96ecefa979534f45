"""Requests from a follower to its team server."""

from base64 import b64decode
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import quote

import msgspec
from msgspec.structs import replace

from sovara_wire import codec, endpoints
from sovara_wire.connecting import http_client
from sovara_wire.endpoints import Endpoint, ReplyT, RequestT
from sovara_wire.errors import SovaraError, Unreachable, error_from_json
from sovara_wire.feed import Feed, FeedHead, ReadFeed
from sovara_wire.following import Upstream
from sovara_wire.lessons import Lesson

if TYPE_CHECKING:
    import httpx

_TIMEOUT_SECONDS = 15
_NO_ROUTE = "There is no such route."


@dataclass
class Update:
    """The feed's pages put together, which bring a copy to one position."""

    position: str
    head: FeedHead
    is_whole: bool
    """Whether it holds every lesson, so that any other is gone."""
    lessons: dict[str, Lesson | None] = field(default_factory=dict)
    vectors: dict[bytes, bytes] = field(default_factory=dict)
    trial_lessons: dict[str, Lesson | None] = field(default_factory=dict)
    """All that the head's trial changes."""


class Link:
    """It raises the team server's own error, or else `Unreachable`."""

    def __init__(
        self, upstream: Upstream, selector: str, timeout: float = _TIMEOUT_SECONDS
    ) -> None:
        self.upstream, self._selector, self._timeout = upstream, selector, timeout
        self._http: httpx.Client | None = None

    def fetch(
        self, position: str | None, model: str | None, on_page: Callable[[], None]
    ) -> Update | None:
        """None if nothing has changed since the position."""
        update, cursor = None, None
        while True:
            request = ReadFeed(position=position, cursor=cursor, model=model)
            page = self.send(endpoints.READ_FEED, request)
            if page.head is None:
                if cursor is None and page.position == position:
                    return None
                raise self._unreachable("its reply did not come from a sovara server")
            on_page()
            if update is None or page.starts_again:
                update = Update(page.position, page.head, page.starts_again)
            update.position, update.head = page.position, page.head
            _add_page(page, update.lessons, update.vectors)
            position, cursor = page.position, page.next_cursor
            if cursor is None:
                self._fetch_trial(update, model)
                return update

    def _fetch_trial(self, update: Update, model: str | None) -> None:
        """It asks only if the head names a trial, which an older server never does."""
        cursor = None
        while trial := update.head.trial:
            request = ReadFeed(trial=trial.trial_id, cursor=cursor, model=model)
            page = self.send(endpoints.READ_FEED, request)
            if page.head is None:
                raise self._unreachable("its reply did not come from a sovara server")
            if page.head.trial is None or page.head.trial.trial_id != trial.trial_id:
                update.head, update.trial_lessons = replace(update.head, trial=None), {}
                return
            _add_page(page, update.trial_lessons, update.vectors)
            cursor = page.next_cursor
            if cursor is None:
                return

    def send(self, endpoint: Endpoint[RequestT, ReplyT], request: RequestT) -> ReplyT:
        # Here, so that a local server that follows no team server starts without it.
        import httpx

        url, token, environment = self.upstream
        if self._http is None:
            self._http = http_client(url, self._timeout, environment)
        is_query = endpoint.method == "GET"
        try:
            response = self._http.request(
                endpoint.method,
                url + endpoint.path.format(project=quote(self._selector, safe="")),
                params=msgspec.to_builtins(request) if is_query else None,
                content=None if is_query else codec.encode(request),
                headers={"Authorization": f"Bearer {token}"},
            )
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = "it timed out" if isinstance(error, httpx.TimeoutException) else str(error)
            raise self._unreachable(cause.rstrip(".")) from None
        if not response.is_success:
            raise self._refusal(response)
        try:
            return codec.decode_reply(response.content, endpoint.reply)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            raise self._unreachable(
                "its reply was cut short, or did not come from a sovara server"
            ) from None

    def close(self) -> None:
        if self._http is not None:
            self._http.close()
            self._http = None

    def _refusal(self, response: "httpx.Response") -> SovaraError:
        try:
            error = error_from_json(msgspec.json.decode(response.content)["error"])
        except (ValueError, LookupError, TypeError, RecursionError):
            # A proxy's 401 or 404 says nothing of the token or the project.
            return self._unreachable(
                f"its reply did not come from a sovara server (HTTP {response.status_code})"
            )
        if error.message == _NO_ROUTE:
            return Unreachable(
                f"The server at {self.upstream.url} runs a release that is too old to support "
                "local copies.",
                hint="Upgrade the team server.",
            )
        return error

    def _unreachable(self, cause: str) -> Unreachable:
        hint = "Check it with `sovara status`."
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            hint = "If a private CA signed its certificate, set SSL_CERT_FILE to that CA's file."
        return Unreachable(f"Can't get an answer from {self.upstream.url}: {cause}.", hint=hint)


def _add_page(page: Feed, lessons: dict[str, Lesson | None], vectors: dict[bytes, bytes]) -> None:
    lessons.update(dict.fromkeys(page.removed))
    lessons.update((lesson.lesson_id, lesson) for lesson in page.lessons)
    for key, vector in page.vectors.items():
        vectors[bytes.fromhex(key)] = b64decode(vector)
