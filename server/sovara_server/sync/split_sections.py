"""What has become of each rule of a section that was split, and what text is new in it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sovara_server.sync.likeness import likeness
from sovara_server.sync.rule_fields import origin
from sovara_wire.lessons import Lesson, content_hash
from sovara_wire.rule_text import RuleText
from sovara_wire.short_text import one_line

Span = tuple[int, int]
_MARKER = r"(?:[-*+]|\d+[.)])"
_BLOCK_START = re.compile(rf"\n[ \t]*\n|\n(?=[ \t]*{_MARKER} )")
_ONLY_MARKER = re.compile(rf"[ \t]*{_MARKER}? *")
_TRAILING_MARKER = re.compile(rf"(?:^|\n)[ \t]*{_MARKER}\s*\Z")
_HEADING = re.compile(r"^#{1,6} .*", re.MULTILINE)
_EXACT = 101
_EXTENDED = 90


class SectionChanges(NamedTuple):
    texts: dict[str, str]
    """The file's text for each rule, by lesson ID. A rule that was deleted is left out."""
    new_texts: list[str]


def compare(text: str, rules: list[Lesson], moved: set[str]) -> SectionChanges:
    """A rule that was `moved` out of the file is not looked for under another wording."""
    section, texts, covered, missing = RuleText(text), {}, [], []
    for rule in rules:
        if span := section.find(rule.content):
            texts[rule.lesson_id] = rule.content
            covered.append(span)
        elif rule.lesson_id in moved:
            # Its heading or lead-in stays in the file while other text lies below that.
            lines = (line for line in rule.content.split("\n") if re.search(r"\w", line))
            covered += filter(None, (section.find(line, may_wrap=True) for line in lines))
        else:
            missing.append(rule)
    gaps = list(_uncovered(text, covered))
    scored = [
        (score, rule.lesson_id, span)
        for rule in missing
        for span in _candidates(text, gaps, rule)
        if (score := _score(rule, text[slice(*span)]))
    ]
    for _, lesson_id, (start, end) in sorted(scored, key=lambda each: (-each[0], each[2])):
        if lesson_id not in texts and all(end <= left or right <= start for left, right in covered):
            texts[lesson_id] = text[start:end]
            covered.append((start, end))
    return SectionChanges(texts, [text[start:end] for start, end in _uncovered(text, covered)])


def _score(rule: Lesson, text: str) -> float:
    # That is how a rule that was changed on the server still knows its text in the file.
    if content_hash(text) == origin(rule).content_hash:
        return _EXACT
    was, now = one_line(rule.content), one_line(text)
    # However much a rule has grown, it is the same rule. The shortest such text is the likeliest.
    if was.lstrip("-*+ ").rstrip(".") in now:
        return max(likeness(was, now), _EXTENDED + len(was) / len(now))
    return likeness(rule.content, text)


def _uncovered(text: str, covered: list[Span]) -> Iterator[Span]:
    """What lies between the rules, unless it is only headings, bullets and punctuation."""
    done = 0
    for start, end in [*sorted(covered), (len(text), len(text))]:
        gap = _TRAILING_MARKER.sub("", text[done:start])
        if re.search(r"\w", _HEADING.sub("", gap)):
            yield _trimmed(text, done, done + len(gap))
        done = max(done, end)


def _candidates(text: str, gaps: list[Span], rule: Lesson) -> Iterator[Span]:
    """Runs of paragraphs and list items, up to one more than the rule had."""
    most = len(_BLOCK_START.findall(rule.content)) + 2
    for start, end in gaps:
        edges = [start, *(found.end() for found in _BLOCK_START.finditer(text, start, end)), end]
        for index, first in enumerate(edges):
            for last in edges[index + 1 : index + 1 + most]:
                if text[first:last].strip():
                    yield _trimmed(text, first, last)


def _trimmed(text: str, start: int, end: int) -> Span:
    """Without space at its ends, but with the indentation of a line that it opens."""
    part = text[start:end]
    first, last = end - len(part.lstrip()), start + len(part.rstrip())
    line = text.rfind("\n", 0, first) + 1
    return (line if line >= start and _ONLY_MARKER.fullmatch(text, line, first) else first), last
