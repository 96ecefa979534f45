"""The steps that a model means when it cites them."""

import re
from collections.abc import Iterable

from sovara_server.store import traces
from sovara_server.store.database import Connection
from sovara_server.store.traces import TraceRow

MOST_STEPS = 50
_NUMBER = re.compile(r"\d+(?:\.\d+)*")


def real_steps(connection: Connection, trace: TraceRow, cited: Iterable[str]) -> list[str]:
    """Those that the trace has. "Step 3" cites 3, and "30-42" cites its two ends."""
    numbers = list(dict.fromkeys(_NUMBER.findall(" ".join(cited))))[:MOST_STEPS]
    real = traces.positions(connection, trace, numbers)
    return [number for number in numbers if number in real]
