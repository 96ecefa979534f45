"""Golden cases as JSON Lines, or as a JSON list."""

from typing import Any

from sovara_cli.files.json_text import objects
from sovara_cli.files.text import field_name, read_text
from sovara_wire import codec, limits
from sovara_wire.cases import NewCase
from sovara_wire.errors import Invalid

_LISTS = ("files", "must_retrieve", "must_not_retrieve", "contains")


def read_cases(name: str) -> list[NewCase]:
    text = read_text(name, limits.REQUEST_BYTES)
    cases = [_case(record, location) for location, record in objects(text, name, "The case")]
    if not cases:
        raise Invalid(f"{name} holds no case.")
    return cases


def _case(record: dict[str, Any], location: str) -> NewCase:
    try:
        fields = {field_name(key): value for key, value in record.items() if value is not None}
        fields.pop("case_id", None)
        # The names that retrieval benchmarks use.
        if "query" in fields and "input" not in fields:
            fields["input"] = fields.pop("query")
        if "relevant" in fields and "must_retrieve" not in fields:
            fields["must_retrieve"] = fields.pop("relevant")
            fields["retrieves_nothing"] = not fields["must_retrieve"]
        fields |= {key: [fields[key]] for key in _LISTS if isinstance(fields.get(key), str)}
        return codec.convert({**fields, "location": location}, NewCase, "The case")
    except Invalid as error:
        raise error.at(location) from error
