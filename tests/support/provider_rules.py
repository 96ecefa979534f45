"""What OpenAI's Chat Completions API and Anthropic's Messages API refuse.

The sources are OpenAI's "Structured outputs" guide (Supported schemas), Anthropic's "Structured
outputs schema rules", and each SDK's own list of parameters. The mock stands for a reasoning
model, which accepts the least.
"""

import json
import re
from collections import Counter
from functools import cache

KEY = "the-key"
_SHARED_KEYWORDS = {
    *("type", "title", "description", "properties", "required", "additionalProperties"),
    *("items", "enum", "const", "anyOf", "$ref", "$defs", "format", "pattern", "minItems"),
}
_OPENAI_KEYWORDS = _SHARED_KEYWORDS | {
    *("maxItems", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
}
_ANTHROPIC_KEYWORDS = _SHARED_KEYWORDS | {"default", "allOf", "definitions"}


class Refusal(Exception):
    def __init__(self, message, status=400):
        super().__init__(message)
        self.status = status


def check(path, headers, request):
    """Raises the `Refusal` that the service would answer with."""
    if path in ("/chat/completions", "/v1/chat/completions"):
        _check_openai(headers, request)
    elif path == "/v1/messages":
        _check_anthropic(headers, request)
    else:
        raise Refusal(f"There is no route {path}.", 404)


def _require(holds, message, status=400):
    if not holds:
        raise Refusal(message, status)


@cache
def _parameters(provider):
    if provider == "openai":
        from openai.types.chat.completion_create_params import (
            CompletionCreateParamsNonStreaming as Parameters,
        )
    else:
        from anthropic.types.message_create_params import (
            MessageCreateParamsNonStreaming as Parameters,
        )
    return set(Parameters.__annotations__)


def _check_shared(provider, request, required, roles):
    for name in required:
        _require(request.get(name), f"{name} is required.")
    _require(request.get("temperature", 1) == 1, "temperature can't be set for this model.")
    _require(request.get("top_p", 1) == 1, "top_p can't be set for this model.")
    for name in request:
        _require(name in _parameters(provider), f"{name} is an unknown parameter.")
    for message in request["messages"]:
        _require(message.get("role") in roles, f"The role {message.get('role')} is not accepted.")
        _require(message.get("content") is not None, "A message's content is required.")


def _check_openai(headers, request):
    _require(headers.get("Authorization") == f"Bearer {KEY}", "The key is incorrect.", 401)
    _require("max_tokens" not in request, "max_tokens is unsupported: use max_completion_tokens.")
    roles = ("system", "developer", "user", "assistant", "tool")
    _check_shared("openai", request, ("model", "messages"), roles)
    most = request.get("max_completion_tokens", 1)
    _require(isinstance(most, int) and 1 <= most <= 128_000, "max_completion_tokens is invalid.")
    wanted = request.get("response_format", {})
    if wanted.get("type") == "json_object":
        _require("json" in json.dumps(request["messages"]).lower(), "No message mentions JSON.")
    if wanted.get("type") == "json_schema":
        named = wanted["json_schema"]
        _require(re.fullmatch(r"[\w-]{1,64}", named.get("name", "")), "The name is invalid.")
        if named.get("strict"):
            _check_openai_schema(named["schema"])


def _check_openai_schema(root):
    _require(root.get("type") == "object" and "anyOf" not in root, "The root must be an object.")
    properties, choices = [], []
    for schema, depth, _ in _walk(root, root, _OPENAI_KEYWORDS):
        _require(schema.keys() & {"type", "anyOf", "$ref"}, "A schema must have a type.")
        _require(depth <= 10, "The schema has over 10 levels of nesting.")
        _require("$ref" not in schema or len(schema) == 1, "$ref can't have keywords beside it.")
        fields = list(schema.get("properties", ()))
        _require(sorted(schema.get("required", ())) == sorted(fields), "A field is not required.")
        properties += fields
        choices += map(str, schema.get("enum", ()))
    _require(len(properties) <= 5_000, "The schema has over 5,000 properties.")
    _require(len(choices) <= 1_000, "The schema has over 1,000 enum values.")
    names = "".join([*properties, *choices, *root.get("$defs", ())])
    _require(len(names) <= 120_000, "The schema's names have over 120,000 characters.")


def _check_anthropic(headers, request):
    # Older SDKs send the key in x-api-key, and newer ones as a bearer token.
    key = headers.get("x-api-key") or headers.get("Authorization", "").removeprefix("Bearer ")
    _require(key == KEY, "The key is incorrect.", 401)
    version = headers.get("anthropic-version", "")
    _require(re.match(r"\d{4}-\d\d-\d\d", version), "anthropic-version is required.")
    _check_shared("anthropic", request, ("model", "messages", "max_tokens"), ("user", "assistant"))
    most = request["max_tokens"]
    _require(isinstance(most, int) and 1 <= most <= 128_000, "max_tokens is invalid.")
    for message in request["messages"]:
        content = message["content"]
        _require(content.strip() if isinstance(content, str) else content, "A message is empty.")
    if wanted := request.get("output_config", {}).get("format"):
        _require(request["messages"][-1]["role"] == "user", "A JSON reply can't be prefilled.")
        _require(wanted.keys() == {"type", "schema"}, "The format takes only a type and a schema.")
        _check_anthropic_schema(wanted["schema"])


def _check_anthropic_schema(root):
    counts = Counter()
    for schema, _, is_recursive in _walk(root, root, _ANTHROPIC_KEYWORDS):
        _require(not is_recursive, "The schema is recursive.")
        _require(schema.get("minItems", 0) <= 1, "minItems must be 0 or 1.")
        _require(not ("anyOf" in schema and "type" in schema), "anyOf can't have a type beside it.")
        for name, field in schema.get("properties", {}).items():
            counts["optional"] += name not in schema.get("required", ())
            counts["unions"] += "anyOf" in field or isinstance(field.get("type"), list)
    _require(counts["optional"] <= 24, "The schema has over 24 optional parameters.")
    _require(counts["unions"] <= 16, "The schema has over 16 parameters with union types.")


def _walk(schema, root, keywords, depth=1, inside=()):
    """Each part, its depth and whether it refers to itself, under the rules that both share."""
    for keyword in schema:
        _require(keyword in keywords, f"The keyword {keyword} is not supported.")
    if schema.get("type") == "object":
        _require(schema.get("additionalProperties") is False, "additionalProperties must be false.")
    _require(schema.get("type") != "array" or "items" in schema, "An array must have items.")
    reference = schema.get("$ref")
    is_recursive = reference == "#" or reference in inside
    yield schema, depth, is_recursive
    if reference and not is_recursive:
        target = root.get("$defs", {}).get(reference.removeprefix("#/$defs/"))
        _require(target, f"{reference} is not defined.")
        yield from _walk(target, root, keywords, depth, (*inside, reference))
    for choice in (*schema.get("anyOf", ()), *schema.get("allOf", ())):
        yield from _walk(choice, root, keywords, depth, inside)
    for field in schema.get("properties", {}).values():
        yield from _walk(field, root, keywords, depth + 1, inside)
    if "items" in schema:
        yield from _walk(schema["items"], root, keywords, depth + 1, inside)
