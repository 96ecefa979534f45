"""The state that one hook call leaves for the next, as files under SOVARA_HOME.

Only a session's own file holds any of the user's text. A failure to write is ignored.
"""

import json
import time
from contextlib import suppress
from pathlib import Path

from sovara_cli.assistants.hook.event import short_hash
from sovara_cli.assistants.hook.session import Session
from sovara_cli.client import settings
from sovara_wire import __version__
from sovara_wire.home import Home

BACK_OFF_SECONDS = 30
# A local server that has given no answer this long after it was started counts as failed.
START_SECONDS = 30
_KEPT_SECONDS = 14 * 86_400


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

    def loading(self, project: str) -> None:
        """Note that a call has waited in vain for this project's copy."""
        self._write(self._file("loading", project), "")

    def is_loading(self, project: str) -> bool:
        return _is_newer(self._file("loading", project), BACK_OFF_SECONDS)

    def starting(self, *, anew: bool) -> None:
        """Note when the local server began to start. An earlier note stands unless `anew`."""
        self._write(self._folder / "starting", "", "w" if anew else "x")

    def is_starting(self) -> bool:
        return _is_newer(self._folder / "starting", START_SECONDS)

    def stopped_starting(self) -> None:
        with suppress(OSError):
            (self._folder / "starting").unlink()

    def session(self, name: str) -> Session:
        return Session(self._file("session", name) if name else None)

    def repository_settings(self, file: Path | None) -> settings.RepositorySettings:
        """Kept for as long as the file's bytes stay the same, since tomllib is slow to import."""
        if file is None:
            return settings.RepositorySettings()
        text, copy = file.read_bytes().decode("latin-1"), self._file("settings", str(file))
        with suppress(OSError, ValueError, TypeError):
            version, known_text, values = json.loads(copy.read_bytes())
            if (version, known_text) == (__version__, text):
                return settings.RepositorySettings(*values)
        found = settings.read_repository_settings(file)
        self._write(copy, json.dumps([__version__, text, found]))
        return found

    def remove_old(self) -> None:
        with suppress(OSError):
            for file in self._folder.glob("*-*"):
                if time.time() - file.stat().st_mtime > _KEPT_SECONDS:
                    file.unlink()

    def _file(self, kind: str, key: str) -> Path:
        return self._folder / f"{kind}-{short_hash(key)}"

    def _write(self, file: Path, text: str, mode: str = "w") -> None:
        with suppress(OSError):
            if not self._folder.is_dir():
                self._home.create()
                self._folder.mkdir(exist_ok=True)
            with file.open(mode, encoding="utf-8") as out:
                out.write(text)


def _is_newer(file: Path, seconds: float) -> bool:
    return 0 <= time.time() - (_modified(file) or 0) < seconds


def _modified(file: Path) -> float | None:
    try:
        return file.stat().st_mtime
    except OSError:
        return None
