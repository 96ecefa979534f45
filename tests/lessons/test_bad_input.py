"""Bad input gets a message that names the cause, and saves nothing."""

import json
from pathlib import Path

import pytest

from tests.support.refusals import nothing_saved, refused

CREATE = "lessons create --title T --content C --when-to-use W"
LESSON = {"title": "T", "content": "C", "when_to_use": "W"}
MIB = 1024 * 1024


def assert_refused(response, status, cause):
    assert response.status_code == status, response.text
    assert response.json()["error"].keys() >= {"code", "message", "hint"}
    assert cause in response.json()["error"]["message"]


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
        ("lessons mv support support", "into itself"),
        ("lessons mv support support/inner", "into itself"),
        ("lessons cp support /support/inner/", "into itself"),
        ("lessons mv / support", "into itself"),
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


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("lessons create --title T --content C", "--when-to-use"),
        (CREATE + " --content-file -", "not both"),
        ("lessons update 3f9a", "Nothing to change"),
        ("lessons mv support", "SRC DST"),
        ("lessons cp -i 3f9a a b", "SRC DST"),
        ("lessons rm support/", "not an ID"),
        ("lessons get ,", "No ID"),
        ("lessons ls --at 3f9a --proposal 7be2", "not both"),
        ("lessons history --limit 0", "--limit"),
        ("lessons proposals resolve 7be2", "--take"),
        ("lessons proposals list --status merged", "--status"),
        ("lessons ls --no-such-flag", "--no-such-flag"),
        ("lessons no-such-command", "no-such-command"),
        ("lessons", "No command"),
    ],
)
def test_misuse_is_exit_2(sovara, line, cause):
    refused(sovara(line), "usage", cause, 2)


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
    ("fields", "limit"),
    [
        pytest.param(lambda n: {"title": "𝄞" * n}, 200, id="title"),
        pytest.param(lambda n: {"when_to_use": "é" * n}, 2_000, id="when_to_use"),
        pytest.param(lambda n: {"content": "𝄞" * n}, 65_536, id="content"),
        pytest.param(lambda n: {"path": "a/" * n}, 32, id="depth"),
        pytest.param(lambda n: {"path": "é" * n}, 1_024, id="path"),
        pytest.param(lambda n: {"triggers": {"commands": ["a" * n]}}, 1_024, id="pattern"),
        pytest.param(
            lambda n: {"triggers": {"files": ["*.py"], "keywords": [*map(str, range(n - 1))]}},
            64,
            id="triggers",
        ),
    ],
)
def test_a_limit_admits_its_value_and_refuses_one_more(http, project, fields, limit):
    lesson = project.publish("Refunds")
    for method, route, body in [
        ("POST", "/lessons", lambda n: LESSON | fields(n)),
        ("PATCH", f"/lessons/{lesson}", fields),
        ("POST", "/import", lambda n: {"lessons": [LESSON | fields(n)]}),
    ]:
        with nothing_saved(project):
            response = http.request(method, route, json=body(limit + 1))
        assert_refused(response, 413, f"the limit is {limit:,}")
        assert http.request(method, route, json=body(limit)).status_code == 200


def test_a_limit_holds_for_what_an_edit_adds_up_to(sovara, http, project):
    full = {"keywords": [*map(str, range(64))]}
    saved = http.post("/lessons", json=LESSON | {"triggers": full, "path": "a/" * 32}).json()
    project.apply(saved["proposal_id"])
    with nothing_saved(project):
        refused(sovara("lessons update --trigger-kw more", saved["lesson_id"]), "too_large", "64")
        refused(sovara("lessons mv a b/c"), "too_large", "32")
        refused(sovara("lessons cp a b/c"), "too_large", "32")


def test_the_limits_of_reads(sovara, http, project):
    lesson = project.publish("Refunds")
    assert sovara("lessons retrieve", "refunds " * 25_000)["lessons"]
    refused(sovara("lessons retrieve", "refunds " * 25_000 + "x"), "too_large", "200,000")
    assert_refused(http.post("/lookup", json={"lesson_ids": [lesson] * 10_001}), 413, "10,000")


def test_the_limit_of_a_request(http, project):
    body = json.dumps(LESSON).encode().ljust(32 * MIB)
    with nothing_saved(project):
        assert_refused(http.post("/lessons", content=iter([body, b" "])), 413, "32 MiB")
    assert http.post("/lessons", content=body).status_code == 200


def test_the_limits_of_files(sovara, project):
    with Path("huge.jsonl").open("wb") as file:
        file.truncate(256 * MIB + 1)
    with nothing_saved(project):
        refused(sovara("lessons import huge.jsonl"), "too_large", "256 MiB")
        line = "lessons create --title T --when-to-use W --content-file huge.jsonl"
        refused(sovara(line), "too_large", "65,536")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "missing required field `title`"),
        (b'{"title": "T"', "not valid JSON"),
        (b"title=T", "not valid JSON"),
        (b'{"title": "\xff"}', "UTF-8"),
        (b"[]", "Expected `object`"),
        (b'{"title": 7}', "$.title"),
        (json.dumps(LESSON | {"expected_revison": "1"}).encode(), "expected_revison"),
    ],
)
def test_a_malformed_body(http, project, body, cause):
    with nothing_saved(project):
        assert_refused(http.post("/lessons", content=body), 400, cause)


@pytest.mark.parametrize("query", ["limit=0", "limit=many", "path=a&path=b", "recursiv=true"])
def test_a_malformed_query(http, query):
    assert_refused(http.get(f"/lessons?{query}"), 400, query.partition("=")[0])


def test_deep_nesting_is_refused_at_every_depth_around_the_stack_s_limit(http, project):
    lesson = project.publish("Refunds")
    proposal = project.create_proposal().proposal_id
    with nothing_saved(project):
        for depth in (500, *range(950, 1_001), 100_000):
            nest = "[" * depth + '"x"' + "]" * depth
            patch = f'{{"patch": [{{"op": "add", "path": "/title", "value": {nest}}}]}}'
            choice = f'{{"resolutions": {{"{lesson}": {{"title": {nest}}}}}}}'
            patched = http.patch(f"/lessons/{lesson}", content=patch)
            resolved = http.post(f"/proposals/{proposal}/resolve", content=choice)
            assert (patched.status_code, resolved.status_code) == (400, 400), depth
    assert_refused(patched, 400, "nested too deeply")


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
