"""`sovara lessons rules` and `move-out`, in a real repository."""

import json
import re

import pytest

from sovara_cli import Client
from sovara_cli.assistants.setup.drift import differences
from sovara_wire.lessons import Triggers
from sovara_wire.tightening import Rule
from tests.assistants.hooks import Hook
from tests.assistants.test_mcp import call
from tests.support.corpus import Project
from tests.support.refusals import refused
from tests.support.repository import Repository
from tests.support.rule_files import put

AGENTS = """\
# Shop

Be brief.

## Never do these

- Force-push to main.
- Print secrets.

## Packages

Use pnpm.
"""
STANDING = "# Shop\n\nBe brief.\n\n## Never do these\n\n- Print secrets.\n"
NESTED = "- Name tests well.\n- Record cassettes with care.\n"


def on_windows(text):
    return ("\ufeff" + text.replace("\n", "\r\n")).encode()


@pytest.fixture
def shop(tmp_path, monkeypatch, sovara, project):
    repository = Repository.new(tmp_path / "shop")
    root = repository.root
    (root / "AGENTS.md").write_bytes(on_windows(AGENTS))
    (root / "AGENTS.md").chmod(0o640)
    (root / "CLAUDE.md").symlink_to("AGENTS.md")
    (root / "tests").mkdir()
    (root / "tests/AGENTS.md").write_text(NESTED)
    repository.commit()
    monkeypatch.chdir(root)
    project.apply(sovara("lessons import .")["proposal_id"])
    return repository


def narrow(project, *texts, triggers=None):
    lessons = project.ls(recursive=True, with_content=True).lessons
    rules = [
        Rule(
            lesson_id=lesson.lesson_id,
            text=text,
            title="Rule",
            when_to_use=f"Doing {text}",
            triggers=triggers or Triggers(commands=("git push",)),
        )
        for text in texts
        for lesson in lessons
        if text in lesson.content
    ]
    return project.split(rules)


@pytest.fixture
def narrowed(shop, project):
    saved = narrow(project, "Force-push to main.", "Use pnpm.", "Record cassettes with care.")
    project.land(saved)
    return [piece.lesson_id for piece in saved.rules]


def test_narrowed_rules_leave_and_come_back_after_later_commits(sovara, shop, narrowed, tmp_path):
    planned = sovara("lessons move-out --dry-run").json
    assert shop.git("status", "--porcelain") == ""

    assert sovara("lessons move-out").json == planned | {"dry_run": False}

    agents = shop.root / "AGENTS.md"
    assert agents.read_bytes() == on_windows(STANDING)
    assert agents.stat().st_mode & 0o777 == 0o640
    assert (shop.root / "CLAUDE.md").is_symlink()
    assert (shop.root / "tests/AGENTS.md").read_text() == "- Name tests well.\n"
    listed = (shop.root / ".sovara-moved").read_text().splitlines()
    assert sorted(line.split()[0] for line in listed) == sorted(narrowed)
    again = sovara("lessons move-out").json
    assert (again["moved"], again["left"]) == ([], [])
    assert sovara("lessons import .")["proposal_id"] is None

    shop.commit()
    agents.write_bytes(on_windows(STANDING.replace("brief", "very brief")))
    shop.commit()
    clone = shop.clone(tmp_path / "clone", "--depth", "1").root
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(clone / "tests")
        assert len(sovara("lessons move-out --undo")["moved"]) == 3
        refused(sovara("lessons move-out --undo"), "not_found", "nothing to put back")

    assert (clone / "AGENTS.md").read_bytes() == on_windows(AGENTS.replace("brief", "very brief"))
    assert (clone / "tests/AGENTS.md").read_text() == NESTED
    assert list(clone.glob(".sovara*")) == []


def test_a_moved_ban_still_pauses_its_command(sovara, shop, narrowed, signed_in, home, follower):
    sovara("lessons move-out")
    hook = Hook(shop.root, SOVARA_HOME=home.path, **signed_in)

    reason = hook.bash("git push --force")

    assert hook.decision == "deny"
    assert re.search(r"Never do these.*\n- Force-push to main\.", reason)


