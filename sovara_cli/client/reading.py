"""The client's methods that read lessons."""

from collections.abc import Sequence
from typing import TypedDict, Unpack

from sovara_cli.client.transport import Transport, new_key, project_route
from sovara_wire import limits
from sovara_wire.changes import History, ListHistory
from sovara_wire.errors import SovaraError, Unreachable
from sovara_wire.lessons import LessonAtRevision, Lessons, Listing, ListLessons, LookUp, Read
from sovara_wire.retrieval import AgentCall, Answer, Deliveries, ListDeliveries, Retrieve

PAGE = 1_000
_MOST_UNANSWERED_SESSIONS = 10_000


class ReadOptions(TypedDict, total=False):
    proposal: str | None
    at: str | None


class RetrieveOptions(TypedDict, total=False):
    files: list[str]
    command: str | None
    path: str | None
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


class Reading(Transport):
    def ls(
        self,
        project: str,
        path: str = "",
        *,
        recursive: bool = False,
        with_content: bool = False,
        **read: Unpack[ReadOptions],
    ) -> Listing:
        """A folder's lessons and child folders, or all below it. Never cut, and of one revision.

        A recursive listing leaves content out, unless `with_content` is set.
        """
        route = project_route(project, "lessons")
        request = ListLessons(path=path, recursive=recursive, with_content=with_content, **read)
        return self._get_all(route, Listing, request, "lessons")

    def get(self, project: str, lesson_id: str, **read: Unpack[ReadOptions]) -> LessonAtRevision:
        route = project_route(project, "lessons", lesson_id)
        return self._send("GET", route, LessonAtRevision, Read(**read))

    def get_many(
        self, project: str, lesson_ids: Sequence[str], **read: Unpack[ReadOptions]
    ) -> Lessons:
        request = LookUp(lesson_ids=list(lesson_ids), **read)
        return self._send("POST", project_route(project, "lookup"), Lessons, request)

    def retrieve(
        self, project: str, text: str | None = None, **options: Unpack[RetrieveOptions]
    ) -> Answer:
        """The published lessons that fit what an agent is doing."""
        route, request = project_route(project, "retrieve"), Retrieve(text=text, **options)
        if request.session is None:
            return self._send("POST", route, Answer, request)
        # The server takes back what it recorded for these, so that the session still gets it.
        session, key = (project, request.session), new_key()
        unanswered = self._unanswered.pop(session, [])
        wait_ms = int(min(self._timeout * 1_000, AgentCall().wait_ms))
        request.call = AgentCall(abandoned=unanswered, wait_ms=wait_ms)
        try:
            return self._send("POST", route, Answer, request, key)
        except BaseException as error:
            is_refusal = isinstance(error, SovaraError) and not isinstance(error, Unreachable)
            self._note_unanswered(session, unanswered if is_refusal else [*unanswered, key])
            raise

    def _note_unanswered(self, session: tuple[str, str], keys: list[str]) -> None:
        if len(self._unanswered) >= _MOST_UNANSWERED_SESSIONS:
            self._unanswered.pop(next(iter(self._unanswered)), None)
        noted = self._unanswered.setdefault(session, [])
        noted += keys
        # The oldest are kept, since later ones may never have reached the server.
        del noted[limits.ABANDONED_REQUESTS :]

    def deliveries(self, project: str, lesson_id: str) -> Deliveries:
        """Every session that received a lesson, newest first."""
        route = project_route(project, "lessons", lesson_id, "deliveries")
        return self._get_all(route, Deliveries, ListDeliveries(), "deliveries")

    def history(
        self,
        project: str,
        *,
        lesson_id: str | None = None,
        limit: int | None = None,
        before: str | None = None,
    ) -> History:
        """Publications, newest first: all of them, unless `limit` is given."""
        found = History([], before)
        while True:
            size = PAGE if limit is None else min(PAGE, limit - len(found.publications))
            request = ListHistory(lesson_id=lesson_id, before=found.next_cursor, limit=size)
            page = self._send("GET", project_route(project, "history"), History, request)
            found.publications += page.publications
            found.next_cursor = page.next_cursor
            if page.next_cursor is None or len(found.publications) == limit:
                return found
