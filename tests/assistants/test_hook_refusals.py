"""Lessons before the action: reads, pauses, blocks, and asking before a publication."""

import subprocess

import pytest

from sovara_cli import Client
from sovara_wire.lessons import Triggers
from tests.assistants.hooks import Hook
from tests.support import disks
from tests.support.corpus import Project
from tests.support.servers import Server, free_port
from tests.support.terminal import spawn

CENTS, PUSH, WIPE = "Keep money in cents.", "Never force a push 2>&1.", "Never wipe the disk."
APPLY = "cd . && uv run sovara lessons proposals apply 7be2"


def git(folder, *arguments):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


@pytest.fixture
def hook(tmp_path, home, as_local, project):
    root = tmp_path / "shop"
    root.mkdir()
    git(root, "init")
    (root / ".sovara.toml").write_text(f'project = "{project.name}"\n')
    project.publish("Money", CENTS, triggers=Triggers(files=("billing/**",)))
    project.publish("Pushing", PUSH, triggers=Triggers(commands=("git push", r"cat .*\.env")))
    wiping = Triggers(commands=("wipe --all", "git commit.*WIP"))
    project.publish("Wiping", WIPE, triggers=wiping, enforce="block")
    return Hook(root, SOVARA_HOME=home.path)


def nested(reply):
    output = reply.get("hookSpecificOutput", {})
    return output.get("permissionDecision"), output.get("permissionDecisionReason")


def before_a_command(hook, host, command):
    """The host's decision and its reason."""
    given = {"command": command}
    call = {"session_id": "s", "tool_input": given}
    if host == "gemini":
        reply = hook(host, hook_event_name="BeforeTool", tool_name="run_shell_command", **call)
        return reply.get("decision"), reply.get("reason")
    if host == "cursor":
        reply = hook(host, hook_event_name="preToolUse", tool_name="Shell", **call)
        return reply.get("permission"), reply.get("agent_message")
    if host == "copilot":
        reply = hook(host, "preToolUse", sessionId="s", toolName="bash", toolArgs=given)
        return reply.get("permissionDecision"), reply.get("permissionDecisionReason")
    if host == "vscode":
        call |= {"tool_name": "run_in_terminal", "tool_use_id": "1"}
        return nested(hook("copilot", "preToolUse", hook_event_name="PreToolUse", **call))
    return nested(hook(host, hook_event_name="PreToolUse", tool_name="Bash", **call))


@pytest.mark.parametrize(
    ("host", "before_publishing"),
    [
        ("claude", ["ask", "ask"]),
        ("codex", ["deny", None]),
        ("cursor", ["deny", None]),
        ("gemini", ["deny", None]),
        ("copilot", ["ask", "ask"]),
        ("vscode", ["ask", "ask"]),
    ],
)
def test_each_host_pauses_once_blocks_each_time_and_asks(hook, host, before_publishing):
    def twice(command):
        return zip(*(before_a_command(hook, host, command) for _ in range(2)), strict=True)

    decisions, reasons = twice("git push")
    assert (decisions, PUSH in reasons[0]) == (("deny", None), True)
    decisions, reasons = twice("wipe --all")
    assert (decisions, WIPE in reasons[1]) == (("deny", "deny"), True)
    decisions, reasons = twice(APPLY)
    assert (list(decisions), "publishes" in reasons[0]) == (before_publishing, True)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Read", {"file_path": "billing/a.py"}),
        ("Grep", {"pattern": "x", "path": "billing"}),
        ("Glob", {"pattern": "billing/**/*.py"}),
        ("Bash", {"command": "cd billing && sed -n 1,9p a.py"}),
    ],
)
def test_a_read_brings_the_lesson_so_the_edit_is_not_paused(hook, tool, arguments):
    assert (hook.tool("Grep", pattern="x"), hook.decision) == ("", None)
    assert (CENTS in hook.tool(tool, **arguments), hook.decision) == (True, None)
    assert (hook.tool("Edit", file_path="billing/a.py"), hook.decision) == ("", None)


