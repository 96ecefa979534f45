import time
from unittest.mock import patch

import bracex
import pytest
import re2
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from wcmatch import glob as wcglob

from sovara_server.corpus import braces, patterns
from sovara_server.search.long_text import LongText
from sovara_server.search.triggers import TriggerIndex
from sovara_wire.errors import Invalid
from sovara_wire.lessons import Triggers


def fired(kind, written, subjects):
    index = TriggerIndex(kind)
    index.add(0, written)
    return index.fired(subjects)


def fires(kind, pattern, subject):
    return bool(fired(kind, [pattern], [subject]))


@pytest.mark.parametrize(
    ("glob", "matches", "misses"),
    [
        ("*.py", ["a.py", "src/deep/a.py", ".hidden.py"], ["a.pyc", "apy"]),
        ("./*.py", ["a.py"], ["src/a.py"]),
        ("src/*.py", ["src/a.py"], ["src/x/a.py", "lib/src/a.py"]),
        ("src/**/*.{py,pyi}", ["src/a.py", "src/.x/y/a.pyi"], ["src/a.js"]),
        ("src\\db\\**", ["src/db/a/b"], ["src/db", "src/dbx/a"]),
        ("migrations/", ["app/migrations/1.sql"], ["migrations"]),
        ("src/db", ["src/db", "src/db/a.py"], ["src/db2"]),
        ("**/.env*", [".env", "a/.env.local"], ["a/env"]),
        ("app/[id]/page.tsx", ["app/[id]/page.tsx", "app/i/page.tsx"], ["app/x/page.tsx"]),
        ("app/[post-id]/*", ["app/[post-id]/page.tsx"], ["app/p/page.tsx"]),
        (r"app/\[id\]/*", ["app/[id]/page.tsx"], ["app/x/page.tsx"]),
        (r"app\[id]\*", ["app/[id]/page.tsx"], ["app/x/page.tsx"]),
        ("*.{ts, tsx}", ["a.ts", "a.tsx"], ["a.js"]),
        ("*.{py}", ["a.py"], ["a.pyi"]),
        ("{*.py,*.js}", ["a.py", "a.js"], ["a.ts"]),
        ("src/**.py", ["src/a.py", "src/x/a.py"], ["a.py"]),
        ("[[:digit:]]*.sql", ["db/1_a.sql"], ["db/a.sql"]),
        ("a[!-x]b", ["a0b"], ["a-b", "axb"]),
        ("a[!b]c(1)+.md", ["axc(1)+.md"], ["abc(1)+.md", "a/c(1)+.md"]),
    ],
)
def test_globs(glob, matches, misses):
    patterns.check_glob(glob)
    assert [path for path in matches + misses if fires("files", glob, f"/{path}")] == matches


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from(["a", "b", "*", "**", "?", "{a,b*}", "[ab]", "*.a"]), max_size=3),
    st.sampled_from(["*", "a*", "?", "*.a", "[!a]"]),
    st.lists(st.sampled_from(["a", "b", "ab", ".a", "b.a"]), min_size=1, max_size=4),
)
def test_globs_agree_with_wcmatch(folders, name, path):
    glob, flags = "/".join([*folders, name]), wcglob.GLOBSTAR | wcglob.BRACE | wcglob.DOTGLOB
    expected = wcglob.globmatch("/".join(path), glob, flags=flags | wcglob.MATCHBASE)

    assert fires("files", glob, "/" + "/".join(path)) == expected


BRACES = ["{a,b}", "{a,b*}", "{a*,?b}", "{a,}", "{*,.}", "{a/b,b}", "{a..b}", "{1..2}", "{a.,~}"]
AROUND_BRACES = [*"ab/*.[]{},$:~", "**", "[ab]", "..", "{a,"]


@settings(max_examples=600)
@given(
    st.lists(st.sampled_from(BRACES) | st.sampled_from(AROUND_BRACES), min_size=1, max_size=5),
    st.lists(st.text("ab1./", min_size=1, max_size=5), max_size=5),
)
def test_folded_braces_mean_what_expanded_ones_do(pieces, paths):
    glob = "".join(pieces)

    def meaning():
        try:
            read = patterns._read_glob(glob)
            programs = [patterns.compiled(each.pattern) for each in read.expressions]
        except (Invalid, re2.error):
            return "refused"
        spelt = [choice.replace("*", "a") for choice in bracex.expand(glob)[:8]]
        tried = [f"/{path}{below}" for path in paths + spelt for below in ("", "/a")]
        return read.choices, [path for path in tried if any(p.search(path) for p in programs)]

    folded = meaning()
    with patch.object(braces, "_fold", lambda glob, most: (glob, {})):
        assert folded == meaning()


