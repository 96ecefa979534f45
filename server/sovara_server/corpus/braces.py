"""A glob's braces, expanded no further than its meaning needs.

Eight pairs of choices are 256 globs. But choices that are plain parts of a name can't change how
the rest of a glob is read, so they are folded into one placeholder, and later into one
alternation.
"""

import math
import re
from collections import defaultdict
from typing import NamedTuple

import bracex

INNERMOST = re.compile(r"\{[^{}]*\}")
# Lone surrogates, which no valid text holds.
PLACEHOLDER = re.compile("[\ud800-\udfff]")
_FIRST_PLACEHOLDER = 0xD800
# Whatever is beside it, this is never an empty name, `.`, `..`, `**`, `~` or a drive's letter.
_PART_OF_A_NAME = re.compile(r"(?=.*[^*?.~])[^/\[\]{}:$\n]+")
_CLOSED_CLASS = re.compile(r"\[+[\w.!^-]*\w\]+")
_DRIVE = re.compile(r"[{,}][^/]*:")


class Expansion(NamedTuple):
    globs: list[str]
    placeholders: dict[str, list[str]]
    """The choices that each placeholder stands for. All of them have a wildcard, or none has."""
    choices: int
    """How many globs there would be with nothing folded."""


def expand(glob: str, most: int) -> Expansion:
    """Raises `bracex.ExpansionLimitException` for more than `most` choices."""
    if "{" not in glob:
        return Expansion([glob], {}, 1)
    folded, placeholders = _fold(glob, most)
    globs = bracex.expand(folded, limit=most) if "{" in folded else [folded]
    choices = sum(
        math.prod(len(placeholders[placeholder]) for placeholder in PLACEHOLDER.findall(each))
        for each in globs
    )
    if choices > most:
        raise bracex.ExpansionLimitException
    return Expansion(globs, placeholders, choices)


def _fold(glob: str, most: int) -> tuple[str, dict[str, list[str]]]:
    # Here a dollar sign, a drive's colon or odd braces change how a group is read.
    if "${" in glob or _DRIVE.search(glob) or not _nests_plainly(glob):
        return glob, {}
    placeholders: dict[str, list[str]] = {}

    def fold_group(group: re.Match[str]) -> str:
        if "[" in _CLOSED_CLASS.sub("", glob[: group.start()]):
            return group[0]
        if "," in group[0]:
            choices = group[0][1:-1].split(",")
        elif ".." in group[0]:
            choices = bracex.expand(group[0], limit=most)
        else:
            return group[0]
        kept, alike = [], defaultdict(list)
        for choice in choices:
            if _PART_OF_A_NAME.fullmatch(choice):
                alike["*" in choice or "?" in choice].append(choice)
            else:
                kept.append(choice)
        if not alike or (kept and "," not in group[0]):
            return group[0]
        for members in alike.values():
            placeholder = chr(_FIRST_PLACEHOLDER + len(placeholders))
            placeholders[placeholder] = members
            kept.append(placeholder)
        return kept[0] if len(kept) == 1 else "{" + ",".join(kept) + "}"

    folded = INNERMOST.sub(fold_group, glob)
    # The braces around a group may be a range, which reads the group's own text.
    if ".." in folded:
        return glob, {}
    return folded, placeholders


def _nests_plainly(glob: str) -> bool:
    """Whether every brace pairs up around a list or a range. Bash has odd rules for the rest."""
    while groups := INNERMOST.findall(glob):
        if not all("," in group or ".." in group for group in groups):
            return False
        glob = INNERMOST.sub("_", glob)
    return "{" not in glob and "}" not in glob
