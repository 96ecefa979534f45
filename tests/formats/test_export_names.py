"""The names of exported files, against the rules of Linux, macOS and Windows."""

import re
import unicodedata
from pathlib import PurePosixPath, PureWindowsPath

from hypothesis import example, given
from hypothesis import strategies as st

from sovara_cli.formats.folders.exporting import could_write
from sovara_cli.formats.folders.file_names import for_lessons
from sovara_cli.formats.registry import EXPORTS
from sovara_wire.lessons import Lesson

AWKWARD = ["CON", "nul.txt", "com¹", "aux .x", "README", "readme.md", ".git", "GIT~1", "a.", "..."]
AWKWARD += ["a", "A", "é", "É", "ß", "SS", "ı", "I", "a\u200c", "C:", "a?", "長" * 200, "x" * 200]
AWKWARD += ["a-00000000.md", "A-00000000.MD"]
words = st.sampled_from(AWKWARD) | st.text(min_size=1, max_size=8)
folders = st.lists(words.filter(lambda word: "/" not in word), max_size=4) | st.just(["deep"] * 32)


def lesson(number, title, folders=(), step=16**8):
    path = "".join(f"{name}/" for name in folders)
    key = f"{number * step:016x}"
    return Lesson(lesson_id=key, title=title, path=path, content="c", when_to_use="w")


def alike(name):
    return unicodedata.normalize("NFD", name.upper().lower())


@given(st.lists(st.tuples(words, folders), min_size=1, max_size=12), st.sampled_from([1, 16**8]))
@example([("a", []), ("a", ["a-00000000.md"]), ("a", ["A-00000000.MD"])], 16**8)
@example([(word, [word, word]) for word in AWKWARD], 1)
@example([("a", ["a", "b"]), ("A", ["A", "B"]), ("a", ["A", "c"])], 1)
def test_names_are_safe_and_distinct_everywhere(entries, step):
    lessons = [lesson(number, *entry, step) for number, entry in enumerate(entries)]
    names = for_lessons(lessons, ".md")

    above = {str(folder) for name in names for folder in PurePosixPath(name).parents}
    assert len({alike(name) for name in [*names, *above]}) == len(lessons) + len(above)
    for name in names:
        assert len(name.encode()) <= 200
        assert could_write(EXPORTS["markdown"], name)
        assert PurePosixPath(name).name.lower() != "readme.md"
        for part in name.split("/"):
            assert re.fullmatch(r'(?!\.)[^\x00-\x1f<>:"\\|?*\u200c]+(?<![. ])', part)
            assert not PureWindowsPath(part).is_reserved()


@given(st.lists(st.tuples(words, folders), min_size=2, max_size=12))
@example([("t", ["support"]), ("t", ["Support"])])
def test_a_name_stays_when_other_lessons_arrive(entries):
    lessons = [lesson(number, *entry) for number, entry in enumerate(entries)]
    alone = for_lessons(lessons[:1], ".md")

    assert for_lessons(lessons, ".md", alone)[:1] == alone


def test_names_are_readable():
    lessons = [
        lesson(1, "Refunds: the 30-day rule!", ["Support", "EU & UK"]),
        lesson(2, "हिंदी 返金"),
    ]

    assert for_lessons(lessons, ".md") == [
        "Support/EU & UK/refunds-the-30-day-rule-00000001.md",
        "हिंदी-返金-00000002.md",
    ]
