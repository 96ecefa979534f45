"""Debian 12 has Python 3.11.2, so what later patch releases fixed can't be relied on."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
UNGUARDED = re.compile(r"(?<!\\)(?<!\|\(\?!\))\)(?:[*+?]|\{+[\d,]*\}+)\+")


def test_a_group_with_a_possessive_repeat_ends_in_a_choice_that_never_matches():
    """Before 3.11.5, the match goes on from wherever the group's last, failed attempt stopped.

    A last choice of `(?!)` puts the position back. Without it, secrets go unredacted.
    """
    packages = ("sovara_cli", "sovara_wire", "server")
    files = [file for package in packages for file in (ROOT / package).rglob("*.py")]
    lines = [line for file in files for line in file.read_text(encoding="utf-8").splitlines()]

    assert UNGUARDED.search("(?:ab){1,9}+") and not UNGUARDED.search("(?:ab|(?!))++")
    assert lines and [line for line in lines if UNGUARDED.search(line)] == []
