"""The sweep's lessons and requests: made up from a seed, and real ones where sets are given."""

import random

from benchmarks.corpora import Writer
from benchmarks.sets import read_sets

_ONE_REAL_IN = 7


class Inputs:
    def __init__(self, seed, sets_folder):
        self._seed, self._random = seed, random.Random(seed)
        self.writer = Writer(seed=f"{seed} requests")
        sets = read_sets(sets_folder) if sets_folder else {}
        self._real_queries = [query["query"] for each in sets.values() for query in each.queries]
        self._real_lessons = [
            {key: lesson[key] for key in ("title", "when_to_use", "content")} | {"path": name}
            for name, each in sets.items()
            for lesson in each.lessons
        ]
        self._random.shuffle(self._real_lessons)
        self.name = f"sweep-{seed}-{len(self._real_lessons)}"

    def corpus(self, size):
        real = self._real_lessons[: size // _ONE_REAL_IN]
        return real + Writer(seed=f"{self._seed} corpus").lessons(size - len(real))

    def query(self):
        if self._real_queries:
            return self._random.choice(self._real_queries)
        return self.writer.query()

    def long_query(self, words):
        taken = []
        while len(taken) < words:
            taken += f"{self.query()}.".split()
        return " ".join(taken[:words])
