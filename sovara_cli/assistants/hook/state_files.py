"""The state that one hook call leaves for the next, as files under SOVARA_HOME.

None of it holds a prompt, a command or an error's text. A failure to write is ignored.
"""

import json
import os
import time
import zlib
from contextlib import suppress
from pathlib import Path

from sovara_wire.home import Home

RESET = "reset"
BACK_OFF_SECONDS = 30
# A local server that has given no answer this long after it was started counts as failed.
START_SECONDS = 30
_KEPT_SECONDS = 14 * 86_400
# Two hosts' settings that both fire for one event do so within this time.
_SAME_EVENT_SECONDS = 3


class HookState:
    def __init__(self, home: Home) -> None:
        self._home, self._folder = home, home.path / "hooks"

    def fired(self, host: str) -> None:
        self._write(self._folder / f"{host}.fired", "")

    def last_fired(self, host: str) -> float | None:
        return _modified(self._folder / f"{host}.fired")

    def failed(self, host: str, message: str, hint: str | None) -> None:
        self._write(self._folder / f"{host}.error", json.dumps([time.time(), message, hint]))

    def last_error(self, host: str) -> tuple[float, str, str | None] | None:
        try:
            at, message, hint = json.loads((self._folder / f"{host}.error").read_bytes())
        except (OSError, ValueError):
            return None
        return at, message, hint

    def answered(self, host: str) -> None:
        self._write(self._folder / f"{host}.answered", "")

    def last_answered(self, host: str) -> float | None:
        return _modified(self._folder / f"{host}.answered")

    def back_off(self, server: str) -> None:
        self._write(self._file("dead", server), "")

    def is_backing_off(self, server: str) -> bool:
        return _is_newer(self._file("dead", server), BACK_OFF_SECONDS)

    def starting(self, *, anew: bool) -> None:
        """Note when the local server began to start. An earlier note stands unless `anew`."""
        self._write(self._folder / "starting", "", "w" if anew else "x")

    def is_starting(self) -> bool:
        return _is_newer(self._folder / "starting", START_SECONDS)

    def stopped_starting(self) -> None:
        with suppress(OSError):
            (self._folder / "starting").unlink()

    def reset_session(self, session: str, configured_host: str) -> None:
        """Have the session's next request reset it, unless another host's entry just has."""
        last = self._file("forgot", session)
        with suppress(OSError):
            if (
                last.read_text() != configured_host
                and time.time() - last.stat().st_mtime < _SAME_EVENT_SECONDS
            ):
                return
        self._write(last, configured_host)
        self.add_unreported(session, [RESET])

    def add_unreported(self, session: str, entries: list[str]) -> None:
        """What the server must still be told: `RESET`, or the ID of an abandoned request."""
        self._write(self._file("owed", session), "".join(f"{entry}\n" for entry in entries), "a")

    def take_unreported(self, session: str) -> list[str]:
        """Return the entries and clear them. Of parallel calls, only one gets them."""
        file = self._file("owed", session)
        try:
            taken = file.replace(file.with_suffix(f".{os.getpid()}"))
        except OSError:
            return []
        entries = list(dict.fromkeys(taken.read_text().split()))
        taken.unlink()
        return entries

    def is_first(self, kind: str, session: str) -> bool:
        return self._write(self._file(kind, session), "", "x")

    def remove_old(self) -> None:
        with suppress(OSError):
            for file in self._folder.glob("*-*"):
                if time.time() - file.stat().st_mtime > _KEPT_SECONDS:
                    file.unlink()

    def _file(self, kind: str, key: str) -> Path:
        data = key.encode(errors="replace")
        return self._folder / f"{kind}-{zlib.crc32(data):08x}{zlib.adler32(data):08x}"

    def _write(self, file: Path, text: str, mode: str = "w") -> bool:
        try:
            if not self._folder.is_dir():
                self._home.create()
                self._folder.mkdir(exist_ok=True)
            with file.open(mode, encoding="utf-8") as out:
                out.write(text)
        except OSError:
            return False
        return True


def _is_newer(file: Path, seconds: float) -> bool:
    return 0 <= time.time() - (_modified(file) or 0) < seconds


def _modified(file: Path) -> float | None:
    try:
        return file.stat().st_mtime
    except OSError:
        return None
