"""What files held before sovara changed them, kept under SOVARA_HOME."""

import json
import os
from hashlib import sha256
from pathlib import Path

from sovara_cli.files.disk import digest
from sovara_wire.home import Home, write_private


class Originals:
    def __init__(self, home: Home) -> None:
        self._home = home

    def of(self, file: Path, now: str | None) -> str | None:
        """The text to go back to: `now` itself if someone else has changed the file since."""
        try:
            original, written = json.loads(self._record(file).read_bytes())
        except (OSError, ValueError, TypeError):
            return now
        return original if now is not None and written == digest(now.encode()) else now

    def keep(self, file: Path, before: str | None, after: str) -> None:
        record = [self.of(file, before), digest(after.encode())]
        self._home.create()
        self._record(file).parent.mkdir(exist_ok=True)
        # Settings may hold another tool's secrets.
        write_private(self._record(file), json.dumps(record))

    def forget(self, file: Path) -> None:
        self._record(file).unlink(missing_ok=True)

    def _record(self, file: Path) -> Path:
        return self._home.path / "originals" / sha256(os.fsencode(file)).hexdigest()[:32]
