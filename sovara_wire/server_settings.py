"""A server's settings: from its environment or, for the local server, from a file."""

import os
from pathlib import Path
from typing import NamedTuple, Self

from sovara_wire.errors import Invalid


class ServerSettings(NamedTuple):
    embedding_model: str | None = None
    """A Hugging Face model with ONNX files, a folder that holds one, or `none` to search by
    keywords alone. The default is `Xenova/all-MiniLM-L6-v2`."""
    model: str | None = None
    """The language model, as `openai:NAME` or `anthropic:NAME`. A bare name is OpenAI's, unless it
    starts with `claude`. By default there is none."""
    model_base_url: str | None = None
    """The URL of a server such as Ollama or vLLM, like `http://localhost:11434/v1`."""
    model_api_key: str | None = None
    """The provider's key. The default is `OPENAI_API_KEY` or `ANTHROPIC_API_KEY`."""
    model_timeout: str | None = None
    """The seconds that one call may take, with its retries. The default is 300."""
    model_context: str | None = None
    """The tokens that the model can hold, prompt and reply together. The default is 128,000, or
    4,096 for a self-hosted server."""
    model_output_tokens: str | None = None
    """The tokens in the longest reply, including a reasoning model's thinking. The default is
    16,384. A self-hosted server with OpenAI's protocol is sent no limit by default."""

    @classmethod
    def from_environment(cls) -> Self:
        return cls(*(os.environ.get(variable(name)) or None for name in cls._fields))

    @classmethod
    def from_file(cls, path: Path) -> Self:
        if not path.exists():
            return cls()
        import tomllib

        try:
            table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except ValueError as error:
            raise Invalid(f"{path} is not valid UTF-8 TOML: {error}.") from error
        for key, value in table.items():
            if not isinstance(value, str):
                raise Invalid(f"{path}: {key} must be text in quotes.")
        return cls(**{setting_name(key): value for key, value in table.items()})


def variable(name: str) -> str:
    return f"SOVARA_{name.upper()}"


def setting_name(typed: str) -> str:
    """A setting can also be typed as its variable, or with hyphens."""
    name = typed.lower().replace("-", "_").removeprefix("sovara_")
    if name not in ServerSettings._fields:
        raise Invalid(
            f"There is no server setting {typed!r}.",
            hint=f"The settings are {', '.join(ServerSettings._fields)}.",
        )
    return name
