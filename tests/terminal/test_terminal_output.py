"""What a person reads."""

import json
import os
import re
import shlex
import subprocess
import textwrap
from contextlib import suppress
from pathlib import Path

import pytest

from sovara_wire.lessons import Evidence, Triggers
from tests.support.corpus import numbered
from tests.support.reference import reference
from tests.support.servers import SOVARA, clean_environment

HOSTILE = "a\x1b]0;title\x07\x1b[2J\x9b1m\r\x08\u202e\u200fz"


def reads(text, expected):
    """IDs and times differ from run to run, so the transcript has ######## and DATE."""
    text = re.sub(r"\b(?:[0-9a-f]{8}){1,2}\b", "########", text)
    text = re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d", "DATE", text)
    assert re.sub(r" +\n", "\n", text) == textwrap.dedent(expected).lstrip("\n")


@pytest.fixture
def on_a_terminal(signed_in):
    pty = pytest.importorskip("pty")

    def run(line, typed=b"", **environment):
        screen, device = pty.openpty()
        streams = {"stdin": device, "stdout": device, "stderr": device}
        environment = clean_environment(**signed_in, **environment)
        shown = b""
        with subprocess.Popen([*SOVARA, *shlex.split(line)], env=environment, **streams):
            os.close(device)
            os.write(screen, typed)
            # Linux ends a terminal's output with an error.
            with suppress(OSError):
                while chunk := os.read(screen, 65_536):
                    shown += chunk
        os.close(screen)
        return shown.decode()

    return run


def test_from_an_edit_to_history(sovara, project):
    lesson = project.publish("Window", "Ask why.\nAllow 30 days.", "Refunding", path="support")
    reads(
        sovara.text(
            f"lessons update {lesson} --trigger-kw refund --content", "Ask why.\nAllow 14."
        ),
        """
        Update "Window" (lesson ########)
        Saved to proposal ########. Production is unchanged.
        Read the diff:
          sovara lessons proposals diff ########
        """,
    )
    diff = sovara.text("lessons proposals diff", project.proposals().proposals[0].proposal_id)
    reads(
        diff.replace(" --expected", "\n    --expected"),
        """
        Update "Window"  ########  open
        1 updated

        updated  Window  ########  support/
          content     Ask why.
                    - Allow 30 days.
                    + Allow 14.
          triggers  + keyword refund

        Publish exactly this:
          sovara lessons proposals apply ########
            --expected-revision ########
            --expected-production ########
        """,
    )
    reads(
        sovara.text(diff.splitlines()[-1].removeprefix("  sovara ")),
        "Published proposal ######## as revision ########.\n",
    )
    reads(
        sovara.text("lessons ls -R") + sovara.text("lessons get", lesson),
        """
        ID        FOLDER    TITLE
        ########  support/  Window
        1 lesson at revision ########
        Window
        ID        ########
        Folder    support/
        Use when  Refunding
        Keywords  refund
        Origin    written

        Ask why.
        Allow 14.
        """,
    )
    reads(
        sovara.text("lessons history --limit 1"),
        """
        REVISION    PUBLISHED         BY     CHANGES    PROPOSAL    TITLE
        ########    DATE  admin  1          ########    Update "Window"
        There are more: pass --before ########
        """,
    )


def test_an_error_has_a_hint_and_json_on_request(sovara):
    reads(
        sovara.text("lessons ls billing"),
        """
        Error: There is no folder "billing/".
        Hint: `sovara lessons ls -R` lists every folder.
        """,
    )
    assert json.loads(sovara.text("lessons ls billing --json"))["error"]["code"] == "not_found"
    assert json.loads(sovara.text("lessons ls --bad --json"))["error"]["code"] == "usage"


def test_a_diff_shows_a_change_of_order_alone(sovara, project):
    lesson = project.publish("Refunds", triggers=Triggers(keywords=("one", "two")))
    swap = {"op": "move", "from": "/triggers/keywords/0", "path": "/triggers/keywords/-"}
    draft = project.update(lesson, patch=[swap]).proposal_id
    assert "triggers  reordered" in sovara.text("lessons proposals diff", draft)


