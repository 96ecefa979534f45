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
from sovara_cli.assistants.hook.state_files import BACK_OFF_SECONDS, Notes
from sovara_cli.client import local_server, settings
from sovara_cli.formats.repository import path_in_repository
from sovara_wire import limits
from sovara_wire.errors import Invalid, NotSignedIn, SovaraError, Unreachable
from sovara_wire.home import Home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

# Of the two seconds promised, the rest is for the interpreter to start on a busy machine.
DEADLINE_SECONDS = 1.7
# For a local server that is starting or still at work. Hosts end the hook after 10 seconds.
PATIENT_SECONDS = 8
_PROBE_AFTER_SECONDS = 0.25
MOST_LESSONS, MOST_CHARACTERS = 5, 9_000
_LARGEST_EVENT = 32 * limits.MIB
_CAPTURE = (
    "Once the cause of this failure is known, a general one is worth proposing as a lesson: "
    "the sovara skill describes how."
)


def main(arguments: list[str]) -> "NoReturn":
    call = _Call(*[*arguments, "", ""][:2])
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
        self._named = self._host = host
        self._event_name = event_name
        self._ending = _thread.allocate_lock()
        self._home = Home()
        self._notes = Notes(self._home)
        self._server: str | None = None
        self._is_local = self._is_starting = False
        self._debts: tuple[str, list[str]] | None = None
        self._waiting_for = "its event on stdin"

    def answer(self) -> "dict[str, Any] | None":
        if self._named not in HOSTS:
            print(f"Usage: sovara hook {'|'.join(HOSTS)}", file=sys.stderr)
            return None
        payload = _payload()
        self._host = real_host(self._named, payload)
        self._notes.fired(self._host)
        name = payload.get("hook_event_name") or payload.get("hookEventName") or self._event_name
        event = HOSTS[self._host].read(payload, str(name))
        if self._host != self._named and not event.shown:
            # The host's own entry answers this call, at an event that it does show.
            event.recalls = False
        if not (event.recalls or event.forgets):
            return None
        if os.path.isdir(event.folder):  # noqa: PTH112
            os.chdir(event.folder)
        project = settings.default_project()
        if not project:
            return None
        event.session = event.session[-limits.SESSION :]
        if event.forgets and event.session:
            self._notes.forget(event.session, self._named)
        context = self._recall(project, event) if event.recalls else ""
        if event.name.lower() == "sessionstart":
            self._notes.tidy()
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
        self._ending.acquire()
        try:
            if self._host in HOSTS:
                if error is not None:
                    self._note(error)
                sys.stdout.write(json.dumps(reply) if reply else HOSTS[self._host].silence)
                sys.stdout.flush()
        finally:
            os._exit(0)

    def _recall(self, project: str, event: Event) -> str:
        server = self._reach()
        if server is None:
            return ""
        debts = self._notes.take_debts(event.session) if event.session else []
        request_id = os.urandom(8).hex()
        if event.session:
            self._debts = event.session, [*debts[-20:], *{"reset"} & {*debts}, request_id]
        # Out of the repository, a file can match no trigger, so its path stays here.
        files = (
            path_in_repository(Path(file.replace("\\", "/")).absolute()) for file in event.files
        )
        gives_up_at = self._began + (PATIENT_SECONDS if self._is_local else DEADLINE_SECONDS)
        request = {
            "text": event.text,
            "files": [file for file in files if not file.startswith("../")],
            "command": event.command,
            "session": event.session or None,
            "reset_session": "reset" in debts,
            "max_lessons": MOST_LESSONS,
            "max_characters": MOST_CHARACTERS - len(_CAPTURE) - 1,
            "prompt": True,
            "call": {
                "call_id": event.call_id[:256] or None,
                "failed": event.failed,
                "shown": event.shown,
                "request_id": request_id,
                "abandoned": [debt for debt in debts if debt != "reset"],
                "wait_ms": max(int((gives_up_at - time.monotonic()) * 1_000) - 50, 0),
            },
        }
        self._waiting_for = server.url
        route = f"/v1/projects/{quote(project, safe='')}/retrieve"
        if self._is_local:
            _thread.start_new_thread(self._wait_longer_if_responsive, (server,))
        context = str(post(server.url, route, server.token, request)["prompt"])
        if self._is_starting:
            self._notes.stopped_starting()
        self._notes.answered(self._host)
        suggests = event.failed and event.shown and event.session
        if suggests and self._notes.is_first("suggested", event.session):
            context = f"{context}\n{_CAPTURE}".lstrip()
        return context[:MOST_CHARACTERS]

    def _wait_longer_if_responsive(self, server: settings.Remote) -> None:
        """A slow answer from a server that is not frozen usually means it is loading an index."""
        time.sleep(_PROBE_AFTER_SECONDS)
        if is_responsive(server.url, server.token):
            self._allowed_seconds = PATIENT_SECONDS

    def _reach(self) -> settings.Remote | None:
        """None while backing off from a server that just failed."""
        choice = settings.chosen_server(self._home)
        server = self._local_server() if choice is None else self._team_server(choice)
        if server is None or self._notes.is_backing_off(server.url):
            return None
        self._server = server.url
        return server

    def _local_server(self) -> settings.Remote | None:
        state = local_server.ready_server(self._home)
        if state is None:
            if self._notes.is_backing_off("local"):
                return None
            self._notes.starting(anew=not self._home.server_is_alive())
        self._is_local, self._is_starting = True, self._notes.is_starting()
        if self._is_starting:
            self._allowed_seconds = PATIENT_SECONDS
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

    def _note(self, error: BaseException) -> None:
        if not isinstance(error, SovaraError):
            error = Invalid(
                f"The hook failed with {type(error).__name__}.", hint="Please report it."
            )
        message = error.message
        if isinstance(error, Unreachable) and self._server:
            self._notes.back_off(self._server)
            message += f" It is left alone for {BACK_OFF_SECONDS} s after each failure."
        if self._debts:
            self._notes.owe(*self._debts)
        self._notes.failed(self._host, message, error.hint)


def _payload() -> "dict[str, Any]":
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
