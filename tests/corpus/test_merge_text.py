"""Merging content and lessons: against git, and against the laws that the docstrings state."""

import itertools
import os
import random
import subprocess
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import asdict, replace

from sovara_server.corpus.merge_lesson import merge_lesson
from sovara_server.corpus.merge_text import merge_lines
from sovara_server.corpus.settlement import Settlement
from sovara_wire.lessons import Evidence, Lesson, Triggers


def cleanly(base, ours, theirs):
    merged = merge_lines(base, ours, theirs)
    return merged.ours if merged.is_clean else None


def git_merge(folder, base, ours, theirs):
    for name, text in {"base": base, "ours": ours, "theirs": theirs}.items():
        (folder / name).write_bytes(text.encode())
    done = subprocess.run(
        ["git", "merge-file", "--stdout", "ours", "base", "theirs"],
        cwd=folder,
        env=os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"},
        capture_output=True,
    )
    assert 0 <= done.returncode < 128, done.stderr
    return None if done.returncode else done.stdout.decode()


def edited(lines, chance, fresh):
    lines = list(lines)
    for _ in range(chance.randint(0, 2)):
        start = chance.randint(0, len(lines))
        added = itertools.islice(fresh, chance.randint(0, 2))
        lines[start : start + chance.randint(0, 2)] = added
    return lines


def three_versions(chance):
    fresh = (f"line {n}" for n in itertools.count())
    base = list(itertools.islice(fresh, chance.randint(0, 14)))
    shared = edited(base, chance, fresh) if chance.random() < 0.3 else base
    newline = chance.choice(["\n", "\n", "\r\n"])
    ending = chance.choice([newline, ""])
    return [
        newline.join(lines) + (ending if lines and chance.random() < 0.9 else "")
        for lines in (base, edited(shared, chance, fresh), edited(shared, chance, fresh))
    ]


def test_unique_lines_merge_as_git_merges_them(tmp_path):
    met = Counter()
    for seed in range(600):
        base, ours, theirs = three_versions(random.Random(seed))
        expected = git_merge(tmp_path, base, ours, theirs)
        assert cleanly(base, ours, theirs) == expected, (base, ours, theirs)
        met["clash" if expected is None else "one" if expected in (ours, theirs) else "both"] += 1
    assert min(met["clash"], met["one"], met["both"]) >= 50, met


texts = st.lists(st.sampled_from(["a\n", "b\n", "c\n", "\n", "a", "a\r\n"]), max_size=8).map(
    "".join
)


@given(texts, texts)
def test_one_sided_and_identical_changes_are_taken_whole(base, changed):
    assert cleanly(base, changed, base) == changed
    assert cleanly(base, base, changed) == changed
    assert cleanly(base, changed, changed) == changed


@settings(max_examples=500)
@given(texts, texts, texts)
def test_swapping_the_sides_only_swaps_the_results(base, ours, theirs):
    for_us, for_them, is_clean = merge_lines(base, ours, theirs)
    assert merge_lines(base, theirs, ours) == (for_them, for_us, is_clean)


def test_a_side_keeps_all_its_own_lines_and_loses_none_that_both_kept():
    for seed in range(3_000):
        base, *sides = three_versions(random.Random(seed))
        old, *new = (set(text.splitlines()) for text in (base, *sides))
        for own, text in zip(new, merge_lines(base, *sides), strict=False):
            assert (own - old) | (new[0] & new[1]) <= set(text.splitlines()), seed
            assert set(text.splitlines()) <= new[0] | new[1], seed
            assert len(set(text.splitlines())) == len(text.splitlines()), seed


@pytest.mark.parametrize(
    ("ours", "theirs", "for_us", "for_them"),
    [
        ("1Q 2 3", "1P 2P 3", "1Q 2P 3", "1P 2P 3"),
        ("1Q 2 3", "1 2P 3", "1Q 2P 3", "1Q 2P 3"),
        ("1Q 2 3", "3", "1Q 3", "3"),
        ("1Q 2 3", "1 new 2 3", "1Q new 2 3", "1Q new 2 3"),
        ("1Q 2 3", "1P 2P new 3", "1Q 2P new 3", "1P 2P new 3"),
        ("1 2Q 3", "new 1P 2P 3", "new 1P 2Q 3", "new 1P 2P 3"),
    ],
)
def test_a_clash_costs_no_neighbouring_line(ours, theirs, for_us, for_them):
    def text(words):
        rules = {"1": "Refund within 30 days", "2": "Shipping is 5 euros", "3": "Be kind"}
        return "".join(f"- {rules.get(word[0], word[0])}{word[1:]}\n" for word in words.split())

    merged = merge_lines(text("1 2 3"), text(ours), text(theirs))

    assert merged == (text(for_us), text(for_them), False)


def test_a_last_line_is_not_glued_to_the_other_side_s_addition():
    assert merge_lines("a\nb\n", "a\nB", "a\nb\nc\n").ours == "a\nB\nc"


