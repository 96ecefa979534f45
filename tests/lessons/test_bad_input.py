"""Bad input gets a message that names the cause, and saves nothing."""

import json
from pathlib import Path

import pytest

from tests.support.refusals import assert_refused, nothing_saved, refused

CREATE = "lessons create --title T --content C --when-to-use W"
LESSON = {"title": "T", "content": "C", "when_to_use": "W"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "blank"),
        (" \t\n", "blank"),
        ("\u200b \u200b \ufeff", "blank"),
        ("a\0b", "NUL"),
        ("a\ud800b", "surrogate"),
    ],
    ids=["empty", "spaces", "invisible", "NUL", "surrogate"],
)
def test_text_that_cannot_be_stored(sovara, http, project, text, cause):
    lesson = project.publish("Refunds")
    proposal = project.create_proposal().proposal_id
    flags = ["title", "content", "when-to-use", "trace-id", "trigger-file", "trigger-kw"]
    lines = [f"{line} --{flag}" for line in (CREATE, f"lessons update {lesson}") for flag in flags]
    lines += [
        "projects create --name",
        "lessons proposals create --title",
        f"lessons proposals rename {proposal} --title",
        f"lessons proposals comment {proposal} --body",
    ]
    with nothing_saved(project):
        for line in lines:
            refused(sovara(line, text), "invalid", cause)
        for field in LESSON:
            body = json.dumps(LESSON | {field: text})
            assert_refused(http.post("/lessons", content=body), 400, cause)


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("..", '".."'),
        ("a/../b", '".."'),
        ("a\\..\\b", '".."'),
        ("a/ .. /b", '".."'),
        ("a\0", "NUL"),
        ("a\x1b[2J", "U+001B"),
        ("a\udcff", "surrogate"),
        ("a/" * 33, "the limit is 32"),
        ("a" * 1025, "the limit is 1,024"),
        ("é" * 20_000, "the limit is 1,024"),
    ],
    ids=lambda value: ascii(value[:12]),
)
def test_a_bad_path_is_refused_wherever_one_is_taken(sovara, project, path, cause):
    lesson = project.publish("Refunds", path="support")
    Path("one.jsonl").write_text(json.dumps(LESSON))
    commands = ["ls", "mkdir", "rm -r", "mv support", "cp support", f"mv -i {lesson}"]
    commands += [f"update {lesson} -p", "import one.jsonl -p", "retrieve refunds -p"]
    with nothing_saved(project):
        for line in [f"{CREATE} -p", *(f"lessons {command}" for command in commands)]:
            outcome = sovara(line, path)
            assert (outcome.code, cause in outcome.error["message"]) == (1, True), line


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("lessons mv support support", "inside itself"),
        ("lessons mv support support/inner", "inside itself"),
        ("lessons cp support /support/inner/", "inside itself"),
        ("lessons mv / support", "inside itself"),
        ("lessons rm -r /", "root folder"),
        ("lessons get ' '", "blank"),
        ("lessons ls --at ''", "blank"),
        ("lessons mkdir a --proposal ''", "blank"),
        ("lessons import ''", "blank"),
        ("lessons create --title T --when-to-use W --content-file ''", "blank"),
        (CREATE + " --step 3", "needs a trace"),
        (CREATE + " --trace-id run --step 3.x", "not a number"),
        (CREATE + " --trigger-cmd '(git'", "not an RE2 pattern"),
        (CREATE + " --trigger-file '../*.py'", "outside the repository"),
    ],
)
def test_a_request_that_makes_no_sense(sovara, project, line, cause):
    project.publish("Refunds", path="support")
    Path("bystander.jsonl").write_text(json.dumps(LESSON))
    with nothing_saved(project):
        refused(sovara(line), "invalid", cause)


def shared_prefix(identifiers):
    """Seventeen IDs can't all start with a different hexadecimal digit."""
    firsts = [identifier[0] for identifier in identifiers]
    return max(firsts, key=firsts.count)


def test_an_ambiguous_prefix_lists_what_it_could_mean(sovara, project):
    saved = [project.propose(f"Rule {n}") for n in range(17)]
    revision = shared_prefix([project.land(edit) for edit in saved])
    lesson = shared_prefix([edit.lesson_id for edit in saved])
    proposal = shared_prefix([edit.proposal_id for edit in saved])
    owner = shared_prefix(
        [project.client.create_project(f"{project.name}-{n}").project_id for n in range(17)]
    )
    with nothing_saved(project):
        for line, prefix in [
            ("get", lesson),
            ("rm", lesson),
            ("history --lesson", lesson),
            ("ls --at", revision),
            ("revert", revision),
            ("proposals apply", proposal),
            ("mkdir a --proposal", proposal),
            ("ls --project-id", owner),
        ]:
            matches = refused(sovara(f"lessons {line}", prefix), "ambiguous", prefix)["matches"]
            assert len(matches) > 1
            assert all(match.startswith(prefix) for match in matches)


@pytest.mark.parametrize(
    ("patch", "cause"),
    [
        ("", "is empty"),
        ('[{"op": "add",', "not valid JSON"),
        ('{"title": "T"}', "Expected `array`"),
        ('[{"value": ' + "[" * 100_000, "nested too deeply"),
        ([{"op": "swap", "path": "/title"}], "swap"),
        ([{"op": "replace", "path": "/title"}], "value"),
        ([{"op": "remove", "path": "/triggers/files/0"}], "nothing at that path"),
        ([{"op": "test", "path": "/title", "value": "Other"}], "test failed"),
        ([{"op": "remove", "path": "/content"}], "content"),
        ([{"op": "replace", "path": "/title", "value": " "}], "title is blank"),
        ([{"op": "replace", "path": "/path", "value": "../up"}], '".."'),
        ([{"op": "replace", "path": "/origin", "value": "dreamt"}], "origin"),
        ([{"op": "replace", "path": "/lesson_id", "value": "0" * 16}], "lesson_id"),
        ([{"op": "replace", "path": "", "value": []}], "Expected `object`"),
        ([{"op": "add", "path": "/colour", "value": "red"}], "colour"),
        (
            [{"op": "copy", "from": "/triggers", "path": f"/triggers/{n}"} for n in range(40)],
            "limit",
        ),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_patch(sovara, project, patch, cause):
    lesson = project.publish("Refunds")
    text = patch if isinstance(patch, str) else json.dumps(patch)
    with nothing_saved(project):
        outcome = sovara(f"lessons update {lesson} --patch -", stdin=text)
    assert outcome.code == 1
    assert cause in outcome.error["message"]
