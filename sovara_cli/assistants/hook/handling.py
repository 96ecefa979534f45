"""One hook call. Whatever happens, it exits 0 inside its deadline."""

import _thread
import os
import sys
import time

from sovara_cli.assistants.hook.asking import Question
from sovara_cli.assistants.hook.event import Event, Reply
from sovara_cli.assistants.hook.hosts import HOSTS, is_vs_code, real_host
from sovara_cli.assistants.hook.payloads import read_payload
from sovara_cli.assistants.hook.places import Place, Places
from sovara_cli.assistants.hook.post import (
    RESTART_HINT,
    NoAnswer,
    is_responsive,
    wants_stop_question,
)
from sovara_cli.assistants.hook.session import FAILURE, PAUSE, STOP_QUESTION, Session
from sovara_cli.assistants.hook.state_files import BACK_OFF_SECONDS, HookState
from sovara_cli.client import local_server, settings
from sovara_wire import following, limits
from sovara_wire.errors import CopyLoading, Invalid, NotFound, NotSignedIn, SovaraError, Unreachable
from sovara_wire.home import Home, LocalState

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    from sovara_cli.assistants.hook.notices import Notices

# Of the two seconds promised, the rest is for the interpreter to start on a busy machine.
DEADLINE_SECONDS = 1.7
# For a local server that is starting or still at work. Hosts end the hook after 10 seconds.
EXTENDED_DEADLINE_SECONDS = 8
_PROBE_AFTER_SECONDS = 0.25
# For a copy that was still loading at the last call, so that not every call waits in full.
_SHORT_WAIT_SECONDS = 1
# The person is not troubled with a team server's restart, or a moment without a network.
_LONG_OUTAGE_SECONDS = 3_600
# Hosts cut context at about 10,000 characters. The hook adds a few sentences to the server's.
MOST_CHARACTERS = 9_000
_SERVER_CHARACTERS = MOST_CHARACTERS - 400
_LEAST_SERVER_CHARACTERS = 4_000
_TASK_CHARACTERS = 2_000
_MORE_TO_COME = "Another project has lessons for this call too. Repeat the call to get them."
_PROJECT_IS_ELSEWHERE = (
    "A local server's lessons stay on the computer that made them. Run `sovara onboard` to start "
    "your own, or `sovara login` and then `sovara onboard` to share a team's."
)
_SUGGEST_A_LESSON = (
    "Once the cause of this failure is known, a general one is worth proposing as a lesson: "
    "the sovara skill describes how."
)


def main(arguments: list[str]) -> "NoReturn":
    call = _Call(arguments)
    # A thread, since no socket timeout bounds a slow drip, a name lookup or an open stdin.
    _thread.start_new_thread(call.give_up_in_time, ())
    try:
        call.answer()
    except BaseException as error:
        call.finish(error)
    call.finish()