@pytest.mark.parametrize(
    ("ours", "theirs", "merged"),
    [
        ("A\nb\nc\n", "a\nb\nC\n", "A\nb\nC\n"),
        ("A\nb\nc\n", "A\nb\nC", "A\nb\nC"),
        ("A\nb\nc\n", "Z\nb\nc\n", None),
        ("A\nb\nc\n", "a\nB\nc\n", None),
        ("a\nb\nc\nd\n", "a\nb\nc\ne\n", None),
        ("a\nc\n", "a\nB\nc\n", None),
    ],
    ids=["apart", "same change", "overlap", "touch", "two additions", "edit against removal"],
)
def test_changes_clash_when_they_overlap_or_touch(ours, theirs, merged):
    assert cleanly("a\nb\nc\n", ours, theirs) == merged


def test_only_a_newline_ends_a_line():
    assert cleanly("a\u2028b\x0cc", "A\u2028b\x0cc", "a\u2028b\x0cC") is None


def test_the_longest_content_of_repeated_lines_merges():
    middle = "x\n" * 32_000
    assert cleanly(f"a\n{middle}b", f"A\n{middle}b", f"a\n{middle}B") == f"A\n{middle}B"


subsets = st.sets(st.sampled_from("xyz")).map(sorted)
lessons = st.builds(
    Lesson,
    lesson_id=st.just("1"),
    title=st.sampled_from("TUV"),
    content=st.sampled_from(["a\nb\nc", "A\nb\nc", "a\nb\nC", "Z\nb\nc"]),
    when_to_use=st.just("Always"),
    path=st.sampled_from(["", "a/"]),
    always=st.booleans(),
    triggers=subsets.map(lambda words: Triggers(keywords=tuple(words))),
    provenance=subsets.map(lambda traces: tuple(map(Evidence, traces))),
)
versions = st.none() | lessons


def merged(base, production, proposed, take=None):
    settlement = Settlement(take)
    lesson = merge_lesson(
        base=base, production=production, proposed=proposed, settlement=settlement
    )
    return lesson, [conflict.field for conflict in settlement.open]


def unordered(lesson):
    return lesson and asdict(lesson) | {
        "triggers": set(lesson.triggers.keywords),
        "provenance": set(lesson.provenance),
    }


@given(versions, versions)
def test_a_lesson_changed_on_one_side_or_alike_on_both_takes_that_change(base, changed):
    for sides in ((base, changed), (changed, base), (changed, changed)):
        assert merged(base, *sides) == (changed, [])


@settings(max_examples=300)
@given(versions, versions, versions)
def test_swapping_a_lessons_sides_swaps_only_who_wins(base, one, other):
    assert merged(base, one, other)[1] == merged(base, other, one)[1]
    first, second = merged(base, one, other, "production"), merged(base, other, one, "proposal")
    assert unordered(first[0]) == unordered(second[0])
    assert first[1] == second[1] == []


@given(lessons, lessons, lessons)
def test_triggers_and_provenance_keep_every_addition_and_every_removal(base, one, other):
    result = unordered(merged(base, one, other)[0])
    for name in ("triggers", "provenance"):
        old, theirs, ours = (unordered(lesson)[name] for lesson in (base, one, other))
        assert result[name] == (theirs & ours) | ((theirs | ours) - old)


@given(lessons)
def test_an_edit_against_a_removal_conflicts(base):
    changed = replace(base, when_to_use="Never")
    assert merged(base, changed, None)[1] == merged(base, None, changed)[1] == ["lesson"]


def test_taking_a_side_decides_the_clashes_and_keeps_every_other_change():
    """Each rule is kept, rewritten, extended or deleted on each side; a heading parts the rules."""
    mixed = 0
    for seed in range(500):
        chance = random.Random(seed)
        texts = dict.fromkeys(("base", "production", "proposal"), "")
        expected = dict.fromkeys(("production", "proposal"), "")
        clashes = clean = 0
        for number in range(chance.randint(1, 8)):
            heading, old = f"# {number}\n", f"Rule {number}\n"
            options = [old, old, old, "", f"One {number}\n", f"Two {number}\nMore {number}\n"]
            new = {side: chance.choice(options) for side in expected}
            changes = set(new.values()) - {old}
            clashes, clean = clashes + (len(changes) == 2), clean + (len(changes) == 1)
            texts["base"] += heading + old
            for side, own in new.items():
                texts[side] += heading + own
                expected[side] += heading + (own if own != old else next(iter(changes), old))
        three = [
            Lesson(lesson_id="1", title="T", when_to_use="Now", content=text)
            for text in texts.values()
        ]
        assert merged(*three)[1] == (["content"] if clashes else []), seed
        for side, content in expected.items():
            assert merged(*three, side)[0].content == content, seed
        mixed += bool(clashes and clean)
    assert mixed >= 100