@pytest.mark.parametrize(
    ("command", "lesson"),
    [
        ("sed -i s/a/b/ billing/a.py", CENTS),
        ("cat > billing/b.py <<E\nx\nE", CENTS),
        ("cat config/.env", PUSH),
        ("git status # what's new\ngit push", PUSH),
    ],
)
def test_what_the_shell_does_is_paused(hook, command, lesson):
    assert (lesson in hook.bash(command), hook.decision) == (True, "deny")


def test_a_mention_is_not_blocked_but_a_rule_about_messages_holds(hook):
    assert (WIPE in hook.bash("git commit -m 'Ban wipe --all'"), hook.decision) == (True, None)
    for command in ("git commit -m 'Ban wipe --all' && wipe --all", "git commit -m 'WIP'"):
        assert (WIPE in hook.bash(command), hook.decision) == (True, "deny")


@pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
def test_a_lesson_on_trial_blocks_a_command_and_not_a_mention(hook, project):
    saved = project.propose("Dropping", triggers=Triggers(commands=("dropdb",)), enforce="block")
    project.run_trial(saved.proposal_id, share=100)

    assert ("Dropping" in hook.bash("git commit -m 'Ban dropdb'"), hook.decision) == (True, None)
    assert ("Dropping" in hook.bash("dropdb shop"), hook.decision) == (True, "deny")


def test_written_text_fires_a_content_trigger_on_the_local_server(terminal, tmp_path, home):
    terminal("server config embedding_model none")
    (tmp_path / ".sovara.toml").write_text('project = "p"\nserver = "local"\n')
    hook = Hook(tmp_path, SOVARA_HOME=home.path)
    assert (hook.prompt("hello", session_id="clone"), "onboard" in hook.notice) == ("", True)
    with Client() as client:
        client.create_project("p")
        triggers = Triggers(files=("*.py",), content=(r"eval\(",))
        Project(client, "p").publish("Eval", "Use a parser.", triggers=triggers, enforce="block")

    def is_refused(tool, **arguments):
        hook.tool(tool, **arguments)
        return hook.decision == "deny"

    patch = "*** Begin Patch\n*** Update File: a.py\n{}eval(kumquat)\n*** End Patch"
    assert is_refused("Write", file_path="a.py", content="eval(kumquat)")
    assert is_refused("MultiEdit", file_path="a.py", edits=[{"new_string": "eval(kumquat)"}])
    assert is_refused("apply_patch", command=patch.format("+"))
    assert is_refused("Bash", command="echo 'eval(kumquat)' >> a.py")
    assert not is_refused("apply_patch", command=patch.format("-"))
    assert not is_refused("Edit", file_path="a.py", old_string="eval(kumquat)", new_string="1")
    assert not is_refused("Write", file_path="a.md", content="eval(kumquat)")
    stored = [file for file in home.path.rglob("*") if file.is_file()]
    assert not [file for file in stored if b"kumquat" in file.read_bytes()]


@pytest.mark.parametrize("worktree", [".claude/worktrees/f", "../sibling"])
def test_another_worktree_is_as_the_main_one(hook, worktree):
    git(hook.folder, "commit", "--allow-empty", "-m", "Start")
    git(hook.folder, "worktree", "add", worktree)
    git(hook.folder, "init", "../unrelated")

    assert hook.tool("Edit", file_path=str(hook.folder / "../unrelated/billing/a.py")) == ""
    assert CENTS in hook.tool("Edit", file_path=str(hook.folder / worktree / "billing/a.py"))


def test_nested_settings_hold_for_the_files_below_them(hook, project):
    name = f"{project.name}-pay"
    project.client.create_project(name)
    Project(project.client, name).publish("Pay", "Retry twice.", triggers=Triggers(files=("*.py",)))
    (hook.folder / "billing/pay").mkdir(parents=True)
    (hook.folder / "billing/pay/.sovara.toml").write_text(f'project = "{name}"\n')

    def lessons(context):
        return "Retry twice." in context, CENTS in context

    assert lessons(hook.tool("Read", file_path="billing/pay/a.py")) == (True, False)
    hook.claude("SessionStart", source="compact")
    assert lessons(hook.bash("cat billing/pay/a.py billing/a.py")) == (True, True)
    hook.folder /= "billing"
    assert lessons(hook.tool("Read", "below", file_path="a.py")) == (False, True)


