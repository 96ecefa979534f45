"""`sovara traces import`."""

import json
import os
from collections import Counter
from io import BytesIO
from pathlib import Path

import pytest

from sovara_cli.assistants.transcripts import records
from sovara_cli.assistants.transcripts.records import LONGEST_RECORD
from sovara_cli.assistants.transcripts.runs import runs_in
from sovara_cli.assistants.transcripts.transcript import Transcript
from sovara_wire import limits
from sovara_wire.errors import Invalid
from tests.support import transcripts as made
from tests.support.transcripts import REPLY, SESSION, as_lines, claude_line, codex_line

TURN = ("Run the tests", "pytest -x", "no such table")
FORMATS = {
    "claude": made.claude_turn,
    "codex legacy": made.codex_legacy_turn,
    "codex paginated": made.codex_paginated_turn,
    "chat openai": made.openai_turn,
    "chat anthropic": made.anthropic_turn,
}
FILE = Path("run.jsonl")


def read(text):
    skipped = Counter()
    run = next(runs_in(BytesIO(text.encode()), "file", skipped))
    return list(Transcript(run, "file", skipped).steps), skipped


@pytest.mark.parametrize("name", FORMATS)
def test_a_growing_transcript_is_appended_to(sovara, project, name):
    lines = FORMATS[name](*TURN)
    unknown = as_lines([{"type": "hologram"}])
    FILE.write_text(unknown + as_lines(lines)[:-9])
    first = sovara("traces import", FILE)
    FILE.write_text(unknown + as_lines(lines))

    assert (first["added"], first["skipped"], first["source"]) == (2, 2, name.split()[0])
    assert first["skipped_by_cause"] == {"unknown type hologram": 1, "broken": 1}
    assert (first["trace_id"] == SESSION) == (first["source"] != "chat")
    assert "Added 1 step " in sovara.text("traces import", FILE)
    assert sovara("traces import", FILE)["added"] == 0
    asked, ran, replied = project.probe(first["trace_id"]).steps
    assert (asked.kind, asked.text, replied.text) == ("user", TURN[0], REPLY)
    assert (ran.name, ran.text, ran.error) == ("shell", TURN[1], True)
    assert ran.output.endswith(TURN[2])


@pytest.mark.parametrize("name", FORMATS)
def test_a_prefix_of_the_file_gives_a_prefix_of_the_steps(name):
    lines = FORMATS[name](*TURN) + FORMATS[name]("Again", "ls", "none")
    whole, _ = read(as_lines(lines))

    assert len(whole) == 6
    for end in range(3, len(lines)):
        steps, _ = read(as_lines(lines[:end]))
        assert steps == whole[: len(steps)]


@pytest.mark.parametrize("name", FORMATS)
def test_a_field_of_the_wrong_type_spoils_only_its_line(name):
    def spoilt(value):
        yield from (None, 7, "x", [], {}, [[]], [{}])
        if isinstance(value, dict):
            yield from (value | {key: bad} for key in value for bad in spoilt(value[key]))
        elif isinstance(value, list):
            yield from ([bad] for item in value for bad in spoilt(item))

    lines = FORMATS[name](*TURN)
    steps, _ = read(as_lines([*lines, *(bad for line in lines for bad in spoilt(line)), *lines]))

    assert [step.text for step in steps[-3:]] == [*TURN[:2], REPLY]
    assert {type(text) for step in steps for text in (step.text, step.output)} == {str}


def test_only_what_the_person_typed_is_a_users_step():
    refusal = "The user doesn't want to proceed. To tell you how, the user said:\nUse uv."
    result = {"type": "tool_result", "tool_use_id": "t", "is_error": True, "content": refusal}
    lines = [
        {"type": "file-history-snapshot"},
        *(claude_line("user", "No", **{flag: True}) for flag in ("isMeta", "isSidechain")),
        claude_line("user", "No", origin={"kind": "task-notification"}),
        claude_line("user", [{"text": "<system-reminder>No</system-reminder>"}, {"text": "Go"}]),
        claude_line("user", [result]),
        {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "And lint"}},
    ]

    steps, skipped = read(as_lines(lines))

    assert [step.text for step in steps if step.kind == "user"] == ["Go", "Use uv.", "And lint"]
    assert not skipped


