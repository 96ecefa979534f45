"""Ending a local server that can't go on, and telling the command that started it why."""

import json
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sovara_wire.errors import SovaraError
from sovara_wire.home import Home

# A pipe to the command that started the server, which works even when the disk is full.
_STDOUT = 1


@contextmanager
def exit_on_failure(home: Home) -> Iterator[None]:
    """From any thread. A process that lived on would hold the lock, and stall every command."""
    try:
        with home.explaining_a_full_disk():
            yield
    except Exception as error:
        try:
            if isinstance(error, SovaraError):
                with suppress(OSError):  # That command may have stopped waiting.
                    os.write(_STDOUT, json.dumps(error.to_json()).encode())
                print(error.message, file=sys.stderr, flush=True)
            else:
                traceback.print_exc()
        finally:
            os._exit(1)