def test_changed_settings_hold_at_once(hook):
    assert CENTS in hook.tool("Read", file_path="billing/a.py")
    (hook.folder / ".sovara.toml").write_text("")

    assert hook.tool("Read", "next", file_path="billing/a.py") == ""


def test_a_hosts_notice_is_no_prompt_but_a_subagents_task_is(hook, project):
    project.publish("Gift card refunds", "Return it to the card.", "A refund of a gift card")
    task = "refund a gift card"

    assert hook.prompt(f"<task-notification>{task}</task-notification>\n{task}") == ""
    assert hook.tool("Agent", prompt=task) == ""
    assert "to the card" in hook.claude("SubagentStart", agent_id="first")
    assert hook.claude("SubagentStart", agent_id="second") == ""
    assert "to the card" in hook.prompt(f"<system-reminder>Hello</system-reminder> {task}")


def test_of_several_entries_only_one_answers(hook):
    def decisions(command, *entries):
        call = {"session_id": "s", "tool_name": "Bash", "tool_input": {"command": command}}
        replies = [hook("claude", *each, hook_event_name="PreToolUse", **call) for each in entries]
        return [nested(reply)[0] for reply in replies]

    assert decisions("git push", [], ["--user"], ["--plugin"], []) == ["deny", None, None, None]
    assert decisions("wipe --all", [], ["--user"], ["--user"], []) == ["deny", None, None, "deny"]
    assert decisions(APPLY, ["--user"], []) == ["ask", None]


def test_outside_a_project_it_says_and_keeps_nothing(tmp_path, home):
    hook = Hook(tmp_path, SOVARA_HOME=home.path)

    assert hook("claude", "--user", hook_event_name="UserPromptSubmit", prompt="kumquat") == {}
    assert (hook.bash(APPLY), hook.decision) == ("", None)
    assert [file.name for file in home.path.rglob("*") if file.is_file()] == ["claude.fired"]


@pytest.mark.parametrize(
    ("settings", "environment", "fix"),
    [
        ('project = "p"\nserver = "http://127.0.0.1:{port}"', {}, "sovara login --url http:"),
        ('project = "p"', {"SOVARA_API_KEY": "key", "SOVARA_SERVER_URL": "URL"}, "127.0.0.1"),
        ("project = ", {}, "not valid"),
    ],
    ids=["signed out", "server down", "broken settings"],
)
def test_when_lessons_are_off_the_person_is_told_once(
    tmp_path, home, follower, settings, environment, fix
):
    port = free_port()
    (tmp_path / ".sovara.toml").write_text(settings.format(port=port))
    environment = {k: v.replace("URL", f"http://127.0.0.1:{port}") for k, v in environment.items()}
    hook = Hook(tmp_path, SOVARA_HOME=home.path, **environment)

    for session in ("first", "second"):
        assert hook.claude("SessionStart", session) == ""
        assert "lessons are off" in hook.notice and fix in hook.notice and "\n" not in hook.notice
        assert hook.bash("wipe --all", session_id=session) == ""
        assert (hook.decision, hook.notice) == (None, None)


def test_hosts_without_a_system_message_tell_the_person_their_own_way(tmp_path, home):
    (tmp_path / ".sovara.toml").write_text("project = ")
    hook = Hook(tmp_path, SOVARA_HOME=home.path)

    reply = hook("cursor", hook_event_name="sessionStart", conversation_id="first")
    assert reply["additional_context"].startswith("Tell the user")
    assert hook("copilot", "sessionStart", sessionId="second") == {}
    assert b'"progress"' in hook.progress[0] and b"lessons are off" in hook.progress[0]


def test_a_patch_that_codex_announces_twice_is_refused_only_as_the_first(hook):
    def decision(call, parent):
        patch = {"command": f"*** Begin Patch\n*** Add File: billing/{call}.py\n*** End Patch"}
        ids = {"session_id": parent, "tool_use_id": call, "parent_tool_use_id": parent}
        call = {"hook_event_name": "PreToolUse", "tool_name": "apply_patch", "tool_input": patch}
        return nested(hook("codex", **call, **ids))[0]

    hook.bash("make", session_id="seen", tool_use_id="seen")

    assert (decision("a", parent="seen"), decision("b", parent="unseen")) == (None, "deny")


