"""The JSON in which an agent reports what it learned from a run."""

from typing import Any

from sovara_cli.files.text import field_name
from sovara_wire import codec
from sovara_wire.learning import TraceFindings


def read(text: str, name: str) -> TraceFindings:
    # Models often put a code fence or a sentence around the object.
    start = text.index("{") if "{" in text else 0
    end = text.rindex("}") + 1 if "}" in text else len(text)
    # So that an error names the line that an editor shows.
    blank_lines = "\n" * text.count("\n", 0, start)
    return convert(codec.decode(blank_lines + text[start:end], dict[str, Any], name), name)


def convert(given: dict[str, Any], name: str) -> TraceFindings:
    fields = _fields(given)
    if isinstance(candidates := fields.get("candidates"), list):
        fields["candidates"] = [_candidate(c) if isinstance(c, dict) else c for c in candidates]
    return codec.convert(fields, TraceFindings, name)


def _candidate(given: dict[str, Any]) -> dict[str, Any]:
    fields = _fields(given)
    # Step 3 is as often written 3 as "3". But 6.1 and 6.10 are one number, so those need quotes.
    if isinstance(steps := fields.get("steps"), list):
        fields["steps"] = [str(step) if type(step) is int else step for step in steps]
    # Examples of the wrong shape don't cost the rule.
    if (examples := fields.get("examples")) is not None:
        listed = examples if isinstance(examples, list) else [examples]
        fields["examples"] = [example for example in listed if isinstance(example, str)]
    return fields


def _fields(given: dict[str, Any]) -> dict[str, Any]:
    """Also those of the objects inside it, such as a diagnosis."""
    return {
        field_name(key): _fields(value) if isinstance(value, dict) else value
        for key, value in given.items()
        if value is not None
    }
