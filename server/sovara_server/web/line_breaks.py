"""A browser rewrites the line breaks in a field. These tell that from what a person changed."""

import re

_BREAK = re.compile(r"\r\n?")


def in_textarea(stored: str) -> str:
    return _BREAK.sub("\n", stored)


def in_input(stored: str) -> str:
    return in_textarea(stored).replace("\n", " ")


def as_meant(typed: str, stored: str) -> str:
    """A textarea's value, with the line endings of the text that it was filled with."""
    if typed == in_textarea(stored):
        return stored
    only_crlf = 0 < stored.count("\r\n") == stored.count("\n")
    return typed.replace("\n", "\r\n") if only_crlf else typed
