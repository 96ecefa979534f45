"""Triggers that fire on so much that they say nothing about when a lesson applies."""

from collections.abc import Sequence
from functools import cache, lru_cache

from sovara_server.corpus import patterns
from sovara_server.corpus.ids import quoted
from sovara_server.corpus.required_text import outline, required_words
from sovara_server.search.stopwords import ENGLISH
from sovara_server.search.words import plain_words
from sovara_wire.lessons import Lesson
from sovara_wire.reviews import Finding

# Each sample is unrelated to the others, so a pattern that matches half of them has no subject.
_FILES = (
    "/README.md",
    "/Makefile",
    "/package.json",
    "/.env",
    "/src/main.py",
    "/docs/guide/intro.rst",
    "/web/components/Button.tsx",
    "/db/0001_users.sql",
    "/.github/workflows/ci.yml",
    "/assets/logo.png",
)
_COMMANDS = (
    "git commit -m 'Fix a typo'",
    "npm install",
    "make",
    "pytest tests/unit",
    "docker build .",
    "rm old.log",
    "cargo run --release",
    "kubectl get pods",
    "./deploy.sh staging",
    "mkdir out && cd out",
)
_WRITTEN = (
    "def total(items):\n    return sum(item.price for item in items)\n",
    "export const Button = () => <button>Save</button>;\n",
    "# Notes\n\nRead this before you begin.\n",
    "SELECT name FROM users WHERE id = 7;\n",
    '{"name": "shop", "version": "1.0.0"}\n',
    "steps:\n  - run: make\n",
    "body { margin: 0 }\n",
    'fn main() {\n    println!("Hello");\n}\n',
    "FROM debian\nCOPY . /app\n",
    "count += 1\n",
)


def broad_findings(lesson: Lesson) -> list[Finding]:
    """A warning for each over-broad trigger, with what to do about it."""
    if lesson.always:
        return []
    triggers = lesson.triggers
    # Within some files, a pattern that matches any text is how every edit of them is paused.
    content = () if triggers.files else triggers.content
    kinds = (
        ("file", "matches most files", filter(_matches_most_files, triggers.files)),
        ("command", "matches most commands", filter(_matches_most_commands, triggers.commands)),
        ("keyword", "is in most texts", filter(_is_in_most_texts, triggers.keywords)),
        ("content", "matches most text", filter(_matches_most_text, content)),
    )
    messages = [
        f"The {kind} trigger {quoted(pattern)} of {quoted(lesson.title)} {fault}. "
        "Narrow it, or make the lesson always-on."
        for kind, fault, found in kinds
        for pattern in found
    ]
    return [Finding("broad_trigger", "warning", [lesson.lesson_id], each) for each in messages]


def matches_anything(kind: str, pattern: str) -> bool:
    """As `**` and `.*` do. One that only seems broad, such as the keyword "who", may be meant."""
    if kind == "files":
        return _matched(patterns.glob_expressions(pattern), _FILES) == len(_FILES)
    if kind == "content":
        return _matched([patterns.content_expression(pattern)], _WRITTEN) == len(_WRITTEN)
    return kind == "commands" and _matched([pattern], _COMMANDS) == len(_COMMANDS)


def _matches_most_files(glob: str) -> bool:
    if not _all_occur(patterns.glob_words(glob), _FILES):
        return False
    return _matches_most(tuple(patterns.glob_expressions(glob)), _FILES)


def _matches_most_commands(pattern: str) -> bool:
    return _all_occur(required_words(pattern), _COMMANDS) and _matches_most((pattern,), _COMMANDS)


def _matches_most_text(pattern: str) -> bool:
    if not _all_occur(required_words(pattern), _WRITTEN):
        return False
    return _matches_most((patterns.content_expression(pattern),), _WRITTEN)


@lru_cache(maxsize=4096)
def _matches_most(expressions: tuple[str, ...], samples: tuple[str, ...]) -> bool:
    return 2 * _matched(expressions, samples) >= len(samples)


def _matched(expressions: Sequence[str], samples: tuple[str, ...]) -> int:
    programs = [
        patterns.compiled(expression)
        for expression in expressions
        if any(_all_occur([needle], samples) for needle in outline(expression).needles or [""])
    ]
    return sum(any(each.search(sample.encode()) for each in programs) for sample in samples)


def _all_occur(words: list[str], samples: tuple[str, ...]) -> bool:
    """Nearly every pattern needs a word that no sample has, which is quick to see."""
    every = _folded(samples)
    return all(word.casefold() in every for word in words)


@cache
def _folded(samples: tuple[str, ...]) -> str:
    return "\n".join(samples).casefold()


def _is_in_most_texts(phrase: str) -> bool:
    words = plain_words(phrase)
    return len(words) == 1 and words[0] in ENGLISH
