"""Opening a file of runs or spans so that it can be read twice, as lines of UTF-8."""

import io
import json
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from sovara_cli.assistants.transcripts.records import LONGEST_RECORD
from sovara_wire.errors import Invalid
from sovara_wire.limits import MIB


@contextmanager
def open_transcript(name: str) -> Iterator[IO[bytes]]:
    """`-` is standard input. A file is copied only if it must be, since it may be very large."""
    with ExitStack() as stack:

        def scratch() -> IO[bytes]:
            return stack.enter_context(SpooledTemporaryFile(max_size=16 * MIB))

        file = sys.stdin.buffer if name == "-" else stack.enter_context(Path(name).open("rb"))
        if not file.seekable():
            copy = scratch()
            shutil.copyfileobj(file, copy)
            copy.seek(0)
            file = copy
        start = file.tell()
        first_line = file.readline(LONGEST_RECORD)
        file.seek(start)
        encoding = json.detect_encoding(first_line)
        if not encoding.startswith("utf-8") or b"\r" in first_line.rstrip(b"\r\n"):
            try:
                file = _converted(file, encoding, scratch())
            except UnicodeError as error:
                raise Invalid(
                    f"{name} is not UTF-8.", hint="Give JSON in UTF-8, and not compressed."
                ) from error
        yield file


def _converted(file: IO[bytes], encoding: str, copy: IO[bytes]) -> IO[bytes]:
    """In UTF-8, with LF at the end of each line."""
    text = io.TextIOWrapper(file, encoding)
    try:
        while piece := text.read(MIB):
            copy.write(piece.encode())
    finally:
        # It would otherwise close the file, which may be standard input.
        text.detach()
    copy.seek(0)
    return copy
