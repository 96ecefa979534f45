"""Golden cases as JSON Lines."""

from sovara_cli.files.text import field_name, read_text, with_plain_newlines
from sovara_wire import codec, limits
from sovara_wire.cases import NewCase
from sovara_wire.errors import Invalid

_LISTS = ("files", "must_retrieve", "must_not_retrieve", "contains")


def read_cases(name: str) -> list[NewCase]:
    lines = with_plain_newlines(read_text(name, limits.REQUEST_BYTES)).split("\n")
    cases = [_case(line, f"{name}, line {n}") for n, line in enumerate(lines, 1) if line.strip()]
    if not cases:
        raise Invalid(f"{name} holds no case.")
    return cases


def _case(line: str, location: str) -> NewCase:
    try:
        record = codec.decode(line, dict[str, object], "The case")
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
