"""Small pieces of terminal output. All of users' text goes through `safe` or `line`."""

import re
import shutil
from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import Any

import click

from sovara_wire.deferred import left_out
from sovara_wire.short_text import cut, one_line

# Controls can move the cursor or repaint the screen, and the rest can reorder or hide text.
_UNSAFE = (
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff\ud800-\udfff"
    "\U000e0000-\U000e007f]"
)
_COLOURS = {
    "green": ("open", "clean", "passed", "fixed", "gains"),
    "magenta": ("applied",),
    "yellow": ("warning", "warnings", "untested", "pushes out"),
    "red": ("error", "errors", "failed", "broken", "loses"),
}


def safe(text: str) -> str:
    # Most text has none of them, and compiling the pattern takes longer than looking.
    if text.replace("\n", "").isprintable():
        return text
    return re.sub(_UNSAFE, lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def line(text: str, width: int | None = None) -> str:
    flat = safe(one_line(text))
    return flat if width is None else cut(flat, width)


def short(identifier: str | None) -> str:
    return click.style((identifier or "")[:8], fg="yellow")


def coloured(word: str) -> str:
    """A status or a verdict."""
    return click.style(word, fg=next((fg for fg, words in _COLOURS.items() if word in words), None))


def bold(text: str) -> str:
    return click.style(text, bold=True)


def dim(text: str) -> str:
    return click.style(text, dim=True)


def folder(path: str) -> str:
    return click.style(line(path) or "/", fg="blue")


def when(timestamp: str) -> str:
    from datetime import datetime

    return datetime.fromisoformat(timestamp).astimezone().strftime("%Y-%m-%d %H:%M")


def indent(text: str, margin: str = "  ") -> str:
    return "\n".join(margin + row if row else "" for row in text.split("\n"))


def room(taken: int) -> int:
    """Columns left for a table's widest field."""
    return max(shutil.get_terminal_size((100, 24)).columns - taken, 30)


def table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    heads, body = [dim(header.upper()) for header in headers], list(rows)
    is_narrow = all(cell.replace("…", "").isascii() for row in body for cell in row)
    tabulate = _tabulate(wide_characters=not is_narrow)
    return str(tabulate.tabulate(body, heads, tablefmt="plain", disable_numparse=True))


def _tabulate(*, wide_characters: bool) -> Any:
    """It would always import wcwidth, which takes a seventh of a command's time."""
    with left_out("wcwidth"):
        module: Any = import_module("tabulate")
    if wide_characters:
        module.wcwidth, module.WIDE_CHARS_MODE = import_module("wcwidth"), True
    return module


def fields(pairs: Iterable[tuple[str, str | None]]) -> str:
    shown = [(name, value) for name, value in pairs if value]
    width = max((len(name) for name, _ in shown), default=0)
    return "\n".join(
        f"{dim(name.ljust(width))}  {indent(value, ' ' * (width + 2)).lstrip(' ')}"
        for name, value in shown
    )


def next_step(label: str, command: str) -> str:
    return f"{label}:\n  {bold(safe(command))}"
