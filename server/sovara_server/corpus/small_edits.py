"""Applying the smallest edit of a lesson, and finding the passage that someone quotes."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter

from msgspec.structs import replace

from sovara_server.corpus import validation
from sovara_server.corpus.ids import quoted
from sovara_wire import limits
from sovara_wire.errors import Invalid
from sovara_wire.lessons import Lesson
from sovara_wire.short_text import one_line
from sovara_wire.small_edits import SmallEdit

HOW_TO_EDIT = """\
An edit has only the parts that are needed, and the others are left empty:
- `old_text`, a short passage copied exactly from the lesson's content, which has it only once, \
and `new_text`, which takes its place. At least half of the content's words must stay;
- `added_text`, a sentence or two for the end of the content;
- `when_to_use`, in place of one that misses a situation in which the lesson is needed;
- `examples`, made-up requests that should find the lesson;
- `triggers`: `keywords` (the subject's own terms), `files` (globs), `commands` (RE2 patterns) or \
`content` (RE2 patterns of text about to be written);
- `pause`: true to stop a call that fires a file, command or content trigger once, and show the \
lesson."""

# Thai, Japanese and Chinese have no spaces, so each of their characters counts as a word.
_UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"[^\W{_UNSPACED}]"
_WORD = re.compile(rf"[{_UNSPACED}]|{_LETTER}+")
_SPLITS_A_WORD = re.compile(rf"(?<={_LETTER}){_LETTER}")

# A line that starts with a small letter, or a number other than a list's, continues a sentence.
_SENTENCE_END = re.compile(r"""[.?!][*_`"'”’)]*(?=\s)|[。？！]|\n(?![ \t]*(?:[a-zß-ÿа-я]|\d+ ))""")


def edited(lesson: Lesson, edit: SmallEdit) -> Lesson:
    """The lesson with the edit made. It is equal to `lesson` if that has it all already.

    Content outside `old_text` stays as it is, no example or trigger is lost, and a lesson that
    blocks still does. Raises `Invalid`, with a cause that the edit's author can act on.
    """
    if edit == SmallEdit():
        raise Invalid("The edit is empty.")
    content = _with_passage_replaced(lesson.content, edit)
    added = edit.added_text.strip()
    if added and not find_sentences(content, added):
        content = _with_sentence(content, added)
    triggers = validation.unite_triggers(lesson.triggers, edit.triggers)
    enforce = lesson.enforce
    if edit.pause and enforce != "block":
        if not (triggers.files or triggers.commands or triggers.content):
            raise Invalid("A pause needs a file, command or content trigger, and there is none.")
        enforce = "pause"
    changed = replace(
        lesson,
        content=content,
        when_to_use=edit.when_to_use.strip() or lesson.when_to_use,
        examples=validation.unite(lesson.examples, edit.examples),
        triggers=triggers,
        enforce=enforce,
    )
    return replace(validation.checked(changed), project=lesson.project, inherited=lesson.inherited)


def find_passage(content: str, passage: str) -> list[tuple[int, int]]:
    """Where the content has these whole words, apart from spacing. At most two places."""
    wanted = one_line(passage)
    if not wanted:
        return []
    # For each character of the content on one line, its place in the content.
    places = [found.start() for found in re.finditer(r"\S|(?<=\S)\s", content)]
    flat = one_line(content)
    spans: list[tuple[int, int]] = []
    start = flat.find(wanted)
    while start >= 0 and len(spans) < 2:
        end = start + len(wanted)
        if not (_SPLITS_A_WORD.match(flat, start) or _SPLITS_A_WORD.match(flat, end)):
            spans.append((places[start], places[end - 1] + 1))
        start = flat.find(wanted, start + 1)
    return spans


def find_sentences(content: str, passage: str) -> str | None:
    """The passage as the content spaces it, if it is one or more whole sentences there."""
    ends = [0, *(found.end() for found in _SENTENCE_END.finditer(content)), len(content)]
    for start, end in find_passage(content, passage):
        first, last = ends[bisect_right(ends, start) - 1], ends[bisect_left(ends, end)]
        if not _WORD.search(content[first:start] + content[end:last]):
            return content[start:end]
    return None


def _with_passage_replaced(content: str, edit: SmallEdit) -> str:
    if not edit.old_text.strip():
        if edit.new_text.strip():
            raise Invalid("new_text needs the old_text that it replaces. To add, use added_text.")
        return content
    validation.check_text("old_text", edit.old_text, limits.CONTENT)
    spans = find_passage(content, edit.old_text)
    if not spans:
        raise Invalid(f"The lesson's content doesn't have the passage {quoted(edit.old_text)}.")
    if len(spans) > 1:
        raise Invalid(
            f"The lesson's content has the passage {quoted(edit.old_text)} more than once. "
            "Quote more of it."
        )
    start, end = spans[0]
    before, new, after = content[:start], edit.new_text.strip(), content[end:]
    if not new:
        # One of the two spaces around the passage goes with it.
        before, after = (before, after[1:]) if after[:1] == " " else (before.rstrip(" "), after)
    result = before + new + after
    old_words, new_words = (Counter(_WORD.findall(text.casefold())) for text in (content, result))
    if 2 * (old_words & new_words).total() < old_words.total():
        raise Invalid("The edit replaces most of the lesson. Change only the words that are wrong.")
    return result


def _with_sentence(content: str, sentence: str) -> str:
    """After a list or a block of code, it starts a paragraph of its own."""
    text = content.rstrip()
    is_one_paragraph = "\n" not in text and text.endswith((".", "!", "?", "。"))
    return text + (" " if is_one_paragraph else "\n\n") + sentence
