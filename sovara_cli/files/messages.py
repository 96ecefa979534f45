"""A conversation's messages, as JSON or JSON Lines."""

from typing import Any

from sovara_cli.files.json_text import unfenced
from sovara_cli.files.text import read_text
from sovara_wire import codec, limits
from sovara_wire.errors import Invalid


def read_messages(name: str) -> list[Any]:
    """A list, an object that has one as `messages` or `input`, or one message a line."""
    text = unfenced(read_text(name, limits.REQUEST_BYTES))
    source = "Standard input" if name == "-" else name
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if len(lines) > 1 and _is_an_object(lines[0][1]):
        return [codec.decode(line, dict, f"{source}, line {number},") for number, line in lines]
    found = codec.decode(text, object, source)
    if isinstance(found, dict):
        found = [found] if "role" in found else found.get("messages", found.get("input"))
    if not isinstance(found, list):
        raise Invalid(
            f"{source} holds no list of messages.", hint='Write [{"role": "user", "content": "…"}].'
        )
    return found


def _is_an_object(line: str) -> bool:
    try:
        codec.decode(line, dict, "The line")
    except Invalid:
        return False
    return True
