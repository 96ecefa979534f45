"""Opening a file of runs or spans so that it can be read twice."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from sovara_wire.limits import MIB


@contextmanager
def open_transcript(name: str) -> Iterator[IO[bytes]]:
    """`-` is standard input. Only a pipe is copied, since a file may be very large."""
    with nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb") as file:
        if file.seekable():
            yield file
            return
        with SpooledTemporaryFile(max_size=16 * MIB) as copy:
            shutil.copyfileobj(file, copy)
            copy.seek(0)
            yield copy
