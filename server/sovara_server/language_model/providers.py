"""One call to a language model, through its provider's own SDK."""

import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NamedTuple

from sovara_wire.connecting import is_loopback
from sovara_wire.errors import ModelFailed

_RETRIES = 2
# A reasoning model's thinking counts against this. GPT-4o refuses a higher limit.
OUTPUT_TOKENS = 16_384
_HINTS = {
    401: "Check the provider's key.",
    402: "Check the account's credit and spending limit with the provider.",
    403: "Check that the provider's key may use this model.",
    404: "Check the model's name and base URL.",
}
_REJECTED = (
    "It would reject the same request again. Check that the model supports structured output, "
    "and that the server's model_context and model_output_tokens are within the model's limits."
)
_deadline: ContextVar[float] = ContextVar("deadline")


class ModelSettings(NamedTuple):
    name: str
    base_url: str
    key: str
    output_tokens: int | None


class Prompt(NamedTuple):
    instructions: str
    data: str
    schema: dict[str, Any]


class Reply(NamedTuple):
    text: str
    ending: str
    """`complete`, `refused` or `cut off`."""
    input_tokens: int
    output_tokens: int


Provider = Callable[[Prompt, float], Reply]
"""Takes a deadline on the monotonic clock, and sends no request after it."""


def openai_compatible(model: ModelSettings) -> Provider:
    import openai

    client = openai.OpenAI(
        api_key=model.key,
        base_url=model.base_url,
        max_retries=_RETRIES,
        http_client=openai.DefaultHttpx2Client(**_http_settings(model)),
    )

    def call(prompt: Prompt, deadline: float) -> Reply:
        _deadline.set(deadline)
        try:
            response = client.chat.completions.create(
                model=model.name,
                messages=[
                    {"role": "system", "content": prompt.instructions},
                    {"role": "user", "content": prompt.data},
                ],
                response_format={
                    "type": "json_schema",
                    "json_schema": {"name": "reply", "strict": True, "schema": prompt.schema},
                },
                max_completion_tokens=model.output_tokens or openai.omit,
                timeout=deadline - time.monotonic(),
            )
        except openai.OpenAIError as error:
            raise _failure(error) from error
        choice, usage = response.choices[0], response.usage
        endings = {"length": "cut off", "content_filter": "refused"}
        return Reply(
            choice.message.content or "",
            "refused" if choice.message.refusal else endings.get(choice.finish_reason, "complete"),
            (usage.prompt_tokens or 0) if usage else 0,
            (usage.completion_tokens or 0) if usage else 0,
        )

    return call


def anthropic_messages(model: ModelSettings) -> Provider:
    import anthropic

    client = anthropic.Anthropic(
        api_key=model.key,
        base_url=model.base_url,
        max_retries=_RETRIES,
        open_telemetry=False,
        http_client=anthropic.DefaultHttpxClient(**_http_settings(model)),
    )

    def call(prompt: Prompt, deadline: float) -> Reply:
        _deadline.set(deadline)
        schema = anthropic.transform_schema(prompt.schema)
        try:
            response = client.messages.create(
                model=model.name,
                system=prompt.instructions,
                messages=[{"role": "user", "content": prompt.data}],
                output_config={"format": {"type": "json_schema", "schema": schema}},
                max_tokens=model.output_tokens or OUTPUT_TOKENS,
                timeout=deadline - time.monotonic(),
            )
        except anthropic.AnthropicError as error:
            raise _failure(error) from error
        endings = {"end_turn": "complete", "refusal": "refused"}
        usage = response.usage
        cached = (usage.cache_read_input_tokens or 0) + (usage.cache_creation_input_tokens or 0)
        return Reply(
            "".join(block.text for block in response.content if block.type == "text"),
            endings.get(response.stop_reason or "", "cut off"),
            (usage.input_tokens or 0) + cached,
            usage.output_tokens or 0,
        )

    return call


def _http_settings(model: ModelSettings) -> dict[str, Any]:
    settings = {"follow_redirects": False, "event_hooks": {"request": [_keep_deadline]}}
    return settings | ({"trust_env": False} if is_loopback(model.base_url) else {})


def _keep_deadline(request: Any) -> None:
    """Runs before each try. The SDKs would go on retrying after the caller has given up."""
    seconds_left = _deadline.get() - time.monotonic()
    if seconds_left <= 0:
        raise TimeoutError
    request.extensions["timeout"] = dict.fromkeys(request.extensions["timeout"], seconds_left)


def _failure(error: Exception) -> ModelFailed | TimeoutError:
    """Without the provider's own words, which may quote the key or the prompt."""
    if time.monotonic() >= _deadline.get():
        return TimeoutError()
    if status := getattr(error, "status_code", None):
        may_pass = status in (408, 409, 429) or status >= 500
        hint = "Try again later." if may_pass else _HINTS.get(status, _REJECTED)
        # OpenAI gives an account without credit the status of a rate limit.
        if getattr(error, "code", None) == "insufficient_quota":
            hint = _HINTS[402]
        return ModelFailed(f"The model's provider answered HTTP {status}.", hint=hint)
    return ModelFailed(
        "The model's provider can't be reached.",
        hint="Check that the provider is running and that the server can reach it, then try again.",
    )
