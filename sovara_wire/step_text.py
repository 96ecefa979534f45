"""A message's content, and a tool's arguments and result, as the text of a step."""

import json
import re
from collections.abc import Iterator
from typing import Any

_UNESCAPED = {r"\n": "\n", r"\r": "\r", r"\t": "\t", r"\"": '"', r"\\": "\\"}
_ESCAPE = re.compile("|".join(map(re.escape, _UNESCAPED)))
_BLOCK_TYPE = re.compile(r"^(input_|output_)?(text|image|image_url|audio|document|tool_reference)$")


def parsed(text: bytes | str) -> Any:
    """None unless it is JSON."""
    # Not msgspec, which refuses the half of an emoji that an assistant leaves when it cuts a text.
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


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
        # Other lists of records can have a "type" too, as validation errors do.
        case [{"type": str(kind)}, *_] if _BLOCK_TYPE.search(kind):
            return "\n".join(texts(output))
    return _fields_text(output)


def _fields_text(value: object) -> str:
    """As JSON without its escapes, which are hard to read and would hide a credential."""
    if value is None or isinstance(value, str):
        return value or ""
    return _ESCAPE.sub(lambda found: _UNESCAPED[found[0]], json.dumps(value, ensure_ascii=False))
