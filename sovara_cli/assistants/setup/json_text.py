"""Adding to and removing from JSON in place, so that its layout and comments survive."""

import json
import re
from typing import Any, NamedTuple

KeyPath = tuple[str | int, ...]
_STRING = r'"(?:\\.|[^"\\]|(?!))*+"'
_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


class JsonText:
    """Raises ValueError for malformed text. `lenient` allows comments and trailing commas."""

    def __init__(self, text: str, *, lenient: bool = False) -> None:
        self._lenient = lenient
        self._set(text if text.strip() else "{}\n")
        indented = re.search(r'(?m)^([ \t]+)"', self._code)
        self._step = indented[1] if indented else "  "

    @property
    def has_comments(self) -> bool:
        return self._code != self.text

    def get(self, path: KeyPath, kind: type) -> Any:
        """An empty `kind` if a key on the way is missing."""
        value = self._value
        for depth, key in enumerate(path):
            if isinstance(key, str):
                _expect(value, dict, path[:depth])
                if key not in value:
                    return kind()
            value = value[key]
        _expect(value, kind, path)
        return value

    def add(self, path: KeyPath, value: object, key: str | None = None) -> None:
        """Append to the list at `path`, or with a key to the object, making it if need be."""
        if path and path[-1] not in self.get(path[:-1], dict):
            self.add(path[:-1], [value] if key is None else {key: value}, str(path[-1]))
            return
        members, close = self._members(path)
        margin = "\n" + self._step * len(path)
        entry = "" if key is None else f"{json.dumps(key)}: "
        entry = f"\n{entry}{json.dumps(value, indent=self._step)}"
        entry = entry.replace("\n", margin + self._step)
        at = len(self.text[:close].rstrip())
        before, after = self.text[:at], self.text[at:]
        if not members:
            after = margin + self.text[close:]
        elif "," in self._code[(last := members[-1].end) : at]:
            entry += ","
        else:
            before = f"{before[:last]},{before[last:]}"
        self._set(before + entry + after)

    def remove(self, path: KeyPath) -> None:
        """With the lists and objects that this leaves empty."""
        members, close = self._members(path[:-1])
        if len(members) == 1 and len(path) > 1:
            first = members[0].start
            opening = self._code.rindex("{" if self._code[close] == "}" else "[", 0, first)
            if self._code[opening:close] == self.text[opening:close]:
                self.remove(path[:-1])
                return
        index = max(n for n, member in enumerate(members) if member.key == path[-1])
        member, text = members[index], self.text
        start = len(text[: member.start].rstrip())
        following = members[index + 1].start if members[index + 1 :] else close
        if self._code[start - 1] == " " and not text[member.end :].lstrip(",").startswith("\n"):
            start = member.start  # The line break ends a comment.
        if (comma := self._code.find(",", member.end, following)) >= 0:
            self._set(text[:start] + text[member.end : comma] + text[comma + 1 :])
        elif index:
            comma = self._code.index(",", members[index - 1].end)
            self._set(text[:comma] + text[comma + 1 : start] + text[member.end :])
        else:
            self._set(text[:start] + text[member.end :])

    def _set(self, text: str) -> None:
        # Blanking keeps every offset the same in all three.
        self.text = self._code = self._strict = text
        if self._lenient:
            self._code = _blank(r"//[^\n]*|/\*[\s\S]*?\*/", text)
            self._strict = _blank(r",(?=\s*[]}])", self._code)
        self._value = json.loads(self._strict)

    def _members(self, path: KeyPath) -> tuple[list[_Member], int]:
        """Those of a list or an object, and where it closes."""
        opening = self._skip(0)
        if path:
            siblings = {member.key: member for member in self._members(path[:-1])[0]}
            opening = siblings[path[-1]].value_start
        members: list[_Member] = []
        start = self._skip(opening + 1)
        while self._strict[start] not in "]}":
            key, value_start = len(members), start
            if self._strict[opening] == "{":
                key, end = _DECODER.raw_decode(self._strict, start)
                value_start = self._skip(end)
            end = _DECODER.raw_decode(self._strict, value_start)[1]
            members.append(_Member(key, start, value_start, end))
            start = self._skip(end)
        return members, start

    def _skip(self, at: int) -> int:
        gap = _GAP.match(self._strict, at)
        return gap.end() if gap else at


def _blank(pattern: str, text: str) -> str:
    def blanked(found: re.Match[str]) -> str:
        return found[1] or re.sub(".", " ", found[0])

    return re.sub(f"({_STRING})|{pattern}", blanked, text)


def _expect(value: object, kind: type, path: KeyPath) -> None:
    if not isinstance(value, kind):
        name = ".".join(map(str, path)) or "its top level"
        raise ValueError(f"{name} is not {'a list' if kind is list else 'an object'}")
