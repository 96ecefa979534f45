"""Telling the person that lessons are off or out of date. Most calls never import this."""

from sovara_cli.assistants.hook.event import Event, Reply
from sovara_cli.assistants.hook.session import Session
from sovara_wire.errors import Unreachable
from sovara_wire.plurals import counted

_NOTICE_CHARACTERS = 600


class Notices:
    def __init__(
        self, event: Event | None, session: Session, reply: Reply, place_key: str | None
    ) -> None:
        self._event, self._session, self._reply = event, session, reply
        self._place_key = place_key

    def say_lessons_are_off(self, cause: str, problem: str, fix: str | None) -> None:
        fix = fix or "Run `sovara doctor`."
        self._tell_person(cause, f"sovara's lessons are off. {problem} {fix}")

    def say_lessons_are_old(self, url: str, seconds: int) -> None:
        self._tell_person(
            "out of touch",
            f"sovara's lessons may be out of date. They come from this computer's copy, which has "
            f"not reached {url} for {counted(seconds // 3_600, 'hour')}. Run `sovara doctor`.",
        )

    def _tell_person(self, cause: str, notice: str) -> None:
        """Once for each cause, and again if it comes back after the lessons did."""
        event = self._event
        if not (event and event.shown) or self._reply.notice:
            return
        # On a busy computer, timeouts come and go too often to mention each.
        place_key = None if cause == Unreachable.code else self._place_key
        if self._session.is_first(f"notice {cause}", until_answer_from=place_key) or (
            # With nowhere to remember that it was said, it is said where a session starts.
            not self._session.remembers and event.name.lower() == "sessionstart"
        ):
            self._reply.notice = " ".join(notice.split())[:_NOTICE_CHARACTERS]
