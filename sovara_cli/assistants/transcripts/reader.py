"""What the formats' readers share.

Importing again skips steps by count, so a reader never looks ahead or holds a step back until the
end: a tool's step comes when its result does.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar

from sovara_cli.assistants.transcripts.rewinds import Numbered
from sovara_wire.step_text import input_text, output_text, texts
from sovara_wire.traces import NewStep, StepKind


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
