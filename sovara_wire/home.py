"""The files under SOVARA_HOME through which commands find their server.

Only light modules of the standard library are imported: every command pays for this one.
"""

import errno
import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sovara_wire.atomic_write import replacing
from sovara_wire.errors import StorageFull
from sovara_wire.named_tuple import NamedTuple


class LocalState(NamedTuple):
    port: int
    token: str
    version: str
    pid: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"


class Home:
    def __init__(self, path: str | Path | None = None) -> None:
        chosen = path or os.environ.get("SOVARA_HOME") or "~/.sovara"
        self.path = Path(chosen).expanduser().absolute()
        self.database = self.path / "sovara.db"
        self.settings = self.path / "server.toml"
        self.log = self.path / "server.log"
        self.state = self.path / "server.json"
        self.server_lock = self.path / "server.lock"
        self.start_lock = self.path / "start.lock"
        self.copies = self.path / "copies"
        self.logins = self.path / "logins.json"
        self.logins_lock = self.path / "logins.lock"
        self.personal = self.path / "personal-project"
        self.sidecar_copies = self.path / "sidecar"
        self.sidecar_lock = self.path / "sidecar.lock"

    def create(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path.chmod(0o700)

    @contextmanager
    def explaining_a_full_disk(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            raise StorageFull(
                f"The disk that holds {self.path} is full: {error.strerror}.",
                hint="Free some space, then retry.",
            ) from error

    def personal_project(self) -> str | None:
        """The ID of the local project whose lessons join every assistant's session."""
        try:
            return self.personal.read_text(encoding="utf-8", errors="replace").strip() or None
        except OSError:
            return None

    def server_is_alive(self) -> bool:
        """Only the lock tells: a process ID or a port may by now be someone else's."""
        try:
            # Not for writing, so that a command in a read-only sandbox still finds the server.
            descriptor = os.open(self.server_lock, os.O_RDONLY)
        except FileNotFoundError:
            return False
        try:
            return not _try_lock(descriptor, shared=True)
        finally:
            os.close(descriptor)

    def running_server(self) -> LocalState | None:
        # The lock is tested first, since a starter removes the old state before it is taken.
        if not self.server_is_alive():
            return None
        try:
            return LocalState(**json.loads(self.state.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return None


def write_private(path: Path, text: str) -> None:
    """Replace a file in one step, readable by this user alone from its first byte."""
    with replacing(path, private=True) as draft:
        draft.write(text.encode())


def take_lock(path: Path, timeout: float) -> int | None:
    """Return a descriptor that holds the lock until it closes, or None after the timeout."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    deadline = time.monotonic() + timeout
    while not _try_lock(descriptor, shared=False):
        if time.monotonic() >= deadline:
            os.close(descriptor)
            return None
        time.sleep(0.01)
    return descriptor


def _try_lock(descriptor: int, *, shared: bool) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