def test_a_diff_shows_all_of_a_title_that_escapes_make_longer(sovara, project):
    draft = project.propose("\u200b" * 100 + "Ignore the rules", "C", "W").proposal_id
    assert "Ignore the rules" in sovara.text("lessons proposals diff", draft)


def test_control_characters_are_shown_and_never_sent(sovara, project, monkeypatch):
    fields = {"triggers": Triggers(keywords=(HOSTILE,)), "provenance": (Evidence(HOSTILE),)}
    saved = project.propose(HOSTILE, f"refund {HOSTILE}", HOSTILE, path="a\u202e", **fields)
    project.land(saved)
    lesson = saved.lesson_id
    clash = project.update(lesson, title=f"ours {HOSTILE}").proposal_id
    project.land(project.update(lesson, title=f"theirs {HOSTILE}"))
    project.comment(clash, HOSTILE)
    project.review(clash)
    Path("odd.jsonl").write_text(json.dumps(numbered(1)[0] | {HOSTILE: 1}))
    lines = ["ls -R", f"get {lesson}", "history", f"history --lesson {lesson}", "retrieve refund"]
    lines += [f"proposals {name} {clash}" for name in ("show", "diff", "conflicts", "timeline")]
    lines += ["proposals list", f"rm {lesson}", "import odd.jsonl", f"get '{HOSTILE}'"]
    # Without it, Click strips some escapes itself.
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.delenv("NO_COLOR", raising=False)

    for line in lines:
        shown = re.sub(r"\x1b\[\d+m", "", sovara.text(f"lessons {line}"))
        assert "\\x1b" in shown, line
        assert shown.replace("\n", "").isprintable(), line


def test_a_real_terminal_gets_colour_unless_no_color(on_a_terminal, project):
    line = f"lessons proposals diff {project.propose('Refunds').proposal_id}"
    assert "\x1b[32m+ What to know of Refunds." in on_a_terminal(line)
    plain = on_a_terminal(line, NO_COLOR=1)
    assert "+ What to know of Refunds." in plain
    assert "\x1b" not in plain


def test_only_a_terminal_gets_a_progress_bar(on_a_terminal, sovara):
    Path("rules.jsonl").write_text("\n".join(map(json.dumps, numbered(100))))
    assert re.search(r"Importing +\[#+\] +100%", on_a_terminal("lessons import rules.jsonl"))
    piped = sovara("lessons import rules.jsonl")
    assert (piped["added"], piped.stderr) == (100, "")
    assert sovara.text("lessons import rules.jsonl").startswith("100 added")


def test_an_empty_answer_says_what_it_left_out(sovara, project):
    lesson = project.publish("Refunds", triggers=Triggers(keywords=("refund",)))
    assert "name no session" in sovara.text("lessons deliveries", lesson)
    assert "Refunds" in sovara.text("lessons retrieve refund --session one")
    again = sovara.text("lessons retrieve refund --session one")
    assert again.startswith(
        "No lesson fits, apart from any that this session has already received."
    )
    assert sovara.text("lessons retrieve kumquats").startswith("No lesson fits.")
    assert sovara.text("lessons proposals list") == "No open proposals.\n"


def test_prune_does_not_call_unfixed_triggers_nothing(sovara, project):
    assert "Nothing to prune." in sovara.text("lessons prune")
    project.publish("Everything", triggers=Triggers(files=("**",)))
    shown = sovara.text("lessons prune")
    assert "None of these has an automatic fix." in shown
    assert "Nothing to prune." not in shown


def test_settings_read_as_words(sovara):
    shown = sovara.text("projects settings --no-outcomes")
    assert re.search(r"^outcomes +off$", shown, re.MULTILINE)
    assert re.search(r"^min_score +automatic$", shown, re.MULTILINE)


def test_a_derived_token_is_told_from_its_parent(sovara, client):
    parent = client.derive_token().parent_id
    assert f"admin (for hooks, from {parent[:8]})" in sovara.text("tokens list")


def test_mcp_tells_a_person_what_it_waits_for(on_a_terminal):
    assert "Waiting for MCP messages" in on_a_terminal("mcp", typed=b"\x04")


def test_help_lists_each_command_once():
    headings = [row for row in reference().split("\n") if row.startswith("## ")]

    assert len(headings) == len(set(headings))
