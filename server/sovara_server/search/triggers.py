"""Finding the triggers that a file, a command or a text sets off, without trying each one."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from sovara_server.corpus import patterns
from sovara_server.corpus.patterns import Expression
from sovara_server.search.long_text import LongText
from sovara_server.search.words import plain_words

_KEY_LENGTH = 4
_KEY_WORDS = 4
_LONG_TEXT = 20_000
# What Python's objects take, beside their text.
_TRIGGER_BYTES, _NEEDLE_BYTES = 450, 250


class Fired(NamedTuple):
    """A trigger that matched."""

    letters: int
    """How many literal letters it has: the more, the narrower it is."""
    label: str


@dataclass(eq=False, slots=True)
class _Trigger:
    fired: Fired
    expression: str
    needles: tuple[str, ...] = ()
    slots: list[int] = field(default_factory=list)


class _Patterns:
    """RE2 expressions, each filed under a few letters that all of its matches contain."""

    def __init__(self) -> None:
        self._by_key: dict[str, list[tuple[str, _Trigger]]] = {}
        self._key_lengths: set[int] = set()

    def add(self, trigger: _Trigger) -> None:
        for needle in trigger.needles or [""]:
            size = min(_KEY_LENGTH, len(needle))
            keys = (needle[start : start + size] for start in range(len(needle) - size + 1))
            rarest = min(keys, key=lambda key: len(self._by_key.get(key, ())))
            self._by_key.setdefault(rarest, []).append((needle, trigger))
            self._key_lengths.add(size)

    def matching(self, subject: str) -> Iterator[_Trigger]:
        encoded = subject.encode()
        for trigger in self._candidates(subject.casefold()):
            if patterns.compiled(trigger.expression).search(encoded):
                yield trigger

    def _candidates(self, folded: str) -> set[_Trigger]:
        if len(folded) > _LONG_TEXT:
            keys, present = set(self._by_key), cache(LongText(folded).may_contain)
        else:
            keys = self._by_key.keys() & {
                folded[start : start + size]
                for size in tuple(self._key_lengths)
                for start in range(len(folded) - size + 1)
            }
            present = cache(folded.__contains__)
        return {trigger for key in keys for needle, trigger in self._by_key[key] if present(needle)}


class _Globs(_Patterns):
    def read(self, glob: str) -> list[_Trigger]:
        label = f"file:{glob}"
        return [_pattern_trigger(each, label) for each in patterns.read_glob(glob).expressions]


class _Folders(_Globs):
    """File triggers, as they match a folder that is searched: `db/**/*.sql` as `db/**/*` would."""

    def read(self, glob: str) -> list[_Trigger]:
        folder, _, name = glob.rpartition("/")
        # One that names no folder, such as **/*.py, would fire at every search.
        if "*" not in name or not folder.strip("*/.") or folder.count("{") != folder.count("}"):
            return super().read(glob)
        widened = patterns.read_glob(f"{folder}/*").expressions
        return [_pattern_trigger(each, f"file:{glob}") for each in widened]


class _Commands(_Patterns):
    def read(self, pattern: str) -> list[_Trigger]:
        return [_pattern_trigger(Expression.of(pattern), f"command:{pattern}")]


class _Contents(_Patterns):
    def read(self, pattern: str) -> list[_Trigger]:
        expression = Expression.of(patterns.content_expression(pattern))
        return [_pattern_trigger(expression, f"content:{pattern}")]


def _pattern_trigger(expression: Expression, label: str) -> _Trigger:
    return _Trigger(Fired(expression.letters, label), expression.pattern, expression.needles)


class _Phrases:
    """Runs of whole words, in any letter case, each filed under its first few."""

    def __init__(self) -> None:
        self._by_words: defaultdict[tuple[str, ...], list[_Trigger]] = defaultdict(list)
        self._lengths: dict[str, frozenset[int]] = {}

    def read(self, phrase: str) -> list[_Trigger]:
        words = tuple(plain_words(phrase))
        fired = Fired(sum(map(len, words)), f"keyword:{phrase}")
        return [_Trigger(fired, _spaced(words), words[:_KEY_WORDS])]

    def add(self, trigger: _Trigger) -> None:
        if key := trigger.needles:
            self._by_words[key].append(trigger)
            self._lengths[key[0]] = self._lengths.get(key[0], frozenset()) | {len(key)}

    def matching(self, subject: str) -> Iterator[_Trigger]:
        words = tuple(plain_words(subject)) if self._lengths else ()
        if self._lengths.keys().isdisjoint(words):
            return iter(())
        runs = {
            words[start : start + length]
            for start, word in enumerate(words)
            for length in self._lengths.get(word, ())
        }
        spaced = _spaced(words)
        return (
            trigger
            for run in runs
            for trigger in self._by_words.get(run, ())
            if len(run) < _KEY_WORDS or trigger.expression in spaced
        )


def _spaced(words: Iterable[str]) -> str:
    return f" {' '.join(words)} "


KINDS: dict[str, type[_Globs | _Commands | _Contents | _Phrases]] = {
    "files": _Globs,
    "folders": _Folders,
    "commands": _Commands,
    "keywords": _Phrases,
    "content": _Contents,
}


class TriggerIndex:
    """One kind of trigger. It only grows, so a search takes no lock, even while it is added to."""

    def __init__(self, kind: str) -> None:
        self.memory = 0
        self._matcher = KINDS[kind]()
        self._filed: dict[str, list[_Trigger]] = {}
        self._filing = threading.Lock()

    def add(self, slot: int, written: Iterable[str]) -> None:
        """Adding a slot twice, as two requests may, does no harm."""
        for pattern in written:
            triggers = self._filed.get(pattern) or self._matcher.read(pattern)
            with self._filing:
                if pattern not in self._filed:
                    for trigger in triggers:
                        self._matcher.add(trigger)
                        self.memory += _TRIGGER_BYTES + len(trigger.expression)
                        self.memory += _NEEDLE_BYTES * len(trigger.needles)
                    self._filed[pattern] = triggers
                for trigger in self._filed[pattern]:
                    trigger.slots.append(slot)

    def fired(self, subjects: Iterable[str]) -> set[tuple[int, Fired]]:
        if not self._filed:
            return set()
        if isinstance(self._matcher, _Globs):
            # One path a line, so that a glob is tried once however many files there are.
            subjects = ["\n".join(path.replace("\n", " ") for path in subjects)]
        found = {hit for subject in subjects for hit in self._matcher.matching(subject)}
        return {(slot, trigger.fired) for trigger in found for slot in trigger.slots}
