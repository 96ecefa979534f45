"""Reading a user's file as text."""

import re
import sys
from functools import lru_cache
from pathlib import Path

from sovara_wire.errors import Invalid, NotFound, TooLarge
from sovara_wire.limits import MIB

_START_BYTES = MIB // 2


def read_text(name: str | Path, most_bytes: int) -> str:
    """UTF-8, with or without a BOM; `-` is standard input. Line endings are left alone."""
    if name == "":
        raise Invalid("The name of a file is blank.")
    try:
        if name == "-":
            data = sys.stdin.buffer.read(most_bytes + 1)
        elif Path(name).stat().st_size > most_bytes:
            raise _too_large(name, most_bytes)
        else:
            with Path(name).open("rb") as file:
                data = file.read(most_bytes + 1)
    except FileNotFoundError as error:
        raise NotFound(f"There is no file {name}.") from error
    except OSError as error:
        raise Invalid(f"Can't read {name}: {error.strerror}.") from error
    if len(data) > most_bytes:
        raise _too_large(name, most_bytes)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Invalid(
            f"{name}, line {line}: the file is not UTF-8.", hint="Save it as UTF-8 and retry."
        ) from error


def read_start(file: Path) -> str:
    """Only to tell the format by: reading the file reports what is wrong with it."""
    try:
        # Looking into a pipe would use it up.
        if file.is_file():
            with file.open("rb") as opened:
                start = opened.read(_START_BYTES).decode("utf-8-sig", errors="ignore")
            # So that lessons in UTF-16 are found and refused by name, and not passed over.
            return start.replace("\0", "")
    except OSError:
        pass
    return ""


def with_plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


@lru_cache(maxsize=256)
def field_name(key: str) -> str:
    """As people type it: `When to use`, `when-to-use` and `whenToUse` are all one."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key.strip())
    return words.lower().replace(" ", "_").replace("-", "_")


def _too_large(name: str | Path, most_bytes: int) -> TooLarge:
    return TooLarge(f"{name} is over the limit of {most_bytes // MIB} MiB.", limit=most_bytes)
