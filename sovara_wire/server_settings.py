"""A server's settings: from its environment or, for the local server, from a file."""

import os
from pathlib import Path
from typing import NamedTuple, Self

from sovara_wire.errors import Invalid


class ServerSettings(NamedTuple):
    embedding_model: str | None = None
    model: str | None = None
    model_base_url: str | None = None
    model_api_key: str | None = None
    model_timeout: str | None = None
    model_context: str | None = None
    model_output_tokens: str | None = None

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
