"""What a rule is about, apart from what it says of that: its stance, and its numbers.

The cue words are English. Numbers take a form that makes "2 hours" equal to "120 minutes".
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from sovara_server.search.words import fold, terms

READ_CHARACTERS = 4_000

Quantities = dict[str, set[float]]
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SPELLED = {
    **{word: value for value, word in enumerate(_SMALL.split())},
    **{word: 10 * value for value, word in enumerate(_TENS.split(), 2)},
    "fifteen": 15,
}
_DAY = 86_400
_SECONDS = {"ms": 0.001, "millisecond": 0.001, "sec": 1, "second": 1, "min": 60, "minute": 60}
_SECONDS |= {"hour": 3_600, "day": _DAY, "week": 7 * _DAY, "month": 30 * _DAY, "year": 360 * _DAY}
_UNITS = {
    **{name: ("time", size) for name, size in _SECONDS.items()},
    **{name: ("size", 1_000**power) for power, name in enumerate(("byte", "kb", "mb", "gb", "tb"))},
    **dict.fromkeys(("%", "percent"), ("share", 1)),
    **dict.fromkeys(("dollar", "euro"), ("count", 1)),
    "k": ("count", 1_000),
}
_PERIODS = {"hourly": "hour", "daily": "day", "nightly": "day", "annually": "year"}
_PERIODS |= {f"{unit}ly": unit for unit in ("week", "month", "year")}
_UNIT = "|".join(_UNITS)
_QUANTITY = re.compile(
    rf"(?<![\w.])(?:(?P<period>{'|'.join(_PERIODS)})"
    rf"|(?:every|each|an?|per)\s(?P<single>minute|hour|day|week|month|year)"
    rf"|(?P<number>\d{{1,15}}(?:,\d{{3}}){{0,4}}(?:\.\d{{1,9}}){{0,3}}|{'|'.join(_SPELLED)})"
    rf"(?:[ -]?(?:(?:business|working)\s)?(?P<unit>{_UNIT})s?)?)(?![a-z0-9_])"
)


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(words.split()).replace('_', ' ')})\b")


_AGAINST = _any_of("""
not no never cannot dont avoid(?:s|ed)? disabled? disallow(?:ed)? forbid(?:s|den)? prohibit(?:s|ed)?
ban(?:ned)? block(?:ed)? reject(?:ed)? refused? declined? deny denied excluded? omit(?:ted)?
skip(?:ped)? ignored? hide hidden strip(?:ped)? optional (?<![-\\w])off out_of
""")
# These say that something is wanted, and nothing of what it is.
_EMPHASIS = _any_of("""
always all every each only also too even ever first once then make_sure ensure needs? needed
required? requires use[sd]? using prefer(?:red)? allow(?:s|ed)? permit(?:s|ted)? may enabled?
accept(?:s|ed)? included? includes keep show turn(?:ed)? whenever
""")
_SCALES = {
    "order": (_any_of("before prior_to ahead_of"), _any_of("after")),
    "bound": (
        _any_of("above over more_than greater_than exceed(?:s|ing)? at_least or_more minimum"),
        _any_of("below under less_than fewer_than at_most up_to or_less maximum"),
    ),
    "change": (_any_of("increase raise"), _any_of("decrease reduce")),
    "direction": (_any_of("ascending"), _any_of("descending")),
    "access": (_any_of("public"), _any_of("private")),
    "means": (_any_of("automatic(?:ally)?"), _any_of("manual(?:ly)? by_hand")),
    "case": (_any_of("uppercase"), _any_of("lowercase")),
}
_CONTRACTION = re.compile(r"\b(?:ca|wo|(\w+))n['’]t\b")
_CLAUSE = re.compile(
    r"[.!?;:](?:\s|$)|\n\s*[-*\n]|,(?= (?:not|never|but)\b)"
    r"|\b(?P<rejects>instead of|rather than)\b|\b(?P<excepts>without|unless|until)\b"
    r"|\b(?P<condition>if|when|whenever)\b|(?P<comma>,\s)"
)


class Claim(NamedTuple):
    words: tuple[str, ...]
    """The terms of its subject in order, without numbers, negations and the like."""
    subject: frozenset[str]
    stances: dict[str, bool]
    """Whether it is for or against each term, where it is only one of the two."""
    scale_ends: dict[str, bool]
    """Which end it names of each scale, such as before and after."""
    quantities: Quantities


@lru_cache(maxsize=2_048)
def claim(text: str) -> Claim:
    plain = _CONTRACTION.sub(r"\1 not", fold(text[:READ_CHARACTERS]))
    quantities, plain = take_quantities(plain)
    scale_ends = {}
    for scale, (high, low) in _SCALES.items():
        plain, highs = high.subn(" ", plain)
        plain, lows = low.subn(" ", plain)
        if bool(highs) != bool(lows):
            scale_ends[scale] = bool(highs)
    words: list[str] = []
    stances = defaultdict(set)
    for clause, wanted in _clauses(plain):
        found = terms(_EMPHASIS.sub(" ", _AGAINST.sub(" ", clause)))
        words += found
        if wanted is not None:
            for term in found:
                stances[term].add(wanted)
    settled = {term: True in sides for term, sides in stances.items() if len(sides) == 1}
    return Claim(tuple(words), frozenset(words), settled, scale_ends, quantities)


def _clauses(text: str) -> Iterator[tuple[str, bool | None]]:
    """Each with whether it is wanted. A condition is neither wanted nor unwanted."""
    start, opener, main = 0, None, True
    for end in [*_CLAUSE.finditer(text), None]:
        closer = end.lastgroup if end else None
        if closer == "comma" and opener is None:
            continue
        clause = text[start : end.start() if end else None]
        wanted = len(_AGAINST.findall(clause)) % 2 == 0
        if opener == "condition":
            yield clause, None
        elif opener in ("rejects", "excepts"):
            yield clause, not main
        else:
            # "Never merge without a review" is not against merging.
            main = wanted
            yield clause, None if closer == "excepts" and not wanted else wanted
        start = end.end() if end else 0
        opener = None if closer == "comma" else closer


def take_quantities(text: str) -> tuple[Quantities, str]:
    """Of a text in lower case: its values by kind, and what is left of it without them."""
    found: Quantities = {}

    def take(match: re.Match[str]) -> str:
        number = match["number"] or "1"
        unit = match["unit"] or match["single"] or _PERIODS.get(match["period"])
        if unit or number != "one":  # Alone, "one" is as often a pronoun.
            kind, size = _UNITS.get(unit or "", ("count", 1))
            found.setdefault(kind, set()).add(round(_value(number) * size, 12))
        return " "

    return found, _QUANTITY.sub(take, text)


def disagree(ours: Quantities, theirs: Quantities) -> bool:
    """A value that only one side gives is more detail. One on each side is a dispute."""
    return any(
        ours[kind] - theirs[kind] and theirs[kind] - ours[kind] for kind in ours.keys() & theirs
    )


def _value(number: str) -> float:
    if number in _SPELLED:
        return _SPELLED[number]
    # A version has several points.
    whole, _, fraction = number.replace(",", "").partition(".")
    return float(f"{whole}.{fraction.replace('.', '0')}")