def test_a_moved_rule_is_not_split_into_pieces_that_nothing_lists(sovara, shop, narrowed):
    sovara("lessons move-out")
    rules = [{"lesson_id": narrowed[0][:8], "title": "Again", "when_to_use": "Pushing"}]

    refused(sovara("lessons split -", stdin=json.dumps(rules)), "invalid", narrowed[0])
    assert narrowed[0] in call(sovara, "propose_split", rules=rules, failing=True)["message"]


def test_a_split_that_is_not_applied_moves_nothing(sovara, shop, project):
    narrow(project, "Use pnpm.")
    assert sovara("lessons move-out")["moved"] == []
    assert shop.git("status", "--porcelain") == ""


def test_a_rule_stays_when_its_file_and_its_lesson_differ(sovara, shop, project, narrowed):
    edited = on_windows(AGENTS.replace("to main.", "to main, unless it is broken."))
    (shop.root / "AGENTS.md").write_bytes(edited)
    project.land(project.update(narrowed[1], content="Use bun."))

    result = sovara("lessons move-out").json

    reasons = {each["lesson_id"]: each["reason"] for each in result["left"]}
    assert "word for word" in reasons[narrowed[0]]
    assert "changed after" in reasons[narrowed[1]]
    assert [each["lesson_id"] for each in result["moved"]] == narrowed[2:]
    assert (shop.root / "AGENTS.md").read_bytes() == edited


def test_a_rule_that_brings_in_another_file_stays(sovara, shop, project):
    (shop.root / "style.md").write_text("Use tabs.\n")
    (shop.root / "tests/AGENTS.md").write_text(NESTED + "- Follow @../style.md here.\n")
    project.apply(sovara("lessons import .")["proposal_id"])
    project.land(narrow(project, "Follow @../style.md here."))

    (left,) = sovara("lessons move-out")["left"]

    assert "@../style.md" in left["reason"]


def test_rules_of_a_file_that_now_leads_elsewhere_stay_moved(sovara, shop, narrowed, tmp_path):
    sovara("lessons move-out")
    outside = (shop.root / "tests/AGENTS.md").rename(tmp_path / "outside.md")
    (shop.root / "tests/AGENTS.md").symlink_to(outside)

    (left,) = sovara("lessons move-out --undo")["left"]

    assert "outside the repository" in left["reason"]
    assert outside.read_text() == "- Name tests well.\n"
    assert (shop.root / ".sovara-moved").read_text().split()[0] == narrowed[2]


def test_the_whole_workflow_runs_over_mcp(sovara, shop, project):
    assert "propose_split" in call(sovara, "read_tightening_guide")
    listing = call(sovara, "list_rules", file="AGENTS.md")
    assert sovara("lessons rules AGENTS.md").stdout == listing + "\n"
    assert "cassettes" not in listing
    key = re.search(r"== (\w+) .*Never do these.*\n1\|- Force-push to main.\n2\|- Print", listing)[
        1
    ]
    named = {"lesson_id": key, "when_to_use": "Shipping"}
    printing = {"content": [r"print\(key"], "keywords": ["logging"]}
    rules = [
        named | {"lines": "1", "title": "Pushing", "triggers": {"commands": ["push --force"]}},
        named | {"lines": "2", "title": "Logs", "triggers": printing},
    ]
    draft = {"proposal": json.loads(call(sovara, "propose_split", rules=rules))["proposal_id"]}

    def tried(**situation):
        return call(sovara, "preview_proposal", compact=True, **draft, **situation)

    assert re.search(r"\[pause\] .*Never do these > Pushing", tried(command="git push --force"))
    assert "Logs" in tried(files=["a.py"], content="print(key)")
    assert "Never" not in tried(files=["a.py"], content="print(1)", command="git push")
    shown = sovara("lessons proposals preview --content 'print(key)'", draft["proposal"])
    assert shown["lessons"][-1]["title"].endswith("Logs")
    tokens = json.loads(call(sovara, "review_proposal", **draft))["start_tokens"]
    assert tokens["after"] < tokens["before"]
    project.apply(draft["proposal"])
    call(sovara, "move_rules_out")
    assert "Never" not in (shop.root / "AGENTS.md").read_text()
    call(sovara, "move_rules_out", undo=True)
    assert shop.git("status", "--porcelain") == ""


