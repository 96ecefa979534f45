"""Progress bars, on stderr."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import click

from sovara_wire.retrieval import ModelStatus

_STALLED_SECONDS = 10
_SILENT_HUB_SECONDS = 3
_SECONDS_BEFORE_A_BAR = 0.5


def follow_download(poll: Callable[[], ModelStatus]) -> None:
    """Returns once the download has ended or stalled; the server carries on with it."""
    status = poll()
    if status.state != "downloading":
        return
    # A bar that is wider than the terminal wraps, and leaves a line behind at each step.
    with click.progressbar(
        length=100, label="Downloading the model", file=sys.stderr, show_eta=False, width=24
    ) as bar:
        deadline = time.monotonic() + _SILENT_HUB_SECONDS
        while status.state == "downloading" and time.monotonic() < deadline:
            time.sleep(0.1)
            earlier, status = status, poll()
            if status != earlier:
                deadline = time.monotonic() + _STALLED_SECONDS
            if status.total_bytes:
                bar.update(100 * status.received_bytes // status.total_bytes - bar.pos)


@contextmanager
def job_bar(label: str, *, hidden: bool) -> Iterator[Callable[[int, int], None]]:
    """Gives a function of what is done and the total. Work that ends at once shows no bar."""
    started = time.monotonic()
    with ExitStack() as stack:
        bar = None

        def advance(done: int, total: int) -> None:
            nonlocal bar
            if (
                hidden
                or time.monotonic() - started < _SECONDS_BEFORE_A_BAR
                or not sys.stderr.isatty()
            ):
                return
            bar = bar or stack.enter_context(
                click.progressbar(length=100, label=label, file=sys.stderr, show_eta=False)
            )
            bar.update(max(99 * done // max(total, 1) - bar.pos, 0))

        yield advance
        # `advance` stops at 99%, so this is what fills the bar.
        advance(100, 99)
