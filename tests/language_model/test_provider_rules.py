"""The product's schemas through both SDKs, and proof that the mock refuses what the services do."""

import re
from importlib import import_module
from pathlib import Path
from typing import Literal

import anthropic
import openai
import pytest
from msgspec import Struct

import sovara_server
from sovara_server.language_model.gateway import Gateway
from sovara_wire.errors import ModelFailed
from sovara_wire.server_settings import ServerSettings
from tests.support.language_model import Raw
from tests.support.provider_rules import KEY

SERVER = Path(sovara_server.__file__).parent
# A call names its reply's type just before `use`, the count of tokens.
ASKED_FOR = re.compile(r"(?:gateway\.ask|_ask_whole)\([^()]*?\b([A-Z]\w+),\s*[\w.]*use\b")
HELLO = {"role": "user", "content": "{}"}
TEXT = {"type": "string"}


def reply_types():
    """Found in the source, so that a new one is tested without being listed."""
    for file in SERVER.rglob("*.py"):
        source = file.read_text()
        names = ASKED_FOR.findall(source)
        assert names or "gateway.ask(" not in source, f"No reply type was found in {file}."
        module = ".".join(file.relative_to(SERVER.parent).with_suffix("").parts)
        yield from (getattr(import_module(module), name) for name in names)


@pytest.fixture(params=["openai", "anthropic"])
def gateway(request, language_model, monkeypatch):
    for name, value in language_model.environment(request.param).items():
        monkeypatch.setenv(name, value)
    return Gateway(ServerSettings.from_environment())


def test_both_services_accept_every_schema(gateway, language_model):
    language_model.script = lambda *_: Raw(ending="refused")
    replies = set(reply_types())

    for reply in replies:
        with pytest.raises(ModelFailed, match="refused to reply"):
            gateway.ask("Answer.", {}, reply, gateway.meter())

    assert len(language_model.requests) == len(replies) >= 5


class Choice(Struct):
    action: Literal["add", "already_covered"] | None
    title: str


class Choices(Struct):
    choices: list[Choice]


def test_a_choice_may_come_back_in_another_letter_case(gateway, language_model):
    language_model.script = lambda *_: {"choices": [{"action": "Already_Covered", "title": "Add"}]}

    reply = gateway.ask("Choose.", {}, Choices, gateway.meter())

    assert reply.choices == [Choice("already_covered", "Add")]


def holding(**fields):
    closed = {"required": list(fields), "additionalProperties": False}
    return {"type": "object", "properties": fields, **closed}


def nested(depth):
    return holding(inner=nested(depth - 1)) if depth else TEXT


@pytest.mark.parametrize(
    ("provider", "change", "cause"),
    [
        ("openai", {"max_tokens": 5}, "max_completion_tokens"),
        ("openai", {"temperature": 0}, "temperature"),
        ("openai", {"num_ctx": 5}, "unknown parameter"),
        ("openai", {"messages": []}, "messages is required"),
        ("openai", {"headers": {"Authorization": "Bearer other"}}, "key"),
        ("openai", {"schema": TEXT}, "root"),
        ("openai", {"schema": holding(a=TEXT) | {"required": []}}, "not required"),
        ("openai", {"schema": holding(a={"type": "object"})}, "additionalProperties"),
        ("openai", {"schema": holding(a={"enum": ["a"]})}, "must have a type"),
        ("openai", {"schema": holding(a={"allOf": [TEXT]})}, "allOf"),
        ("openai", {"schema": nested(11)}, "nesting"),
        ("anthropic", {"max_tokens": None}, "max_tokens is required"),
        ("anthropic", {"max_completion_tokens": 5}, "unknown parameter"),
        ("anthropic", {"messages": [HELLO | {"role": "system"}, HELLO]}, "role system"),
        ("anthropic", {"messages": [HELLO | {"content": " "}]}, "empty"),
        ("anthropic", {"messages": [HELLO, HELLO | {"role": "assistant"}]}, "prefilled"),
        ("anthropic", {"headers": {"Authorization": "Bearer other"}}, "key"),
        ("anthropic", {"headers": {"anthropic-version": anthropic.omit}}, "version"),
        ("anthropic", {"schema": holding(a=TEXT | {"maxLength": 5})}, "maxLength"),
        ("anthropic", {"schema": holding(a={"$ref": "#"})}, "recursive"),
        ("anthropic", {"schema": holding(**{f"a{n}": {"anyOf": [TEXT]} for n in range(17)})}, "16"),
    ],
)
def test_the_mock_refuses_what_the_service_does(sdks, provider, change, cause):
    body = {"model": "any", "messages": [HELLO], **change}
    schema, headers = body.pop("schema", holding(a=TEXT)), body.pop("headers", {})
    if provider == "openai":
        path, named = "/chat/completions", {"name": "reply", "strict": True, "schema": schema}
        body["response_format"] = {"type": "json_schema", "json_schema": named}
    else:
        path = "/v1/messages"
        body.setdefault("max_tokens", 5)
        body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}

    with pytest.raises((openai.APIStatusError, anthropic.APIStatusError), match=cause):
        sdks[provider].post(path, cast_to=object, body=body, options={"headers": headers})


@pytest.fixture(scope="module")
def sdks(scripted_model):
    url = scripted_model.environment()["SOVARA_MODEL_BASE_URL"]
    settings = {"api_key": KEY, "base_url": url, "max_retries": 0}
    direct = {"trust_env": False}
    with (
        openai.OpenAI(**settings, http_client=openai.DefaultHttpx2Client(**direct)) as one,
        anthropic.Anthropic(**settings, http_client=anthropic.DefaultHttpxClient(**direct)) as two,
    ):
        yield {"openai": one, "anthropic": two}