def test_a_lead_in_that_stayed_is_not_imported_again(sovara, shop, project):
    (shop.root / "tests/AGENTS.md").write_text("Never:\n\n- Sleep.\n- Mock.\n")
    project.apply(sovara("lessons import .")["proposal_id"])
    project.land(narrow(project, "Sleep."))

    sovara("lessons move-out")

    assert (shop.root / "tests/AGENTS.md").read_text() == "Never:\n\n- Mock.\n"
    assert sovara("lessons import .")["proposal_id"] is None


@pytest.mark.parametrize("change", ["revert", "split"])
def test_moved_text_whose_lesson_was_replaced_is_reported_and_never_removed(
    sovara, shop, project, client, change
):
    (shop.root / "tests/AGENTS.md").write_text("- Name tests well.\n- Never sleep. Never mock.\n")
    project.apply(sovara("lessons import .")["proposal_id"])
    saved = narrow(project, "Never sleep. Never mock.")
    published = project.apply(saved.proposal_id)
    sovara("lessons move-out")
    if change == "revert":
        project.land(project.revert(published.revision_id))
    else:
        project.land(narrow(project, "Never mock."))

    again = sovara("lessons import .").json

    assert again["proposal_id"] is None
    assert "move-out --undo" in again["clashes"][0]["reason"]
    found = list(differences(client, project.name, shop.root))
    assert any("not delivered" in message for message, _ in found)
    sovara("lessons move-out --undo")
    assert list(differences(client, project.name, shop.root)) == []


def test_a_moved_ban_does_not_take_the_heading_of_its_twin(sovara, shop, project):
    rules = "# Never\n\n- Sleep.\n- Mock the clock.\n\n# Do\n\n- Mock the clock.\n- Wait.\n"
    (shop.root / "tests/AGENTS.md").write_text(rules)
    project.apply(sovara("lessons import .")["proposal_id"])
    (ban,) = (x for x in project.ls(recursive=True).lessons if x.title == "Never")
    only_mocks = Triggers(keywords=("mock",))
    rule = Rule(lesson_id=ban.lesson_id, lines=2, title="A", when_to_use="B", triggers=only_mocks)
    project.land(project.split([rule]))
    assert len(sovara("lessons move-out")["moved"]) == 1

    again = sovara("lessons import .").json

    assert (again["proposal_id"], again["skipped"]) == (None, [])


@pytest.mark.parametrize("name", [".env", "vendor/.git/config", "a\0b", "a" * 300])
def test_undoing_writes_to_no_file_that_git_would_not_show(sovara, shop, name):
    put({".gitignore": ".env\n", ".env": "A=1\n", "vendor/.git/config": "A=1\n"})
    cuts = [{"line": 0, "column": 0, "text": "B=2\n"}]
    record = {"file": name, "lesson_ids": ["a"], "newline": "\n", "line_hashes": "", "cuts": cuts}
    put({".sovara-moved.undo": json.dumps(record)})

    assert len(sovara("lessons move-out --undo")["left"]) == 1
    assert (shop.root / ".env").read_text() == "A=1\n"
    assert (shop.root / "vendor/.git/config").read_text() == "A=1\n"


def test_a_list_of_moved_rules_that_is_a_link_damages_no_other_file(sovara, shop, narrowed):
    put({"main.py": "def main():\n    pass\n"})
    (shop.root / ".sovara-moved").symlink_to("main.py")

    refused(sovara("lessons move-out"), "invalid", ".sovara-moved is a link")

    assert (shop.root / "main.py").read_text() == "def main():\n    pass\n"


def test_a_moved_rule_with_only_a_content_trigger_fires_with_a_team_server(
    sovara, shop, project, signed_in, home, follower
):
    project.land(narrow(project, "Print secrets.", triggers=Triggers(content=("print",))))
    project.land(narrow(project, "Use pnpm.", triggers=Triggers(files=("*.js",), content=("npm",))))

    result = sovara("lessons move-out").json

    assert (len(result["moved"]), result["left"]) == (2, [])
    hook = Hook(shop.root, SOVARA_HOME=home.path, **signed_in)
    assert "Print secrets." in hook.tool("Write", file_path="a.py", content="print(key)")
    assert hook.decision == "deny"


