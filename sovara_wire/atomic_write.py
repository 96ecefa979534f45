"""Writing a file in one step. The hook uses it, so it imports only the standard library."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedWriter
from pathlib import Path


@contextmanager
def replacing(file: Path, *, private: bool = False) -> Iterator[BufferedWriter]:
    """A draft that takes the file's place if the block succeeds, and is deleted if it fails.

    A private one is readable by this user alone from its first byte.
    """
    mode = 0o600 if private else 0o666
    # Not named after the file, whose name may already be as long as a name can be.
    draft = file.with_name(f".sovara-{os.urandom(4).hex()}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as opened:
            yield opened
        draft.replace(file)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