def test_claudes_calls_are_held_until_the_model_has_replied_again(hook):
    transcript = hook.folder / "transcript.jsonl"

    def decision(call, message):
        line = f'{{"message":{{"id":"{message}","content":[{{"id":"{call}"}}]}}}}\n'
        transcript.write_text(line)
        edit = {"tool_name": "Edit", "tool_input": {"file_path": f"billing/{call}.py"}}
        hook.claude("PreToolUse", transcript_path=str(transcript), tool_use_id=call, **edit)
        return hook.decision

    assert [decision("a", "m1"), decision("b", "m1"), decision("c", "m2")] == ["deny", "deny", None]


def test_a_lesson_that_a_read_brings_is_unseen_by_the_edit_beside_it(hook):
    transcript = hook.folder / "transcript.jsonl"
    transcript.write_text('{"message":{"id":"m1","content":[{"id":"Read"},{"id":"Write"}]}}\n')

    for tool in ("Read", "Write"):
        call = {"tool_name": tool, "tool_input": {"file_path": f"billing/{tool}.py"}}
        hook.claude("PreToolUse", transcript_path=str(transcript), tool_use_id=tool, **call)

    assert hook.decision == "deny"


def test_on_a_full_disk_a_block_holds_and_a_compaction_is_not_forgotten(tmp_path, home, borrow):
    with (
        disks.small_disk(tmp_path / "disk") as disk,
        Server(tmp_path, f"sqlite:///{disk}/sovara.db") as server,
    ):
        project = Project.new(server.client())
        project.publish("Money", CENTS, triggers=Triggers(files=("billing/**",)))
        project.publish("Wiping", WIPE, triggers=Triggers(commands=("wipe",)), enforce="block")
        borrow(server.port, server.token)
        hook = Hook(tmp_path, SOVARA_HOME=home.path, SOVARA_PROJECT=project.name)
        assert CENTS in hook.tool("Read", file_path="billing/a.py")

        spare = disks.fill(disk)
        hook.claude("SessionStart", source="compact")
        assert (WIPE in hook.bash("wipe"), hook.decision) == (True, "deny")

        spare.unlink()
        assert CENTS in hook.tool("Read", file_path="billing/a.py")


def test_rule_files_are_checked_in_the_checkout(hook):
    rules = hook.folder / "AGENTS.md"
    rules.write_text("# Packages\n\nUse npm.\n")
    imported = spawn("lessons import .", cwd=hook.folder, **hook.environment).json
    assert (
        spawn(
            "lessons proposals apply", imported["proposal_id"], cwd=hook.folder, **hook.environment
        ).code
        == 0
    )

    def is_sent(host, session):
        name = "BeforeAgent" if host == "gemini" else "SessionStart"
        return "Use npm." in str(hook(host, hook_event_name=name, session_id=session, prompt="Go"))

    assert (is_sent("codex", "loads it"), is_sent("gemini", "does not")) == (False, True)
    rules.write_text("# Packages\n\nUse pnpm.\n")
    assert not is_sent("gemini", "after the edit")


def test_vs_code_gets_lessons_at_a_prompt(hook, project):
    project.publish("Gift card refunds", "Return it to the card.", "A refund of a gift card")
    task = {"prompt": "refund a gift card", "timestamp": "t"}

    assert hook("copilot", "userPromptSubmitted", sessionId="s", **task) == {}
    reply = hook(
        "copilot", "userPromptSubmitted", hook_event_name="UserPromptSubmit", session_id="s", **task
    )

    assert "to the card" in reply["hookSpecificOutput"]["additionalContext"]


def test_gemini_is_told_what_its_escapes_stand_for(hook):
    call = {"tool_name": "run_shell_command", "tool_input": {"command": "git push"}}

    reply = hook("gemini", hook_event_name="AfterTool", session_id="s", **call)

    context = reply["hookSpecificOutput"]["additionalContext"]
    seen = context.replace("<", "&lt;").replace(">", "&gt;")
    assert "&gt; for a greater-than sign" in seen.partition("2&gt;&1")[0] != seen
