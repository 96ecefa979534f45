"""Starting and stopping this user's local server."""

import json
import os
import sys
import time
from pathlib import Path

from sovara_wire import __version__
from sovara_wire.errors import StorageFull, Unreachable, error_from_json
from sovara_wire.home import Home, LocalState, take_lock, write_private

_PATIENCE_SECONDS = 60
_SETTINGS = ("SOVARA_", "OPENAI_", "ANTHROPIC_")


def ready_server(home: Home) -> LocalState | None:
    """None if a server must first be started, waited for, or replaced by this release's."""
    state = home.running_server()
    return None if state is None or _is_outdated(state) else state


def ensure_running(home: Home) -> LocalState:
    if state := ready_server(home):
        return state
    with home.explaining_a_full_disk():
        return _start_in_turn(home)


def _start_in_turn(home: Home) -> LocalState:
    home.create()
    # Commands that start together queue here, and all but the first find a server.
    turn = take_lock(home.start_lock, _PATIENCE_SECONDS * 2)
    if turn is None:
        raise _failure(home, "Another command is still starting the local server")
    try:
        if (state := _settled(home)) and _is_outdated(state):
            stop(home)
            state = None
        return state or _start(home)
    finally:
        os.close(turn)


def stop(home: Home) -> bool:
    """Ask the server to stop, and wait until it has. No process is ever signalled."""
    state = _settled(home)
    if state is None:
        return False
    from http.client import HTTPConnection

    connection = HTTPConnection("127.0.0.1", state.port, timeout=10)
    try:
        connection.request("POST", "/v1/stop", headers={"Authorization": f"Bearer {state.token}"})
        # A server that can't use its database refuses. It also stops once this file is gone.
        if connection.getresponse().status != 200 and home.running_server() == state:
            home.state.unlink(missing_ok=True)
    except OSError as error:
        if home.running_server() == state:
            raise _failure(home, f"The local server (process {state.pid}) is stuck") from error
    finally:
        connection.close()
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while home.server_is_alive() and home.running_server() in (None, state):
        _pause(home, deadline)
    return True


def change_setting(home: Home, name: str, value: str | None) -> None:
    """The server is stopped, so that the next command starts it with the new value."""
    import tomlkit

    from sovara_wire.server_settings import ServerSettings, setting_name

    ServerSettings.from_file(home.settings)
    text = home.settings.read_text(encoding="utf-8-sig") if home.settings.exists() else ""
    document = tomlkit.parse(text)
    for key in [key for key in document if setting_name(key) == name]:
        del document[key]
    if value:
        # The server runs elsewhere, so a folder must be named in full.
        is_folder = name == "embedding_model" and value != "none" and Path(value).is_dir()
        document[name] = str(Path(value).absolute()) if is_folder else value
    home.create()
    write_private(home.settings, tomlkit.dumps(document))
    stop(home)


def _settled(home: Home) -> LocalState | None:
    """Wait out a server that holds its lock but is still starting, or already stopping."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while (state := home.running_server()) is None and home.server_is_alive():
        _pause(home, deadline)
    return state


def _start(home: Home) -> LocalState:
    import subprocess

    home.state.unlink(missing_ok=True)
    # Its settings come from its home, not from whichever command happened to start it.
    environment = {key: value for key, value in os.environ.items() if not key.startswith(_SETTINGS)}
    with home.log.open("wb") as log:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "sovara_server.process.local", str(home.path)],
            stdin=subprocess.DEVNULL,
            # For the reason why it can't start, which a full disk would keep out of the log.
            stdout=subprocess.PIPE,
            stderr=log,
            cwd=home.path,
            env=environment,
            start_new_session=True,
            # With DETACHED_PROCESS, Windows ignores this and opens a window for the worker.
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    assert process.stdout
    deadline = time.monotonic() + _PATIENCE_SECONDS
    with process.stdout as report:
        while (state := home.running_server()) is None:
            # A hook that ran out of time may have left another server starting, which wins.
            if process.poll() is not None and not home.server_is_alive():
                raise _why_not_started(home, report.read())
            _pause(home, deadline)
    # It is meant to outlive this process, so there is nothing to warn of.
    process.returncode = 0
    return state


def _why_not_started(home: Home, report: bytes) -> Unreachable:
    try:
        reported = error_from_json(json.loads(report)["error"])
    except (ValueError, LookupError, TypeError):
        lines = home.log.read_text(errors="replace").splitlines()
        causes = [line for line in lines if line.strip() and not line.startswith("[")]
        cause = f": {causes[-1].strip().rstrip('.')}" if causes else ""
        return _failure(home, f"The local server could not start{cause}")
    kind = StorageFull if isinstance(reported, StorageFull) else Unreachable
    hint = reported.hint or f"See {home.log}."
    return kind(f"The local server could not start: {reported.message}", hint=hint)


def _is_outdated(state: LocalState) -> bool:
    def numbers(version: str) -> list[int]:
        return [int(part) for part in version.split(".") if part.isdigit()]

    return numbers(state.version) < numbers(__version__)


def _pause(home: Home, deadline: float) -> None:
    if time.monotonic() > deadline:
        raise _failure(home, f"The local server didn't answer in {_PATIENCE_SECONDS} seconds")
    time.sleep(0.01)


def _failure(home: Home, message: str) -> Unreachable:
    return Unreachable(f"{message}.", hint=f"See {home.log}.")
