"""The JSON in which an assistant, or a person, hands in plans for candidates."""

from typing import Any

from sovara_cli.files.text import field_name
from sovara_wire import codec
from sovara_wire.errors import Invalid
from sovara_wire.plans import GivenPlan


def read(text: str, name: str) -> list[GivenPlan]:
    """A list of plans, by itself or as `plans`; or one plan. A code fence around it is ignored."""
    unfenced = text.strip().removeprefix("```json").strip("`")
    given = _plain(codec.decode(unfenced, object, name))
    if isinstance(given, dict):
        given = given["plans"] if given.keys() == {"plans"} else [given]
    plans = convert(given, name)
    if not plans:
        raise Invalid(f"{name} has no plans.")
    return plans


def convert(given: object, name: str) -> list[GivenPlan]:
    return codec.convert(_plain(given), list[GivenPlan], name)


def _plain(given: Any, depth: int = 5) -> Any:
    """Names as people type them, and null for a field that is left out."""
    if depth and isinstance(given, list):
        return [_plain(item, depth - 1) for item in given]
    if not (depth and isinstance(given, dict)):
        return given
    fields = {field_name(key): _plain(value, depth - 1) for key, value in given.items()}
    if isinstance(action := fields.get("action"), str):
        fields["action"] = action.strip().lower()
    return {key: value for key, value in fields.items() if value is not None}
