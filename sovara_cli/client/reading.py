"""Operations that read lessons."""

import logging
from collections.abc import Coroutine, Sequence
from typing import Any, TypedDict, TypeVar, Unpack

from msgspec import UNSET

from sovara_cli.client.sending import Sender, checked_timeout, is_outage, new_key
from sovara_wire import endpoints, limits
from sovara_wire.changes import History, ListHistory
from sovara_wire.conversation import recent_turns, searchable
from sovara_wire.errors import SovaraError, Unreachable
from sovara_wire.lessons import LessonAtRevision, Lessons, Listing, ListLessons, LookUp, Read
from sovara_wire.retrieval import (
    AgentCall,
    Answer,
    Checkout,
    Deliveries,
    InheritedFrom,
    ListDeliveries,
    Retrieve,
    Written,
)

T = TypeVar("T")
PAGE = 1_000
_RETRIEVE_SECONDS = 5
_LOCAL_START_SECONDS = 20
_MOST_UNANSWERED_SESSIONS = 10_000


class ReadOptions(TypedDict, total=False):
    proposal: str | None
    at: str | None


class RetrieveOptions(TypedDict, total=False):
    messages: Sequence[object]
    files: list[str]
    read_files: list[str]
    written: list[Written]
    command: str | None
    task: str | None
    checkout: Checkout | None
    path: str | None
    paths: list[str]
    at: str | list[str | InheritedFrom] | None
    limit: int | None
    max_tokens: int | None
    max_characters: int | None
    min_score: float | None
    session: str | None
    reset_session: bool
    repeat: bool
    compact: bool
    explain: bool
    why_not: str | None
    prompt: bool
    with_personal: bool


def retrieval_request(
    text: str | None, options: RetrieveOptions, *, lenient: bool = False
) -> Retrieve:
    """Of a conversation, only the turns that will be read are sent."""
    turns = recent_turns(options.get("messages") or [], lenient=lenient)
    if lenient and isinstance(text, str):
        text = searchable(text)
    fields: dict[str, Any] = {**options, "messages": turns}
    return Retrieve(text=text, **fields)


async def ls(
    sender: Sender,
    project: str,
    path: str = "",
    *,
    recursive: bool = False,
    with_content: bool = False,
    inherited: bool = False,
    **read: Unpack[ReadOptions],
) -> Listing:
    """List a folder's lessons and child folders. The list is complete, and from one revision.

    A recursive listing leaves content out, unless `with_content` is set. With `inherited` it
    lists the lessons that come from other projects instead, and is always recursive.
    """
    request = ListLessons(
        path=path, recursive=recursive, with_content=with_content, inherited=inherited, **read
    )
    return await sender.all_pages(endpoints.LIST_LESSONS, request, "lessons", project=project)


async def get(
    sender: Sender, project: str, lesson_id: str, **read: Unpack[ReadOptions]
) -> LessonAtRevision:
    """Read one lesson."""
    return await sender.send(endpoints.GET_LESSON, Read(**read), project=project, lesson=lesson_id)


async def get_many(
    sender: Sender, project: str, lesson_ids: Sequence[str], **read: Unpack[ReadOptions]
) -> Lessons:
    """Read several lessons, in the order asked."""
    request = LookUp(lesson_ids=list(lesson_ids), **read)
    return await sender.send(endpoints.GET_LESSONS, request, project=project)


async def retrieve(
    sender: Sender,
    project: str,
    text: str | None = None,
    *,
    timeout: float | None = None,
    required: bool = True,
    **options: Unpack[RetrieveOptions],
) -> Answer:
    """Find the published lessons that fit what an agent is doing, within `timeout` seconds.

    `messages` is the conversation so far, as OpenAI's or Anthropic's API takes it.

    With `required=False`, a server that is away gives an empty answer whose `unavailable` says
    why. A bad token or request is raised even then, but nothing that a user writes is: a text
    that is too long is read from its end, and broken Unicode is replaced.
    """
    request = retrieval_request(text, options, lenient=not required)
    seconds = checked_timeout(timeout) or sender.chosen_timeout
    if seconds is None and request.at is not None:
        # No agent is waiting, and the server may have to index that revision first.
        seconds = sender.timeout
    try:
        if seconds is None and sender.remote is None:
            # A local server that has to start first is not away.
            await _in_time(sender, _LOCAL_START_SECONDS, sender.server())
        return await _ask(sender, project, request, seconds or _RETRIEVE_SECONDS)
    except SovaraError as error:
        if required or not is_outage(error):
            raise
        notice = f"Going on without lessons: {error.message}"
        logging.getLogger("sovara").warning(notice)
        return Answer(
            revision_id="",
            lessons=[],
            withdrawn=[],
            left_out=[],
            keywords_only=False,
            notices=[notice],
            prompt="" if request.prompt else UNSET,
            unavailable=error.message,
        )


async def _in_time(sender: Sender, seconds: float, operation: Coroutine[Any, Any, T]) -> T:
    try:
        return await sender.transport.within(seconds, operation)
    except TimeoutError as error:
        server = sender.remote.url if sender.remote else "the local server"
        raise Unreachable(
            f"The request to {server} timed out after {seconds:g} s.",
            hint="Try again, or allow a longer `timeout`.",
        ) from error


async def _ask(sender: Sender, project: str, request: Retrieve, seconds: float) -> Answer:
    key = new_key()

    async def send() -> Answer:
        sending = sender.send(endpoints.RETRIEVE, request, key, project=project)
        return await _in_time(sender, seconds, sending)

    wait_ms = int(min(seconds * 1_000, AgentCall().wait_ms))
    if request.session is None:
        request.call = AgentCall(wait_ms=wait_ms)
        return await send()
    # The server takes back what it recorded for these, so that the session still gets it.
    session = project, request.session
    unanswered = sender.unanswered.pop(session, [])
    request.call = AgentCall(abandoned=unanswered, wait_ms=wait_ms)
    try:
        return await send()
    except BaseException as error:
        is_refusal = isinstance(error, SovaraError) and not isinstance(error, Unreachable)
        _note_unanswered(sender, session, unanswered if is_refusal else [*unanswered, key])
        raise


def _note_unanswered(sender: Sender, session: tuple[str, str], keys: list[str]) -> None:
    if len(sender.unanswered) >= _MOST_UNANSWERED_SESSIONS:
        sender.unanswered.pop(next(iter(sender.unanswered)), None)
    noted = sender.unanswered.setdefault(session, [])
    noted += keys
    # The oldest are kept, since later ones may never have reached the server.
    del noted[limits.ABANDONED_REQUESTS :]


async def deliveries(sender: Sender, project: str, lesson_id: str) -> Deliveries:
    """List every session that received a lesson, newest first."""
    return await sender.all_pages(
        endpoints.LIST_DELIVERIES, ListDeliveries(), "deliveries", project=project, lesson=lesson_id
    )


async def history(
    sender: Sender,
    project: str,
    *,
    lesson_id: str | None = None,
    limit: int | None = None,
    before: str | None = None,
) -> History:
    """List publications, newest first. All are returned, unless `limit` is given."""
    found = History([], before)
    while True:
        size = PAGE if limit is None else min(PAGE, limit - len(found.publications))
        request = ListHistory(lesson_id=lesson_id, before=found.next_cursor, limit=size)
        page = await sender.send(endpoints.LIST_HISTORY, request, project=project)
        found.publications += page.publications
        found.next_cursor = page.next_cursor
        if page.next_cursor is None or len(found.publications) == limit:
            return found