def test_an_exit_code_in_a_commands_own_output_is_no_failure():
    output = "Process exited with code 0\nOutput:\nExit code: 1"
    line = codex_line("response_item", type="function_call_output", call_id="c", output=output)

    assert [step.error for step in read(as_lines([line]))[0]] == [False]


@pytest.mark.parametrize("indent", [None, 2])
def test_chat_messages_in_one_document(indent):
    messages = made.openai_turn(*TURN)

    for document in (messages, {"model": "any", "messages": messages}):
        assert read("\ufeff\n" + json.dumps(document, indent=indent)) == read(as_lines(messages))


def test_an_enormous_line_is_skipped_and_an_enormous_item_refused():
    huge = {"role": "user", "content": "x" * LONGEST_RECORD}
    first, *rest = made.openai_turn(*TURN)

    steps, skipped = read(as_lines([first, huge, *rest]))

    assert (len(steps), skipped) == (3, {"too long": 1})
    with pytest.raises(Invalid, match="over 16 MiB"):
        read(json.dumps([huge]))


def test_one_object_may_be_as_large_as_any_imported_file(monkeypatch):
    monkeypatch.setattr(records, "LONGEST_RECORD", 1_000)
    messages = [{"role": "user", "content": "x" * 100}] * 20
    for indent in (None, 2):
        steps, _ = read(json.dumps({"messages": messages}, indent=indent))
        assert len(steps) == 20

    monkeypatch.setattr(limits, "IMPORT_BYTES", 2_000)
    with pytest.raises(Invalid, match="one JSON object of over"):
        read(json.dumps({"messages": messages}))


def test_odd_text_is_stored_and_credentials_are_not(sovara, project):
    edit = {"type": "tool_use", "id": "t", "input": {"text": 'a\npassword = "plum orchard"'}}
    lines = [
        claude_line("user", "Half an emoji \ud83d and a NUL \0"),
        claude_line("assistant", [edit]),
        claude_line("user", [{"type": "tool_result", "tool_use_id": "t"}]),
    ]

    for added in (2, 0):
        assert sovara("traces import - --trace-id t", stdin=as_lines(lines))["added"] == added

    assert [step.text for step in project.probe("t").steps] == [
        "Half an emoji ? and a NUL ",
        '{"text": "a\npassword = "[REDACTED]""}',
    ]


def test_another_run_is_never_spliced_onto_a_trace(sovara, project):
    def outcome(*turns):
        lines = [line for turn in turns for line in made.openai_turn(*turn)[:-1]]
        return sovara("traces import - --trace-id t", stdin=as_lines(lines))

    assert outcome(TURN)["added"] == 2
    assert "--trace-id" in outcome((TURN[0], "ls", "none"), TURN).error["hint"]
    assert project.probe("t").step_count == 2


@pytest.mark.parametrize("text", ["", "Notes\n", '[{"role": "user", ', '{"a": 1}\n', "[" * 9_999])
def test_a_file_with_no_steps_leaves_no_trace(sovara, project, text):
    FILE.write_text(text)

    assert sovara("traces import", FILE).error["code"] == "invalid"
    assert project.traces().traces == []


def test_last_is_this_repositorys_newest(sovara, tmp_path, monkeypatch):
    def write(name, lines, time):
        file = tmp_path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(as_lines(lines))
        os.utime(file, (time, time))
        return str(file)

    for folder in ("app/.git", "app/src", "app-2/.git"):
        (tmp_path / folder).mkdir(parents=True)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "codex"))
    monkeypatch.chdir("app/src")
    write("claude/projects/b/other.jsonl", made.claude_turn(*TURN, folder=tmp_path / "app-2"), 9)
    write("claude/projects/a/empty.jsonl", [], 9)
    assert sovara("traces import --last").error["code"] == "not_found"

    rollout = made.codex_legacy_turn(*TURN, folder=tmp_path / "app/src")
    older = write("codex/sessions/2027/01/02/rollout-1.jsonl", rollout, 1)
    assert sovara("traces import --last")["file"] == older
    renamed = SESSION.replace("0", "1")
    write(f"claude/projects/a/{renamed}.jsonl", made.claude_turn(*TURN, folder=tmp_path / "app"), 2)
    assert sovara("traces import --last")["trace_id"] == renamed
    assert sovara("traces import").code == sovara("traces import --last", older).code == 2


