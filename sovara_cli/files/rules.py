"""The JSON that says how to split lessons into single rules."""

from sovara_cli.files.json_text import read_json, with_plain_fields
from sovara_wire import codec
from sovara_wire.tightening import Rule

_WHAT = "The list of rules"


def read_rules(name: str) -> list[Rule]:
    return codec.convert(with_plain_fields(read_json(name, object, _WHAT)), list[Rule], _WHAT)
