"""A reply's JSON Schema, in the subset that both providers' strict modes accept."""

from typing import Any

import msgspec

Schema = dict[str, Any]


def schema_of(reply: type) -> Schema:
    """With the reply's own object at the top."""
    definitions = msgspec.json.schema(reply)["$defs"]
    strict = {name: _strict(definition) for name, definition in definitions.items()}
    top = strict.pop(reply.__name__)
    return top | ({"$defs": strict} if strict else {})


def _strict(schema: Schema) -> Schema:
    """Every field is required and typed, and no other is allowed. Bounds are checked on reading."""
    if "$ref" in schema:
        return {"$ref": schema["$ref"]}
    strict = {key: value for key, value in schema.items() if key in ("type", "description", "enum")}
    if "enum" in schema and all(isinstance(choice, str) for choice in schema["enum"]):
        strict["type"] = "string"
    if "anyOf" in schema:
        strict["anyOf"] = [_strict(choice) for choice in schema["anyOf"]]
    if "items" in schema:
        strict["items"] = _strict(schema["items"])
    if "properties" in schema:
        fields = {name: _strict(field) for name, field in schema["properties"].items()}
        strict |= {"properties": fields, "required": list(fields), "additionalProperties": False}
    return strict


def with_exact_choices(value: Any, schema: Schema, definitions: dict[str, Schema]) -> Any:
    """Anthropic's strict mode may return an enum's value in another letter case."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].removeprefix("#/$defs/")]
    for choice in schema.get("anyOf", ()):
        value = with_exact_choices(value, choice, definitions)
    if isinstance(value, str) and "enum" in schema:
        by_lower_case = {str(choice).lower(): choice for choice in schema["enum"]}
        return by_lower_case.get(value.lower(), value)
    if isinstance(value, list) and "items" in schema:
        return [with_exact_choices(item, schema["items"], definitions) for item in value]
    if isinstance(value, dict) and "properties" in schema:
        return {
            name: with_exact_choices(field, schema["properties"].get(name, {}), definitions)
            for name, field in value.items()
        }
    return value