def linked(key, parent, kind, content, **fields):
    return claude_line(kind, content, uuid=key, parentUuid=parent, **fields)


def imported_texts(sovara, project, lines):
    trace = sovara("traces import -", stdin=as_lines(lines))
    assert trace["skipped"] == 0
    return trace["trace_id"], [step.text for step in project.probe(trace["trace_id"]).steps]


def test_only_the_live_branch_is_imported_and_a_stored_trace_is_kept(sovara, project):
    turns = [("a", None, "user"), ("b", "a", "assistant"), ("c", "b", "user")]
    turns += [("d", "c", "assistant"), ("e", "b", "user"), ("f", "e", "assistant")]
    lines = [linked(key, parent, kind, key) for key, parent, kind in turns]
    assert imported_texts(sovara, project, lines[:4]) == (SESSION, [*"abcd"])

    trace_id, texts = imported_texts(sovara, project, lines)

    assert texts == [*"abef"]
    lines.append(linked("g", "f", "user", "g"))
    assert imported_texts(sovara, project, lines) == (trace_id, [*"abefg"])
    assert project.probe(SESSION).step_count == 4


def test_a_rewind_of_the_first_turn(sovara, project):
    lines = [linked("a", None, "user", "a"), linked("b", "a", "assistant", "b")]
    lines.append(linked("c", None, "user", "c"))
    assert imported_texts(sovara, project, lines) == (SESSION, ["c"])


def test_parallel_calls_compaction_and_a_lost_line_are_no_rewind(sovara, project):
    def call(key):
        return [{"type": "tool_use", "id": key, "input": {"command": key}}]

    def result(key):
        return [{"type": "tool_result", "tool_use_id": key}]

    command = "<command-name>/{}</command-name>\n<command-args>{}</command-args>".format
    lines = [
        linked("0", None, "user", "Before"),
        linked("1", "lost", "user", "Go"),
        linked("2", "1", "assistant", call("ls")),
        linked("3", "2", "assistant", call("pwd")),
        linked("4", "2", "user", result("ls")),
        linked("5", "3", "user", result("pwd")),
        {"type": "system", "subtype": "compact_boundary", "uuid": "6", "parentUuid": None},
        linked("7", "6", "user", "Summary", isCompactSummary=True),
        linked("8", "7", "user", command("compact", "briefly")),
        linked("9", "8", "user", "<local-command-stdout>Compacted</local-command-stdout>"),
        *({"type": kind, "sessionId": SESSION} for kind in ("mode", "agent-name", "pr-link")),
        claude_line("api-request-blob", "A copy of a request"),
        linked("10", "9", "user", "<command-message>fix</command-message>" + command("fix", "#4")),
    ]
    assert imported_texts(sovara, project, lines)[1] == ["Before", "Go", "ls", "pwd", "/fix #4"]


@pytest.mark.parametrize("name", ["codex legacy", "codex paginated"])
def test_turns_that_codex_rolled_back_are_left_out(sovara, project, name):
    first, second, third, last = (FORMATS[name](word, "ls", "none") for word in "abcd")
    rollback = codex_line("event_msg", type="thread_rolled_back", num_turns=2)
    notes = [codex_line("world_state"), codex_line("event_msg", type="thread_settings_applied")]

    _, texts = imported_texts(sovara, project, [*first, *second, *third, rollback, *notes, *last])

    assert texts == ["a", "ls", REPLY, "d", "ls", REPLY]
