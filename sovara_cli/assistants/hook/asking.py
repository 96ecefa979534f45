"""Asking the local server about one event in one project."""

import os
import time

from sovara_cli.assistants.hook import post
from sovara_cli.assistants.hook.event import Event
from sovara_cli.assistants.hook.places import Place
from sovara_cli.assistants.hook.session import RESET, Session
from sovara_wire import limits
from sovara_wire.errors import StorageFull
from sovara_wire.following import Upstream
from sovara_wire.home import LocalState

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The server stops waiting this much sooner than the hook, so that its answer still arrives.
_REPLY_MARGIN_MS = 50
_MOST_CHECKING_ROUNDS = 5
_MOST_WRITTEN_CHARACTERS = 1_000_000


class Question:
    """It may take several requests: to check rule files, or to see past quoted text."""

    def __init__(
        self, event: Event, place: Place, session: Session, host: str, began: float
    ) -> None:
        self._event, self._place, self._session = event, place, session
        self._host, self._began = host, began
        self._unreported: list[str] = []
        self._requests: list[str] = []
        self.out_of_touch_seconds = 0
        """For how long the copy that answered has not reached its team server."""

    def ask(
        self, server: LocalState, upstream: Upstream | None, *, characters: int, gives_up_at: float
    ) -> tuple[str, bool]:
        """The text for the model, and whether it is the reason for refusing the call."""
        self._server, self._upstream, self._gives_up_at = server, upstream, gives_up_at
        self._unreported = self._session.take_unreported(self._place.key)
        event, place = self._event, self._place
        self._request: dict[str, Any] = {
            "text": event.text,
            "files": place.changed,
            "read_files": place.read,
            "written": _within_limit(place.written),
            "task": self._session.task or None,
            "session": event.session or None,
            "checkout": {
                "repository": place.settings.repository,
                "dropped": event.dropped_rule_files,
                "checked": {},
            },
            "max_characters": characters,
            "prompt": True,
        }
        try:
            answer = self._answer()
        except StorageFull:
            # The reset or take-back must wait. With no session, nothing is saved and blocks hold.
            self.abandon()
            self._unreported, self._requests, self._request["session"] = [], [], None
            answer = self._answer()
        self.out_of_touch_seconds = answer.get("out_of_touch_seconds", 0)
        return str(answer["prompt"]), event.can_refuse and bool(answer.get("refusal"))

    def abandon(self) -> None:
        """The model won't see the answer, so the next request must say so."""
        if owed := self._unreported + self._requests:
            self._session.add_unreported(self._place.key, owed)

    def _answer(self) -> "dict[str, Any]":
        event = self._event
        command = event.shell.text() if event.shell else ""
        answer = self._retrieve(command, can_refuse=event.can_refuse)
        if event.shell and answer.get("refusal") == "block" and self._is_for_a_mention(answer):
            bare = event.shell.text(mentions=False)
            answer = self._retrieve(bare, can_refuse=True)
            if event.shown and not answer.get("refusal"):
                answer = self._retrieve(command, can_refuse=False)
        return answer

    def _retrieve(self, command: str, *, can_refuse: bool) -> "dict[str, Any]":
        """Each request takes the place of the one before."""
        event = self._event
        abandoned = [entry for entry in self._unreported if entry != RESET] + self._requests
        self._requests = [*self._requests, os.urandom(8).hex()]
        call: dict[str, Any] = {
            "call_id": event.call_id[:256] or None,
            "failed": event.failed,
            "shown": event.shown,
            "can_refuse": can_refuse,
            "turn": event.turn[:256] or None,
            "input_hash": event.input_hash(),
            "request_id": self._requests[-1],
            "abandoned": abandoned,
        }
        request = self._request | {
            "command": command[: limits.RETRIEVAL_TEXT],
            "command_parts": _parts(command) if can_refuse else [],
            "reset_session": RESET in self._unreported,
            "call": call,
        }
        for _ in range(_MOST_CHECKING_ROUNDS):
            now = time.monotonic()
            call["wait_ms"] = max(int((self._gives_up_at - now) * 1_000) - _REPLY_MARGIN_MS, 0)
            call["elapsed_ms"] = int((now - self._began) * 1_000)
            answer = self._post(request)
            if not answer.get("to_check"):
                break
            self._request["checkout"]["checked"] |= self._check(answer["to_check"])
        return answer

    def _check(self, to_check: list[dict[str, str]]) -> "dict[str, Any]":
        from sovara_cli.assistants.hook import checkout

        here = os.getcwd()  # noqa: PTH109
        read = [os.path.join(here, file) for file in self._event.tool_read_files]  # noqa: PTH118
        start_folder = self._session.start_folder or here
        return checkout.states(self._place.root, self._host, start_folder, read, to_check)

    def _is_for_a_mention(self, answer: "dict[str, Any]") -> bool:
        """Whether one of its lessons is fired by quoted text alone, such as a commit message.

        A pattern that spans the command and its message, as `git commit.*WIP` does, is not.
        """
        assert self._event.shell
        sent = self._event.shell.mentioned()
        if not sent:
            return False
        probe = {"command": "\n".join(sent)[: limits.RETRIEVAL_TEXT], "compact": True}
        # A session in a trial may have other lessons than production's.
        probe |= {"session": self._request["session"], "repeat": True}
        fired = {
            hit["lesson_id"]
            for hit in self._post(probe | {"limit": limits.MOST_LESSONS})["lessons"]
            if any(match.startswith("command:") for match in hit["matched"])
        }
        return any(hit["lesson_id"] in fired for hit in answer["lessons"])

    def _post(self, request: "dict[str, Any]") -> "dict[str, Any]":
        request = request | {"with_personal": True}
        return post.retrieve(self._server, self._upstream, self._place.project, request)


def _parts(command: str) -> list[str]:
    """There are none if it is one command, or too long to send them. Then any match can block."""
    if not any(separator in command for separator in ";&|\n"):
        return []
    from sovara_cli.assistants.hook.pipelines import pipelines

    parts = pipelines(command[: limits.RETRIEVAL_TEXT])
    fits = len(parts) <= limits.FILES and sum(map(len, parts)) <= limits.RETRIEVAL_TEXT
    return parts if len(parts) > 1 and fits else []


def _within_limit(written: list[dict[str, str]]) -> list[dict[str, str]]:
    kept, room = [], _MOST_WRITTEN_CHARACTERS
    for entry in written:
        if room > 0:
            kept.append(entry | {"text": entry["text"][:room]})
            room -= len(entry["text"])
    return kept
