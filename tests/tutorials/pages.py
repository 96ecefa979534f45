"""Reading the steps of a page, and comparing real output with what the page shows.

A `console` block holds commands after `$ `, each followed by all of its output. Any other block is
a file if the text before it ends like "Save this as `NAME`:". Output is compared word by word, and:

- `...` stands for any text, and `[exit 6]` for a status other than 0.
- An ID or a `sovara_NAME_TOKEN` stands for the real one, in later commands too.
- A time stands for any time.
- In a block after `<!-- numbers vary -->`, a number stands for any number.
"""

import re
from typing import NamedTuple

_BLOCK = re.compile(r"([^\n]*)\n+```(\w+)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
_FILE_NAME = re.compile(r"Save (?:this|it) as `([^`]+)`:$")
_STAND_IN = r"\b(?:[0-9a-f]{16}|[0-9a-f]{8}|sovara_[A-Z]+_TOKEN)\b"
_TIME = r"\d{4}-\d\d-\d\d \d\d:\d\d"
_NUMBER = r"\d+(?:\.\d+)?"
_PART = re.compile(
    rf"(?P<gap> ?\.\.\. ?)|(?P<stand_in>{_STAND_IN})|(?P<time>{_TIME})|(?P<number>{_NUMBER})|."
)


class File(NamedTuple):
    name: str
    text: str


class Command(NamedTuple):
    line: str
    output: str
    numbers_vary: bool = False


def steps(page):
    for before, language, text in _BLOCK.findall(page):
        if language == "console":
            for entry in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                yield Command(*_split(entry), numbers_vary=before == "<!-- numbers vary -->")
        elif name := _FILE_NAME.search(before):
            yield File(name[1], text)


def _split(entry):
    """A command goes on after a backslash or a pipe, and inside single quotes."""
    line, _, output = entry.partition("\n")
    while output and (line.endswith(("\\", "|")) or line.count("'") % 2):
        more, _, output = output.partition("\n")
        line += f"\n{more}"
    return line, output


class Reader:
    """Remembers which real ID or token each of the page's stands for, as a person would."""

    def __init__(self):
        self.real = {}

    def typed(self, line):
        return re.sub(_STAND_IN, lambda found: self.real[found[0]], line)

    def recognises(self, command, output):
        new = []

        def pattern(part):
            text = part[0]
            if part.lastgroup == "gap":
                return ".*?"
            if part.lastgroup == "time":
                return _TIME
            if part.lastgroup == "number" and command.numbers_vary:
                return _NUMBER
            if part.lastgroup != "stand_in":
                return re.escape(text)
            if text in self.real:
                return self.real[text]
            if text in new:
                return f"(?P=_{text})"
            new.append(text)
            shape = r"sovara_\w+" if text.startswith("sovara_") else f"[0-9a-f]{{{len(text)}}}"
            return f"(?P<_{text}>{shape})"

        expected = _PART.sub(pattern, " ".join(command.output.split()))
        # A gap never hides a failure.
        if _exit_status(output) != _exit_status(command.output):
            return False
        found = re.fullmatch(expected, " ".join(output.split()))
        if found:
            self.real.update(zip(new, found.groups(), strict=True))
        return found is not None


def _exit_status(output):
    return re.findall(r"^\[exit (\d+)\]$", output, re.MULTILINE)