@pytest.mark.parametrize("glob", ["{a,b}" * 8, "{a*,b*}/" * 8, "app/[id]/{1..128}.{ts,tsx}"])
def test_braces_do_not_multiply_expressions(glob):
    assert len(patterns.glob_expressions(glob)) == 1
    assert patterns.read_glob(glob).choices == 256


@given(st.text("ab\0é", min_size=1, max_size=30), st.text("ab\0é", max_size=3), st.data())
def test_a_long_text_finds_each_of_its_parts(text, other, data):
    start = data.draw(st.integers(0, len(text)))
    part = text[start : data.draw(st.integers(start, len(text)))]

    assert LongText(text).may_contain(part)
    assert not LongText(text).may_contain(other + "c")


def test_triggers_fire_anywhere_in_a_large_request():
    globs = ["first.py", "É/*.{md,rst}", "**/z", "absent/**", "*.p[y]c", "?"]
    paths = ["/first.py", *(f"/{n}/{'x' * 4_000}" for n in range(20)), "/É/a.rst", "/q/z"]

    labels = {trigger.label for _, trigger in fired("files", globs, paths)}

    assert labels == {"file:first.py", "file:É/*.{md,rst}", "file:**/z", "file:?"}


PIECES = [*"abAB |()?*+^$.", "ab", "(?i)", "(?:", "{2}", "{0,1}", "[ab]", "[^]a]", r"\b", r"\."]
PIECES += [r"\x61", r"\pL", r"\141", r"\Qa+\E", "[[:alpha:]]", "(?P<n>", "(?m)", "\n", r"\\"]


@settings(max_examples=1_500)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=6), st.data())
def test_the_index_finds_what_a_scan_would(pieces, data):
    pattern = "".join(pieces)
    try:
        program = patterns.compiled(pattern)
    except re2.error:
        assume(False)
    subjects = data.draw(st.lists(st.text("abAB .+\n\\", max_size=6), min_size=5, max_size=5))

    for subject in [*subjects, pattern, "ab", "aab", "AB b"]:
        found = bool(program.search(subject))
        assert fires("commands", pattern, subject) == found
        if found:
            patterns.check_command(pattern)


def test_keywords_are_runs_of_whole_words():
    assert fires("keywords", "Gift card", "a GIFT-card, please")
    assert fires("keywords", "café", "CAFE")
    assert fires("keywords", "退款", "我想申请退款。")
    assert not fires("keywords", "gift card", "a card as a gift")
    assert fires("keywords", "one two three four five", "so one two three four five!")
    assert not fires("keywords", "one two three four five", "one two three four fives")
    assert not fires("keywords", "cat", "category")
    assert not fires("keywords", "C++", "plain C code")


@pytest.mark.parametrize(
    ("kind", "pattern", "reason"),
    [
        ("files", "../secrets/*", "outside the repository"),
        ("files", "/etc/**", "outside the repository"),
        ("files", "C:\\work\\*", "outside the repository"),
        ("files", "{src,..}/a", "outside the repository"),
        ("files", "src/[ab", "never closed"),
        ("files", "[z-a]", "not valid"),
        ("files", "{Z..b}]", "not valid"),
        ("files", "*.{py", "unbalanced"),
        ("files", "{a,b}" * 20, "more than 256"),
        ("files", "!*.py", "negation"),
        ("files", "*.ts,*.tsx", "several globs"),
        ("files", "src/**/*.{ts,js}, docs/**", "several globs"),
        ("files", "*.ts *.tsx", "several globs"),
        ("files", "*.@(js|ts)", "extended glob"),
        ("files", '"*.py"', "in quotes"),
        ("files", "./", "never match"),
        ("commands", "git (push", "not an RE2"),
        ("commands", "git(?=push)", "not an RE2"),
        ("commands", "echo $HOME", "never match"),
        ("commands", "git ^push", "never match"),
        ("commands", r"[^\s\S]", "never match"),
        ("keywords", "?!", "never match"),
    ],
)
def test_bad_patterns_are_refused_with_the_reason(project, kind, pattern, reason):
    with pytest.raises(Invalid, match=reason):
        project.propose("Rule", triggers=Triggers(**{kind: (pattern,)}))
    assert project.proposals().proposals == []


