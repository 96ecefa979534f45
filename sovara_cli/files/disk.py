"""A user's folder that sovara writes into. Nothing in it is reached through a link."""

import os
import stat
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path

from sovara_wire.atomic_write import replacing

NOT_A_FILE = "not a file"


def digest(data: bytes) -> str:
    """Git may turn LF into CRLF, which is no edit."""
    return sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:32]


def folder_of(name: str) -> str:
    return name[: name.rfind("/") + 1]


class Disk:
    def __init__(self, folder: Path) -> None:
        self.root = folder.resolve()
        self._is_blocked: Callable[[str], bool] = cache(self._blocked)

    def digest_of(self, name: str) -> str | None:
        """None if the name is free, and NOT_A_FILE if a link or the like is in the way."""
        if self._is_blocked(folder_of(name)):
            return NOT_A_FILE
        file = self.root / name
        try:
            return digest(file.read_bytes()) if stat.S_ISREG(file.lstat().st_mode) else NOT_A_FILE
        except FileNotFoundError:
            return None

    def write(self, name: str, data: bytes) -> None:
        """In one step, since half a file would pass for an edited one."""
        file = self.root / name
        file.parent.mkdir(parents=True, exist_ok=True)
        with replacing(file) as draft:
            draft.write(data)

    def remove(self, name: str) -> None:
        """With the folders that this leaves empty."""
        (self.root / name).unlink()
        with suppress(OSError):
            for folder in Path(name).parents[:-1]:
                (self.root / folder).rmdir()

    def _blocked(self, folder: str) -> bool:
        if not folder:
            return False
        path = self.root / folder
        # Resolving finds Windows' junctions too, which are not symbolic links.
        return self._is_blocked(folder_of(folder[:-1])) or (
            os.path.lexists(path) and (not path.is_dir() or path.resolve() != path)
        )
