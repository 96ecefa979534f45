"""The skill's steps need no command, since a sandbox may keep the CLI from its server."""

import json
import re
from pathlib import Path

import sovara_cli
from sovara_cli.assistants.mcp.calling import described
from sovara_cli.assistants.mcp.tools import TOOLS
from tests.assistants.test_mcp import call
from tests.support import transcripts

SKILL = Path(sovara_cli.__file__).parent / "assistants/plugin/skills/sovara"


def test_a_session_becomes_a_proposal_through_tools_alone(sovara, project, tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "codex"))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))
    (tmp_path / "codex/sessions").mkdir(parents=True)
    turn = transcripts.codex_legacy_turn("Do they pass?", "make", "No table.", folder=tmp_path)
    (tmp_path / "codex/sessions/rollout-1.jsonl").write_text(transcripts.as_lines(turn))

    trace = {"trace_id": json.loads(call(sovara, "import_session"))["trace_id"]}
    (step,) = json.loads(call(sovara, "read_trace", step="2", **trace))["steps"]
    assert "No table." in step["output"]
    rule = {"rule": "Migrate first.", "evidence": "No table.", "steps": ["2"]}
    found = json.loads(
        call(sovara, "propose_findings", summary="A run.", candidates=[rule], **trace)
    )
    chosen = [found["candidates"][0]["candidate_id"]]
    key = json.loads(call(sovara, "propose_candidates", candidate_ids=chosen))["proposal_id"]

    assert [change.after.content for change in project.diff(key).changes] == ["Migrate first."]


def test_the_skill_names_every_tool_that_its_steps_need_and_no_other():
    text = "".join(file.read_text() for file in SKILL.glob("*.md"))
    named = re.findall(
        r"`((?:retrieve|get|list|read|show|preview|review|propose|import|move|drop)_\w+)`", text
    )
    assert set(named) == TOOLS.keys() - {"list_lessons"}


def test_the_guides_example_is_accepted(sovara, project):
    guide = (SKILL / "tightening.md").read_text()
    example = re.search(r"```json\n(.*?)```", guide, re.DOTALL)[1]
    text = "- A\n- B\n- C\n- D\n- E\n- F\n\nNever log with `console`. Use the shared logger."
    example = example.replace("3f9a1c07", project.publish("Tools", text))
    example = example.replace("8c21d4e0", project.publish("Schema"))

    assert len(sovara("lessons split -", stdin=example)["rules"]) == 3


def test_hosts_are_told_which_tools_discard_text():
    destructive = [tool.name for tool in described() if tool.annotations.destructive_hint]
    assert destructive == ["drop_changes", "move_rules_out"]
