"""Replacing a text within stored texts and JSON documents, and the hashes that were made of it."""

import re
from typing import Any, get_args

import msgspec

from sovara_server.erasure.matching import REPLACEMENT_PREFIX, Finder, Span
from sovara_wire import limits
from sovara_wire.lesson_fields import FIELDS
from sovara_wire.lessons import Lesson
from sovara_wire.plans import Planner

# Values that sovara made must stay readable, even if the text is "user" or "2026".
_MADE_BY_SOVARA = [
    (
        re.compile(
            r"(?!trace_id)(\w+_)?(ids?|version|hash|hashes)|replaces|switches_off|must_\w+|steps?"
        ),
        re.compile(r"[0-9a-f. -]*"),
    ),
    (re.compile("plan_revision"), re.compile(r"[0-9a-f.-]*")),
    (re.compile("made_by"), re.compile("|".join(get_args(Planner)))),
    (re.compile("cause"), re.compile("missing|not_retrieved|ignored")),
    (re.compile(r"(\w+_)?at"), re.compile(r"[0-9T:Z-]*")),
    (
        re.compile(
            "kind|origin|enforce|verdict|severity|code|status|state|scope|answered_by|action"
            "|learning_mode|event|role"
        ),
        re.compile(r"[a-z_.]*"),
    ),
]
_ID_OR_HASH = re.compile(r"[0-9a-f]{12,}")
_FIELD_LIMITS = {each.name: each.limit for each in FIELDS if each.limit} | {"note": limits.NOTE}


class Replacer:
    """Each spelling gets a replacement of its own, so texts that differed still differ.

    That keeps two folders, lessons or traces from becoming one.
    """

    def __init__(self, finder: Finder, erasure_id: str) -> None:
        self._finder, self._stem = finder, REPLACEMENT_PREFIX + erasure_id[:6]
        self._spellings: dict[str, int] = {}
        self.hashes: dict[str, str] = {}
        """What replaces each hash, in the form in which text and JSON hold it."""

    def text(self, stored: str, name: str = "") -> str:
        """A lesson's field of that name stays within its limit, or the next edit would fail."""
        spans = self._finder.spans(stored)
        new = self._replaced(stored, spans, keep_length=False)
        if name in _FIELD_LIMITS and len(new) > _FIELD_LIMITS[name]:
            return self._replaced(stored, spans, keep_length=True)
        return new

    def _replaced(self, stored: str, spans: list[Span], *, keep_length: bool) -> str:
        parts, done = [], 0
        for start, end in spans:
            number = self._spellings.setdefault(stored[start:end], len(self._spellings))
            word = f"{self._stem}{number:02x}"
            # Its end is what tells one spelling from another.
            parts += [stored[done:start], word[-(end - start) :] if keep_length else word]
            done = end
        return "".join([*parts, stored[done:]])

    def json(self, stored: str) -> str:
        """The very same string if nothing in it changes."""
        old = msgspec.json.decode(stored)
        new = self.value(old)
        return stored if new == old else msgspec.json.encode(new).decode()

    def lesson(self, lesson: Lesson) -> Lesson:
        return msgspec.convert(self.value(msgspec.to_builtins(lesson)), Lesson)

    def value(self, old: Any, name: str = "") -> Any:
        """`name` is that of the field which holds it."""
        if isinstance(old, dict) and name == "triggers":
            return {kind: self.value(patterns, name) for kind, patterns in old.items()}
        if isinstance(old, dict):
            return {self.hashes.get(key, key): self.value(item, key) for key, item in old.items()}
        if isinstance(old, list | tuple):
            return type(old)(self.value(item, name) for item in old)
        if not isinstance(old, str):
            return old
        if name == "field_hashes":
            return " ".join(self.hashes.get(each, each) for each in old.split(" "))
        if old in self.hashes:
            return self.hashes[old]
        new = self.text(old, name)
        return old if new == old or _is_made_by_sovara(name, old) else new

    def hash(self, stored: Any) -> Any:
        """For a column that holds one hash, as bytes or as text, or a JSON object of them."""
        if isinstance(stored, bytes):
            return bytes.fromhex(self.hashes.get(stored.hex(), stored.hex()))
        if not stored.startswith("{"):
            return self.hashes.get(stored, stored)
        old = msgspec.json.decode(stored, type=dict[str, bytes])
        new = {key: self.hash(each) for key, each in old.items()}
        return stored if new == old else msgspec.json.encode(new).decode()


def _is_made_by_sovara(name: str, value: str) -> bool:
    # A list that is filed under an ID or under no name has no field names to go by.
    is_unnamed = not name or name in ("refused", "loaded", "held_back", "sent_in_turn")
    if (is_unnamed or _ID_OR_HASH.fullmatch(name)) and _ID_OR_HASH.fullmatch(value):
        return True
    return any(names.fullmatch(name) and shape.fullmatch(value) for names, shape in _MADE_BY_SOVARA)