class _Call:
    def __init__(self, arguments: list[str]) -> None:
        self._began = time.monotonic()
        self._allowed_seconds: float = DEADLINE_SECONDS
        # A flag such as --user only tells one entry in a host's settings from another.
        host, event_name, *_ = [*(word for word in arguments if not word.startswith("--")), "", ""]
        self._entry = " ".join([*arguments, os.environ.get("CLAUDE_PLUGIN_ROOT", "")])
        self._configured_host = self._host = host
        self._event_name = event_name
        self._finishing = _thread.allocate_lock()
        self._home = Home()
        self._state = HookState(self._home)
        self._payload: dict[str, Any] = {}
        self._event: Event | None = None
        self._session = Session(None)
        self._reply = Reply()
        self._unanswered: Question | None = None
        self._server: str | None = None
        """The name under which the local server is left alone, should it fail."""
        self._upstream: following.Upstream | None = None
        self._place_key: str | None = None
        self._is_starting = self._is_answered = False
        self._waiting_for = "its event on stdin"

    def answer(self) -> None:
        if self._configured_host not in HOSTS:
            print(f"Usage: sovara hook {'|'.join(HOSTS)}", file=sys.stderr)
            return
        event = self._read_event()
        if event.stops:
            self._ask_for_a_lesson(event)
            return
        if not (event.retrieves or event.resets_session or event.subagent_task):
            return
        places = self._begin(event)
        if not places:
            return
        if event.resets_session:
            self._session.reset([place.key for place in places])
        if event.subagent_task:
            self._session.expect_subagent(event.subagent_task)
        if event.is_prompt or (event.text and event.starts_subagent):
            self._session.set_task(event.text[:_TASK_CHARACTERS])
        for place in places if event.retrieves else []:
            try:
                self._retrieve(event, place, _SERVER_CHARACTERS // len(places))
            except SovaraError as error:
                self._record_failure(error)
        if event.failed or self._reply.refuses:
            self._session.count_setback(FAILURE if event.failed else PAUSE)
        if event.failed and event.shown and self._is_answered and self._session.is_first(FAILURE):
            self._reply.add(_SUGGEST_A_LESSON)
        if not (event.shell or event.actions.changed or event.actions.read):
            self._state.remove_old()

    def _ask_for_a_lesson(self, event: Event) -> None:
        """Once a session. Without a setback, it costs only a look at the session's file."""
        session = self._state.session(event.session[-limits.SESSION :])
        setbacks = session.setbacks_to_ask_about()
        if not setbacks:
            return
        from sovara_cli.assistants.hook.headless import is_headless
        from sovara_cli.assistants.hook.stop_question import stop_question

        if is_headless(self._host, self._payload):
            return
        places = Places(self._state).of(event, self._home)
        # Noted before anything is said, so that no fault can make it ask twice.
        if not (places and session.is_first(STOP_QUESTION)):
            return
        (place,) = places
        self._upstream = self._team_server(place)
        if (server := self._reach_local_server()) is None:
            return
        self._waiting_for = f"the local server at {server.url}"
        _thread.start_new_thread(self._wait_longer_if_responsive, (server,))
        if wants_stop_question(server, self._upstream, place.project):
            failures, pauses = setbacks.get(FAILURE, 0), setbacks.get(PAUSE, 0)
            question = stop_question(failures, pauses, is_personal=place.is_personal)
            self._event, self._reply.stop_question = event, question

    def _read_event(self) -> Event:
        payload = self._payload = read_payload()
        self._host = real_host(self._configured_host, payload)
        self._state.fired(self._host)
        # Before the event is read, since a command's paths are looked up from there.
        folder = HOSTS[self._host].folder(payload)
        if os.path.isdir(folder):  # noqa: PTH112
            os.chdir(folder)
        name = payload.get("hook_event_name") or payload.get("hookEventName") or self._event_name
        self._waiting_for = "its event to be read"
        event = HOSTS[self._host].read(payload, str(name))
        if self._configured_host == "copilot" and name == "UserPromptSubmit":
            event.shown = True  # The CLI gives its own entries camelCase events, so it is VS Code.
        event.can_refuse &= bool(event.shell or event.actions.changed)
        if event.can_refuse:
            event.actions.leave_out_kept_lines()
        if not (event.shown or event.can_refuse):
            event.retrieves = False  # A later event brings the same lessons.
        return event

    def _begin(self, event: Event) -> list[Place]:
        """The places to ask about. There are none if another entry answers this event."""
        parent = event.session
        if parent and event.agent:
            event.session = f"{parent}/{event.agent}"
        event.session = event.session[-limits.SESSION :]
        settings_error = None
        try:
            places = Places(self._state).of(event, self._home)
        except Invalid as error:
            places, settings_error = [], error
        if not (places or settings_error):
            return []
        self._session = self._state.session(event.session)
        key = f"{event.name.lower()} {event.call_id[:256]} {event.input_hash()}"
        if not self._session.begin(key, self._entry, os.getcwd()):  # noqa: PTH109
            return []
        self._event = event
        if settings_error:
            raise settings_error
        if event.parent_call_id and self._session.has_seen(event.parent_call_id):
            event.can_refuse = False  # It is the same call, which has just been let through.
        if event.starts_subagent:
            event.text = self._state.session(parent).take_subagent_task()
        return places

    def give_up_in_time(self) -> None:
        # The time allowed may grow meanwhile.
        while (left := self._began + self._allowed_seconds - time.monotonic()) > 0:
            time.sleep(left)
        if self._is_starting:
            self._server = None  # It hasn't failed, so the next call tries it again.
        message = (
            f"The hook timed out after {self._allowed_seconds} s, waiting for {self._waiting_for}."
        )
        self.finish(NoAnswer(message, hint=RESTART_HINT))

    def finish(self, error: BaseException | None = None) -> "NoReturn":
        self._finishing.acquire()
        try:
            if self._host in HOSTS:
                if error is not None:
                    self._record_failure(error)
                host, output = HOSTS[self._host], ""
                if self._event:
                    self._guard_publishing(self._event)
                    output = host.output(self._event, self._payload, self._reply)
                sys.stdout.write(output or host.empty_reply)
                sys.stdout.flush()
        finally:
            os._exit(0)

    def _guard_publishing(self, event: Event) -> None:
        if event.can_refuse and event.shell and event.shell.publishes and not self._reply.refuses:
            from sovara_cli.assistants.hook.publishing import ask_first

            ask_first(event, self._session, self._reply, host_can_ask=HOSTS[self._host].can_ask)

    def _retrieve(self, event: Event, place: Place, characters: int) -> None:
        self._server, self._is_starting, self._place_key = None, False, place.key
        self._upstream = self._team_server(place)
        server = self._reach_local_server()
        if server is None:
            # A session that starts during the back-off has not heard of the failure.
            if last := self._state.last_error(self._host):
                self._notices().say_lessons_are_off(Unreachable.code, last[1], last[2])
            return
        self._waiting_for = f"the local server at {server.url}"
        _thread.start_new_thread(self._wait_longer_if_responsive, (server,))
        is_vs_code_event = self._host == "copilot" and is_vs_code(self._payload)
        host = "vscode" if is_vs_code_event else self._host
        question = self._unanswered = Question(event, place, self._session, host, self._began)
        gives_up_at = self._began + EXTENDED_DEADLINE_SECONDS
        if self._upstream and self._state.is_loading(place.key):
            gives_up_at = min(gives_up_at, time.monotonic() + _SHORT_WAIT_SECONDS)
        try:
            text, refuses = question.ask(
                server,
                self._upstream,
                characters=max(characters, _LEAST_SERVER_CHARACTERS),
                gives_up_at=gives_up_at,
            )
        except CopyLoading:
            self._state.loading(place.key)
            raise
        self._unanswered, self._is_answered = None, True
        if self._upstream and question.out_of_touch_seconds >= _LONG_OUTAGE_SECONDS:
            self._notices().say_lessons_are_old(self._upstream.url, question.out_of_touch_seconds)
        else:
            self._session.note_answer(place.key)
        if len(self._reply.context) + len(text) > _SERVER_CHARACTERS + 1:
            # Several projects have more to say than one reply holds.
            question.abandon()
            text = _MORE_TO_COME if refuses else ""
        if refuses or event.shown:
            self._reply.add(text)
        self._reply.refuses |= refuses
        if self._is_starting:
            self._state.stopped_starting()
        self._state.answered(self._host)

    def _wait_longer_if_responsive(self, server: LocalState) -> None:
        """A slow answer from a server that is not frozen usually means it is loading an index."""
        time.sleep(_PROBE_AFTER_SECONDS)
        if is_responsive(server):
            self._allowed_seconds = EXTENDED_DEADLINE_SECONDS

    def _reach_local_server(self) -> LocalState | None:
        try:
            return self._local_server()
        except OSError as error:
            raise NoAnswer(
                f"The local server can't start in {self._home.path}: {error.strerror}.",
                hint="Set SOVARA_HOME to a folder that you can write to.",
            ) from error
        except Unreachable as error:
            raise NoAnswer(error.message, hint=error.hint) from error

    def _local_server(self) -> LocalState | None:
        """None while backing off, since it has just failed."""
        state = local_server.ready_server(self._home)
        if state is None:
            if self._state.is_backing_off("local"):
                return None
            self._state.starting(anew=not self._home.server_is_alive())
        self._is_starting = self._state.is_starting()
        if self._is_starting:
            self._allowed_seconds = EXTENDED_DEADLINE_SECONDS
        self._server, self._waiting_for = "local", "the local server to start"
        state = state or local_server.ensure_running(self._home)
        self._server = state.url
        return None if self._state.is_backing_off(state.url) else state

    def _team_server(self, place: Place) -> following.Upstream | None:
        """None for a project of the local server's own."""
        choice = None if place.is_personal else settings.chosen_server(self._home, place.settings)
        if choice is None:
            return None
        settings.refuse_plain_http(choice.url, self._home)
        token = choice.hook_token or choice.token
        if not (token and token.isascii() and token.isprintable()):
            import shlex

            raise NotSignedIn(
                f"The hook has no token for {choice.url}.",
                hint=f"Run `sovara login --url {shlex.quote(choice.url)}`.",
            )
        return following.Upstream(choice.url, token, following.connection_environment())

    def _record_failure(self, error: BaseException) -> None:
        if not isinstance(error, SovaraError):
            error = Invalid(
                f"The hook failed with {type(error).__name__}.", hint="Please report it."
            )
        message, hint = error.message, error.hint
        if isinstance(error, NoAnswer) and self._server:
            self._state.back_off(self._server)
            message += f" It is left alone for {BACK_OFF_SECONDS} s after each failure."
        elif isinstance(error, NotFound) and not self._upstream:
            hint = _PROJECT_IS_ELSEWHERE
        if self._unanswered:
            self._unanswered.abandon()
            self._unanswered = None
        self._state.failed(self._host, message, hint)
        # A server that is still starting will answer the next event.
        if self._server or not self._is_starting:
            cause = Unreachable.code if isinstance(error, Unreachable) else error.code
            if error.details.get("copy_deleted"):
                cause = "copy deleted"
            self._notices().say_lessons_are_off(cause, error.message, hint)

    def _notices(self) -> "Notices":
        from sovara_cli.assistants.hook.notices import Notices

        return Notices(self._event, self._session, self._reply, self._place_key)