def test_narrower_triggers_rank_first_and_all_before_text(project):
    project.publish("Schema advice", "Change the schema with care.")
    for glob in ("**", "db/schema.sql", "*.sql", "db/*.sql"):
        project.publish(glob, "Unrelated.", "Never", triggers=Triggers(files=(glob,)))

    hits = project.retrieve("schema advice", files=[".\\db\\schema.sql"], min_score=0.3).lessons

    assert [hit.title for hit in hits] == [
        "db/schema.sql",
        "db/*.sql",
        "*.sql",
        "**",
        "Schema advice",
    ]
    assert hits[1].matched == ("file:db/*.sql",)
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


def test_files_and_commands_from_the_cli(project, sovara, tmp_path, monkeypatch):
    project.publish("SQL", triggers=Triggers(files=("db/*.sql",)))
    lesson = project.publish("Push", triggers=Triggers(commands=(r"git push.*--force",)))
    (tmp_path / ".git").mkdir()
    (tmp_path / "db").mkdir()
    (tmp_path / "db/a.sql").touch()
    monkeypatch.chdir(tmp_path / "db")

    def titles(*flags):
        return [hit["title"] for hit in sovara("lessons retrieve", *flags)["lessons"]]

    for file in ("a.sql", "db/new.sql", "../db/new.sql", tmp_path / "db/new.sql"):
        assert titles("--file", file) == ["SQL"]
    assert titles("--file", tmp_path.parent / "db/a.sql") == []
    assert titles("--cmd", "git push origin --force") == ["Push"]
    assert titles("--file", f"{'n' * 300}.sql") == []
    assert titles("--cmd", "git push") == []
    project.land(project.update(lesson, remove_triggers=("git push.*--force",)))
    assert titles("--cmd", "git push origin --force") == []


def test_patterns_that_stall_backtracking_engines_get_an_answer(project):
    nasty = Triggers(files=("*a" * 40 + "b",), commands=("(a+)+$",))
    project.publish("Nasty", triggers=nasty)

    assert project.titles(files=["ab" + "a" * 4_000], command="a" * 100_000 + "!") == []


def test_a_glob_never_matches_across_two_files(project):
    project.publish("Rule", triggers=Triggers(files=("a*b", "x[!y]/z", "src/**/end", "d/")))

    assert project.titles(files=["a", "b", "x", "z", "src/q", "end", "d", "e", "q\nab"]) == []
    assert project.titles(files=["q", "src/end", "r"]) == ["Rule"]


@pytest.mark.parametrize(
    ("kind", "many", "subjects"),
    [
        ("keywords", ["a " * (440 + n) + "b" for n in range(64)], ["a " * 100_000]),
        (
            "files",
            [f"*{n}*" + "{a,b}*" * 8 for n in range(20)],
            [f"/ab/{n}-0123456789.py" for n in range(1_000)],
        ),
    ],
    ids=["keywords", "files"],
)
def test_many_triggers_and_a_large_request_do_not_multiply(kind, many, subjects):
    started = time.process_time()

    assert not fired(kind, many, subjects)
    assert time.process_time() - started < 5


def test_braces_after_a_dollar_sign_are_plain_text_however_long_their_range(project):
    project.publish("Templates", triggers=Triggers(files=("${1..999}.txt",)))

    assert project.titles(files=["${1..999}.txt"]) == ["Templates"]


def test_an_always_on_lesson_shows_which_of_its_triggers_fired(project):
    project.publish("Use uv", always=True, triggers=Triggers(commands=("pip install",)))

    fired, quiet = (
        project.retrieve(command=line).lessons for line in ("pip install x", "uv add x")
    )

    assert [hit.matched for hit in fired + quiet] == [
        ("always", "command:pip install"),
        ("always",),
    ]