def test_a_clone_without_the_moved_lessons_is_told_to_put_them_back(
    terminal, tmp_path, monkeypatch
):
    def onboard(name):
        outcome = terminal("onboard --assistant claude --yes --project-id", name)
        assert terminal("lessons proposals apply", outcome["imported"]["proposal_id"]).code == 0
        return outcome.stderr

    def advice():
        problems = terminal("doctor")["problems"]
        return " ".join(f"{each['message']} {each['fix']}" for each in problems)

    terminal("server config embedding_model none")
    shop = Repository.new(tmp_path / "shop")
    monkeypatch.chdir(shop.root)
    put({"AGENTS.md": AGENTS})
    onboard("mine")
    with Client() as client:
        mine = Project(client, "mine")
        mine.land(narrow(mine, "Use pnpm.", triggers=Triggers(content=("npm",))))
    assert len(terminal("lessons move-out")["moved"]) == 1
    assert "--undo" not in advice()
    shop.commit()
    monkeypatch.chdir(shop.clone(tmp_path / "clone").root)

    for said in (onboard("theirs"), advice()):
        assert "Packages > Rule" in said and "move-out --undo" in said
        assert "import your export" in said

    assert len(terminal("lessons move-out --undo")["moved"]) == 1
    assert "--undo" not in onboard("theirs") + advice()
    with Client() as client:
        lessons = client.ls("theirs", recursive=True, with_content=True).lessons
    assert sum("Use pnpm." in lesson.content for lesson in lessons) == 1


@pytest.mark.parametrize("emptied", [False, True])
def test_removing_sovara_puts_the_moved_rules_back(sovara, shop, project, emptied):
    if emptied:
        put({"AGENTS.md": "Use pnpm.\n"})
        shop.commit()
        project.apply(sovara("lessons import .")["proposal_id"])
    assert sovara("onboard --assistant claude --assistant codex").code == 0
    project.land(narrow(project, "Use pnpm.", "Record cassettes with care."))
    assert len(sovara("lessons move-out")["moved"]) == 2

    one = sovara("onboard --remove --assistant codex")
    assert one["rules_put_back"] == 0 and "move-out --undo" in one.stderr
    planned = sovara("onboard --remove --dry-run").json
    assert "pnpm" not in (shop.root / "AGENTS.md").read_text()
    assert sovara("onboard --remove").json == planned | {"dry_run": False}

    assert shop.git("status", "--porcelain") == ""
    assert planned["rules_put_back"] == 2
    actions = {change["file"]: change["action"] for change in planned["changes"]}
    assert (actions["AGENTS.md"], actions["tests/AGENTS.md"]) == ("update", "update")
    assert actions[".sovara-moved"] == "delete"


def test_removing_sovara_keeps_a_moved_rule_whose_file_is_gone(sovara, shop, narrowed):
    sovara("onboard --assistant claude")
    sovara("lessons move-out")
    (shop.root / "tests/AGENTS.md").unlink()

    outcome = sovara("onboard --remove")

    assert outcome["rules_put_back"] == 2
    assert "There is no file tests/AGENTS.md" in outcome.stderr
    assert "Record cassettes" in (shop.root / ".sovara-moved.undo").read_text()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_rule_never_comes_back_inside_the_block_that_is_removed(sovara, shop, project, newline):
    agents = shop.root / "AGENTS.md"
    agents.write_text("Be brief.\n\n## Tools\n\n- Use pnpm.\n- Use Node.\n", newline=newline)
    project.apply(sovara("lessons import .")["proposal_id"])
    project.land(narrow(project, "Use pnpm."))
    assert len(sovara("lessons move-out")["moved"]) == 1
    # The blank line above the cut goes with its section, and sovara's block has one like it.
    agents.write_text("Be brief.\n", newline=newline)
    sovara("onboard --assistant codex")

    assert sovara("onboard --remove")["rules_put_back"] == 1

    assert "Use pnpm." in agents.read_text() and "sovara" not in agents.read_text()
