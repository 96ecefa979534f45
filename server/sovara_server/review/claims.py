"""What a rule is about, apart from what it says of that: its stance, and its numbers.

Negations and units are English. Numbers take a form that makes "2 hours" equal to "120 minutes".
"""

import re
from collections import defaultdict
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
    r"(?:\b(?:above|over|below|under) [$€£]?)?"
    rf"(?<![\w.])(?:(?P<period>{'|'.join(_PERIODS)})"
    rf"|(?:every|each|an?|per)\s(?P<single>minute|hour|day|week|month|year)"
    rf"|(?P<number>\d{{1,15}}(?:,\d{{3}}){{0,4}}(?:\.\d{{1,9}}){{0,3}}|{'|'.join(_SPELLED)})"
    rf"(?:[ -]?(?:(?:business|working)\s)?(?P<unit>{_UNIT})s?)?)(?![a-z0-9_])"
)
_NEGATION = re.compile(r"\b(?:not|no|never|cannot|avoid|\w+n['’]t)\b")
# It says no more of the subject than its opposite, "never", does.
_ALWAYS = re.compile(r"\balways\b")
_CLAUSE_END = re.compile(r"[.!?;:](?:\s|$)|\n\s*[-*\n]|,(?= (?:not|never|but)\b)")


class Claim(NamedTuple):
    words: tuple[str, ...]
    """The terms of its subject in order, without numbers and negations."""
    subject: frozenset[str]
    stances: dict[str, bool]
    """Whether it is for or against each term, where it is only one of the two."""
    quantities: Quantities


@lru_cache(maxsize=2_048)
def claim(text: str) -> Claim:
    quantities, plain = _take_quantities(fold(text[:READ_CHARACTERS]))
    words: list[str] = []
    stances = defaultdict(set)
    for clause in _CLAUSE_END.split(_ALWAYS.sub(" ", plain)):
        rest, negations = _NEGATION.subn(" ", clause)
        for term in terms(rest):
            words.append(term)
            stances[term].add(negations % 2 == 0)
    settled = {term: True in sides for term, sides in stances.items() if len(sides) == 1}
    return Claim(tuple(words), frozenset(words), settled, quantities)


def subject_terms(text: str) -> set[str]:
    """The subject of its `claim`, at a fraction of the cost."""
    plain = _QUANTITY.sub(" ", fold(text[:READ_CHARACTERS]))
    return set(terms(_NEGATION.sub(" ", _ALWAYS.sub(" ", plain))))


def _take_quantities(text: str) -> tuple[Quantities, str]:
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
