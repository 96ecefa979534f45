"""What the formats' readers share.

Importing again skips steps by count, so a reader never looks ahead or holds a step back until the
end: a tool's step comes when its result does.
"""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar

from sovara_cli.assistants.transcripts.records import parsed
from sovara_cli.assistants.transcripts.rewinds import Numbered
from sovara_wire.traces import NewStep, StepKind

_UNESCAPED = {r"\n": "\n", r"\r": "\r", r"\t": "\t", r"\"": '"', r"\\": "\\"}
_ESCAPE = re.compile("|".join(map(re.escape, _UNESCAPED)))


class UnknownRecord(Exception):
    """A record that the reader can't use, with its type."""


class Reader(ABC):
    source: ClassVar[str]

    def __init__(self) -> None:
        self.session: str | None = None
        self.folder: str | None = None
        self._calls: dict[str, tuple[str | None, str]] = {}

    @staticmethod
    @abstractmethod
    def recognises(record: dict[str, Any]) -> bool: ...

    @abstractmethod
    def steps(self, record: dict[str, Any]) -> Iterator[NewStep]: ...

    @staticmethod
    def rewound(records: Numbered) -> set[int]:
        """The positions of the records that the user took back."""
        return set()

    def has_failed(self, flag: object, output: str) -> bool:
        """`flag` is a result's `is_error`, which an assistant sets on every failure."""
        return flag is True

    def call(self, key: object, name: object, arguments: object) -> None:
        self._calls[str(key)] = name if isinstance(name, str) else None, input_text(arguments)

    def result(self, key: object, output: str, *, error: bool) -> NewStep:
        name, text = self._calls.pop(str(key), (None, ""))
        return NewStep(kind="tool", name=name, text=text, output=output, error=error)

    def tool_blocks(self, content: object) -> Iterator[NewStep]:
        """Calls and results as Anthropic's messages have them."""
        for block in content if isinstance(content, list) else ():
            match block:
                case {"type": "tool_use", "id": key}:
                    self.call(key, block.get("name"), block.get("input"))
                case {"type": "tool_result", "tool_use_id": key}:
                    output = output_text(block.get("content"))
                    failed = self.has_failed(block.get("is_error"), output)
                    yield self.result(key, output, error=failed)


def message_steps(kind: StepKind, content: object) -> Iterator[NewStep]:
    if text := "\n".join(texts(content)):
        yield NewStep(kind=kind, text=text)


def texts(content: object) -> Iterator[str]:
    """Of a string or a list of blocks. Images and thinking are left out."""
    for block in content if isinstance(content, list) else [content]:
        match block:
            case str(text) | {"text": str(text)} | {"refusal": str(text)} if text.strip():
                yield text


def input_text(arguments: object) -> str:
    if isinstance(arguments, str) and isinstance(fields := parsed(arguments), dict):
        arguments = fields
    match arguments:
        case (
            {"command": [_, "-lc" | "-c", str(line)]} | {"command": str(line)} | {"cmd": str(line)}
        ):
            return line
        case {"command": list(words)}:
            return " ".join(map(str, words))
    return _fields_text(arguments)


def output_text(output: object) -> str:
    match output:
        case [{"type": str()}, *_]:
            return "\n".join(texts(output))
    return _fields_text(output)


def _fields_text(value: object) -> str:
    """As JSON without its escapes, which are hard to read and would hide a credential."""
    if value is None or isinstance(value, str):
        return value or ""
    return _ESCAPE.sub(lambda found: _UNESCAPED[found[0]], json.dumps(value, ensure_ascii=False))
