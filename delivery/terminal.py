"""Running an assistant as a person does, in a terminal."""

import os
import pty
import select
import signal
import subprocess
import termios
import time
from contextlib import suppress

_QUIET_SECONDS = 10
_MOST_SECONDS = 90
# What a program asks a terminal before it draws: where the cursor is, and what kind it is.
_ANSWERS = {b"\x1b[6n": b"\x1b[1;1R", b"\x1b[c": b"\x1b[?62c"}


def run_until_quiet(command, folder, environment, model):
    """It is ended once the model's script is over and no more requests come. Returns its output."""
    terminal, its_side = pty.openpty()
    termios.tcsetwinsize(terminal, (40, 120))
    process = subprocess.Popen(
        ["setsid", "--ctty", *command],
        cwd=folder,
        env=environment | {"TERM": "xterm-256color"},
        stdin=its_side,
        stdout=its_side,
        stderr=its_side,
    )
    screen, requests = b"", 0
    ends_at = gives_up_at = time.monotonic() + _MOST_SECONDS
    try:
        while time.monotonic() < min(ends_at, gives_up_at) and process.poll() is None:
            if select.select([terminal], [], [], 0.2)[0]:
                drawn = os.read(terminal, 1 << 16)
                screen += drawn
                os.write(terminal, b"".join(_ANSWERS[each] for each in _ANSWERS if each in drawn))
            if len(model.requests) > requests and not model.turns:
                requests, ends_at = len(model.requests), time.monotonic() + _QUIET_SECONDS
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        os.close(terminal)
        os.close(its_side)
    return screen
