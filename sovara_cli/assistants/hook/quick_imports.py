"""Importing pathlib without `urllib.parse`, which is a fifteenth of a whole hook call.

Before Python 3.13, pathlib imports it for `Path.as_uri` alone.
"""

import sys


def import_pathlib() -> None:
    """Call it before any thread starts, since another module must never get the stand-in."""
    if sys.version_info >= (3, 13) or "urllib.parse" in sys.modules:
        return
    stand_in = sys.modules["urllib.parse"] = type(sys)("urllib.parse")
    vars(stand_in)["quote_from_bytes"] = _quote_from_bytes
    try:
        import pathlib  # noqa: F401
    finally:
        del sys.modules["urllib.parse"]


def _quote_from_bytes(data: bytes, safe: str = "/") -> str:
    from urllib.parse import quote_from_bytes

    return quote_from_bytes(data, safe)
