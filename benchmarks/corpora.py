"""Seeded, made-up lessons and queries whose words follow Zipf's law, as prose does."""

import random
from itertools import accumulate, count, islice

from sovara_wire.lessons import Triggers

_COMMON = """
order customer refund account payment invoice deploy service database request error file test
build release token cache queue retry limit user report email backup schema index table server
client branch merge review policy address shipping price discount tax contract ticket incident
alert metric log secret certificate network timeout memory disk cluster container image package
version upgrade migration rollback feature flag check verify approve cancel update delete create
before after never always first daily manual large small old new missing failed slow wrong
"""
_FUNCTION_WORDS = ["the", "a", "of", "to", "and", "for", "with", "when", "is", "in"]


class Writer:
    def __init__(self, seed):
        self._random = random.Random(seed)
        names = random.Random(0)
        syllables = [first + second for first in "bcdfgklmnprstv" for second in "aeiou"]
        rare = ("".join(names.choices(syllables, k=names.randint(2, 3))) for _ in range(30_000))
        self._words = [*_COMMON.split(), *rare]
        self._weights = list(accumulate(1 / (rank + 8) for rank in range(len(self._words))))
        self._numbers = count()

    def sentence(self, length):
        words = self._random.choices(self._words, cum_weights=self._weights, k=length)
        return " ".join(
            self._random.choice(_FUNCTION_WORDS) if self._random.random() < 0.3 else word
            for word in words
        )

    def _name(self):
        return self._random.choice(self._words[1_000:])

    def lesson(self):
        number = next(self._numbers)
        return {
            "title": f"{self.sentence(4)} {number}",
            "when_to_use": self.sentence(10),
            "content": self.sentence(self._random.randint(15, 45)) + ".",
            "path": f"area-{number % 20}/topic-{number % 100}",
            "triggers": Triggers(
                files=(f"services/{self._name()}/**/{self._name()}*.{{py,sql}}",),
                commands=(rf"\b{self._name()}ctl\s+({self._name()}|{self._name()})\b",),
                keywords=(f"{self._name()} {self._name()}",),
            ),
        }

    def lessons(self, total):
        return list(islice(iter(self.lesson, None), total))

    def query(self):
        return self.sentence(self._random.randint(6, 16))


def lesson_flags(lesson):
    """The options with which `sovara lessons create` makes that lesson."""
    flags = [f"--{name.replace('_', '-')}={lesson[name]}" for name in lesson if name != "triggers"]
    if triggers := lesson.get("triggers"):
        flags += [f"--trigger-file={each}" for each in triggers.files]
        flags += [f"--trigger-cmd={each}" for each in triggers.commands]
        flags += [f"--trigger-kw={each}" for each in triggers.keywords]
    return flags
