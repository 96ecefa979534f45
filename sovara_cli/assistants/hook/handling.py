"""One hook call. Whatever happens, it exits 0 inside its deadline."""

import _thread
import json
import os
import sys
import time
from pathlib import Path
from urllib.parse import quote

from sovara_cli.assistants.hook.event import Event
from sovara_cli.assistants.hook.hosts import HOSTS, real_host
from sovara_cli.assistants.hook.post import is_responsive, post
from sovara_cli.assistants.hook.state_files import BACK_OFF_SECONDS, RESET, HookState
from sovara_cli.client import local_server, settings
from sovara_cli.files.repository import path_in_repository
from sovara_wire import limits
from sovara_wire.errors import Invalid, NotSignedIn, SovaraError, Unreachable
from sovara_wire.home import Home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

# Of the two seconds promised, the rest is for the interpreter to start on a busy machine.
DEADLINE_SECONDS = 1.7
# For a local server that is starting or still at work. Hosts end the hook after 10 seconds.
EXTENDED_DEADLINE_SECONDS = 8
_PROBE_AFTER_SECONDS = 0.25
MOST_LESSONS, MOST_CHARACTERS = 5, 9_000
_LARGEST_EVENT = 32 * limits.MIB
_MOST_UNREPORTED = 20
# The server stops waiting this much sooner than the hook, so that its answer still arrives.
_REPLY_MARGIN_MS = 50
_SUGGEST_A_LESSON = (
    "Once the cause of this failure is known, a general one is worth proposing as a lesson: "
    "the sovara skill describes how."
)


def main(arguments: list[str]) -> "NoReturn":
    host = arguments[0] if arguments else ""
    event_name = arguments[1] if len(arguments) > 1 else ""
    call = _Call(host, event_name)
    # A thread, since no socket timeout bounds a slow drip, a name lookup or an open stdin.
    _thread.start_new_thread(call.give_up_in_time, ())
    try:
        call.finish(call.answer())
    except BaseException as error:
        call.finish(None, error)


class _Call:
    def __init__(self, host: str, event_name: str) -> None:
        self._began = time.monotonic()
        self._allowed_seconds: float = DEADLINE_SECONDS
        self._configured_host = self._host = host
        self._event_name = event_name
        self._finishing = _thread.allocate_lock()
        self._home = Home()
        self._state = HookState(self._home)
        self._server: str | None = None
        self._is_local = self._is_starting = False
        # A session, and what its next request must report if this one gets no answer.
        self._unreported_on_failure: tuple[str, list[str]] | None = None
        self._waiting_for = "its event on stdin"

    def answer(self) -> "dict[str, Any] | None":
        if self._configured_host not in HOSTS:
            print(f"Usage: sovara hook {'|'.join(HOSTS)}", file=sys.stderr)
            return None
        payload = _read_payload()
        self._host = real_host(self._configured_host, payload)
        self._state.fired(self._host)
        name = payload.get("hook_event_name") or payload.get("hookEventName") or self._event_name
        event = HOSTS[self._host].read(payload, str(name))
        if self._host != self._configured_host and not event.shown:
            # The host's own entry answers this call, at an event that it does show.
            event.retrieves = False
        if not (event.retrieves or event.resets_session):
            return None
        if os.path.isdir(event.folder):  # noqa: PTH112
            os.chdir(event.folder)
        project = settings.default_project()
        if not project:
            return None
        event.session = event.session[-limits.SESSION :]
        if event.resets_session and event.session:
            self._state.reset_session(event.session, self._configured_host)
        context = self._retrieve(project, event) if event.retrieves else ""
        if event.name.lower() == "sessionstart":
            self._state.remove_old()
        return HOSTS[self._host].reply(event, payload, context) if context else None

    def give_up_in_time(self) -> None:
        # The time allowed may grow meanwhile.
        while (left := self._began + self._allowed_seconds - time.monotonic()) > 0:
            time.sleep(left)
        if self._is_starting:
            self._server = None  # It hasn't failed, so the next call tries it again.
        message = (
            f"The hook timed out after {self._allowed_seconds} s, waiting for {self._waiting_for}."
        )
        self.finish(None, Unreachable(message, hint="Check the server with `sovara status`."))

    def finish(
        self, reply: "dict[str, Any] | None", error: BaseException | None = None
    ) -> "NoReturn":
        self._finishing.acquire()
        try:
            if self._host in HOSTS:
                if error is not None:
                    self._record_failure(error)
                sys.stdout.write(json.dumps(reply) if reply else HOSTS[self._host].empty_reply)
                sys.stdout.flush()
        finally:
            os._exit(0)

    def _retrieve(self, project: str, event: Event) -> str:
        server = self._choose_server()
        if server is None:
            return ""
        unreported = self._state.take_unreported(event.session) if event.session else []
        request_id = os.urandom(8).hex()
        if event.session:
            kept = unreported[-_MOST_UNREPORTED:]
            if RESET in unreported:
                kept.append(RESET)
            self._unreported_on_failure = event.session, [*kept, request_id]
        # Out of the repository, a file can match no trigger, so its path stays here.
        files = (
            path_in_repository(Path(file.replace("\\", "/")).absolute()) for file in event.files
        )
        gives_up_at = self._began + (
            EXTENDED_DEADLINE_SECONDS if self._is_local else DEADLINE_SECONDS
        )
        request = {
            "text": event.text,
            "files": [file for file in files if not file.startswith("../")],
            "command": event.command,
            "session": event.session or None,
            "reset_session": RESET in unreported,
            "max_lessons": MOST_LESSONS,
            "max_characters": MOST_CHARACTERS - len(_SUGGEST_A_LESSON) - 1,
            "prompt": True,
            "call": {
                "call_id": event.call_id[:256] or None,
                "failed": event.failed,
                "shown": event.shown,
                "request_id": request_id,
                "abandoned": [entry for entry in unreported if entry != RESET],
                "wait_ms": max(int((gives_up_at - time.monotonic()) * 1_000) - _REPLY_MARGIN_MS, 0),
            },
        }
        self._waiting_for = server.url
        route = f"/v1/projects/{quote(project, safe='')}/retrieve"
        if self._is_local:
            _thread.start_new_thread(self._wait_longer_if_responsive, (server,))
        context = str(post(server.url, route, server.token, request)["prompt"])
        if self._is_starting:
            self._state.stopped_starting()
        self._state.answered(self._host)
        may_suggest = event.failed and event.shown and event.session
        if may_suggest and self._state.is_first("suggested", event.session):
            context = f"{context}\n{_SUGGEST_A_LESSON}".lstrip()
        return context[:MOST_CHARACTERS]

    def _wait_longer_if_responsive(self, server: settings.Remote) -> None:
        """A slow answer from a server that is not frozen usually means it is loading an index."""
        time.sleep(_PROBE_AFTER_SECONDS)
        if is_responsive(server.url, server.token):
            self._allowed_seconds = EXTENDED_DEADLINE_SECONDS

    def _choose_server(self) -> settings.Remote | None:
        """None while backing off from a server that just failed."""
        choice = settings.chosen_server(self._home)
        server = self._local_server() if choice is None else self._team_server(choice)
        if server is None or self._state.is_backing_off(server.url):
            return None
        self._server = server.url
        return server

    def _local_server(self) -> settings.Remote | None:
        state = local_server.ready_server(self._home)
        if state is None:
            if self._state.is_backing_off("local"):
                return None
            self._state.starting(anew=not self._home.server_is_alive())
        self._is_local, self._is_starting = True, self._state.is_starting()
        if self._is_starting:
            self._allowed_seconds = EXTENDED_DEADLINE_SECONDS
        self._server, self._waiting_for = "local", "the local server to start"
        state = state or local_server.ensure_running(self._home)
        return settings.Remote(state.url, state.token)

    def _team_server(self, choice: settings.Choice) -> settings.Remote:
        settings.refuse_plain_http(choice.url, self._home)
        token = choice.hook_token or choice.token
        if not (token and token.isascii() and token.isprintable()):
            raise NotSignedIn(
                f"The hook has no token for {choice.url}.", hint="Run `sovara login` with that URL."
            )
        return settings.Remote(choice.url, token)

    def _record_failure(self, error: BaseException) -> None:
        if not isinstance(error, SovaraError):
            error = Invalid(
                f"The hook failed with {type(error).__name__}.", hint="Please report it."
            )
        message = error.message
        if isinstance(error, Unreachable) and self._server:
            self._state.back_off(self._server)
            message += f" It is left alone for {BACK_OFF_SECONDS} s after each failure."
        if self._unreported_on_failure:
            self._state.add_unreported(*self._unreported_on_failure)
        self._state.failed(self._host, message, error.hint)


def _read_payload() -> "dict[str, Any]":
    try:
        payload = json.loads(sys.stdin.buffer.read(_LARGEST_EVENT))
    except (ValueError, RecursionError, AttributeError):
        payload = None
    if not isinstance(payload, dict):
        raise Invalid(
            "The hook's input was not one JSON object of at most 32 MiB.",
            hint="Run `sovara onboard` to repair the host's settings.",
        )
    return payload
