"""Each host's events in and replies out, against a real server."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import select

from sovara_server.store.database import Database
from sovara_server.store.tables import outcomes
from sovara_wire.lessons import Triggers
from tests.assistants.hooks import Hook
from tests.support.corpus import numbered

GIFT, PUSH, SQL = "Return it to the card.", "Never force a push.", "Back up first."
FORCE = {"command": "git push --force"}


@pytest.fixture
def hook(tmp_path, home, as_local, project):
    (tmp_path / ".git").mkdir()
    project.settings(enforce="inform")
    project.publish("Gift card refunds", GIFT, "A refund of a gift card")
    project.publish("Pushing", PUSH, triggers=Triggers(commands=("git push",)))
    project.publish("Migrations", SQL, triggers=Triggers(files=("db/*.sql",)))
    return Hook(tmp_path, SOVARA_HOME=home.path, **as_local)


def nested(event):
    return lambda reply: (
        reply["hookSpecificOutput"]["hookEventName"] == event
        and reply["hookSpecificOutput"]["additionalContext"]
    )


def flat(key):
    return lambda reply: reply[key]


def event(name, **fields):
    return {"hook_event_name": name, "session_id": "s", **fields}


def cursor(name, **fields):
    return {"hook_event_name": name, "conversation_id": "s", "cursor_version": "3", **fields}


ASK = "refund a gift card"
PATCH = "*** Begin Patch\n*** Update File: db/a.sql\n@@\n-a\n+b\n*** End Patch"
EVENTS = [
    (["claude"], event("UserPromptSubmit", prompt=ASK), nested("UserPromptSubmit"), GIFT),
    (
        ["claude"],
        event("PreToolUse", tool_name="Bash", tool_input=FORCE),
        nested("PreToolUse"),
        PUSH,
    ),
    (
        ["claude"],
        event("PreToolUse", tool_name="Edit", tool_input={"file_path": "{root}/db/a.sql"}),
        nested("PreToolUse"),
        SQL,
    ),
    (
        ["claude"],
        event("PostToolUseFailure", tool_name="Bash", tool_input={"command": "make"}, error=ASK),
        nested("PostToolUseFailure"),
        GIFT,
    ),
    (["claude"], cursor("beforeSubmitPrompt", prompt=ASK), flat("additional_context"), GIFT),
    (["codex"], event("UserPromptSubmit", prompt=ASK), nested("UserPromptSubmit"), GIFT),
    (
        ["codex"],
        event("PreToolUse", tool_name="apply_patch", tool_input={"command": PATCH}),
        nested("PreToolUse"),
        SQL,
    ),
    (
        ["codex"],
        event("PostToolUse", tool_name="Bash", tool_input=FORCE, tool_response="Exit code: 1\nno"),
        nested("PostToolUse"),
        PUSH,
    ),
    (["gemini"], event("BeforeAgent", prompt=ASK), nested("BeforeAgent"), GIFT),
    (
        ["gemini"],
        event("AfterTool", tool_name="write_file", tool_input={"file_path": "db/a.sql"}),
        nested("AfterTool"),
        SQL,
    ),
    (
        ["cursor"],
        cursor("postToolUse", tool_name="Shell", tool_input=FORCE),
        flat("additional_context"),
        PUSH,
    ),
    (
        ["cursor"],
        cursor(
            "postToolUseFailure", tool_name="Shell", tool_input={"command": "m"}, error_message=ASK
        ),
        flat("additional_context"),
        GIFT,
    ),
    (
        ["copilot", "postToolUse"],
        {"sessionId": "s", "toolName": "bash", "toolArgs": json.dumps(FORCE)},
        flat("additionalContext"),
        PUSH,
    ),
    (
        ["copilot"],
        {"sessionId": "s", "transformedPrompt": ASK},
        lambda reply: reply["modifiedTransformedPrompt"].partition(f"{ASK}\n\n")[2],
        GIFT,
    ),
    (
        ["copilot"],
        event("PostToolUse", tool_name="create_file", tool_input={"filePath": "db\\a.sql"}),
        nested("PostToolUse"),
        SQL,
    ),
]


@pytest.mark.parametrize(("arguments", "payload", "context_of", "lesson"), EVENTS)
def test_each_host_gets_its_own_shape(hook, arguments, payload, context_of, lesson):
    payload = json.loads(json.dumps(payload).replace("{root}", str(hook.folder)))

    context = context_of(hook(*arguments, **payload))

    assert [text for text in (GIFT, PUSH, SQL) if text in context] == [lesson]


def test_once_a_session_again_after_compaction_and_apart_for_a_subagent(hook):
    contexts = [hook.prompt(ASK) for _ in range(20)]
    contexts += [hook.claude("SessionStart", source="resume"), hook.prompt(ASK)]
    contexts += [hook.claude("SessionStart", source="compact"), hook.prompt(ASK), hook.prompt(ASK)]

    assert [number for number, text in enumerate(contexts) if GIFT in text] == [0, 23]
    assert GIFT in hook.prompt(ASK, agent_id="helper")
    assert GIFT in hook.prompt(ASK, session_id="another")


def test_two_hosts_settings_that_both_fire_deliver_once(hook, project):
    project.publish("Tone", "Be brief.", always=True)

    def both(payload):
        with ThreadPoolExecutor(2) as pool:
            return str(list(pool.map(lambda host: hook(host, **payload), ("claude", "cursor"))))

    assert both(cursor("beforeSubmitPrompt", prompt=ASK)).count(GIFT) == 1
    compacted = event("SessionStart", source="compact")
    assert str([hook(host, **compacted) for host in ("claude", "codex")]).count("Be brief.") == 1


def test_a_reply_that_the_host_may_drop_does_not_count(hook):
    call = {"tool_name": "Shell", "tool_input": FORCE}
    hook("cursor", **cursor("preToolUse", **call))

    assert PUSH in str(hook("cursor", **cursor("postToolUse", **call)))
    assert hook("cursor", **cursor("postToolUse", **call)) == {}


def test_gemini_gets_a_lesson_again_only_after_a_real_compression(hook):
    def is_delivered():
        return GIFT in str(hook("gemini", **event("BeforeAgent", prompt=ASK)))

    assert is_delivered()
    hook("gemini", **event("PreCompress", trigger="auto"))
    assert not is_delivered()
    hook("gemini", **event("PreCompress", trigger="manual"))
    assert is_delivered()


def test_vs_code_shows_context_before_a_call_so_it_is_not_repeated_after(hook):
    call = {"tool_name": "run_in_terminal", "tool_input": FORCE, "tool_use_id": "1"}

    assert PUSH in str(hook("claude", **event("PreToolUse", timestamp="t", **call)))
    assert hook("copilot", **event("PostToolUse", **call)) == {}


@pytest.mark.parametrize("code", [0, 3])
@pytest.mark.parametrize("host", ["codex", "cursor", "gemini", "copilot"])
def test_an_exit_code_is_found_where_each_host_keeps_it(hook, host, code):
    def recorded(call, code):
        line = {"payload": {"item": {"type": "CommandExecution", "id": call, "exit_code": code}}}
        return json.dumps(line, separators=(",", ":")) + "\n"

    transcript = hook.folder / "rollout.jsonl"
    transcript.write_text(recorded("mine", code) + recorded("parallel", 1) + '{"cut')
    call = {"tool_name": "Shell", "tool_input": {"command": "make"}, "tool_use_id": "mine"}
    gemini = f"Output: {ASK}\n" + f"Exit Code: {code}\n" * bool(code) + "Process Group PGID: 4"
    copilot = f"{ASK}\n<shellId: 1 completed with exit code {code}>"
    payload = {
        "codex": event("PostToolUse", transcript_path=str(transcript), tool_response=ASK),
        "cursor": cursor("postToolUse", tool_output=json.dumps({"exitCode": code, "stdout": ASK})),
        "gemini": event("AfterTool", tool_response={"llmContent": gemini, "returnDisplay": ASK}),
        "copilot": {"sessionId": "s", "toolResult": {"textResultForLlm": copilot}},
    }[host]

    reply = str(hook(host, **payload, **call))

    assert (GIFT in reply, "proposing" in reply) == (bool(code), bool(code))


def test_at_most_9000_characters(hook, project):
    project.settings(max_tokens=8_000, always_tokens=6_000)
    project.publish_all(numbered(9, content="Be kind.", always=True))
    project.publish_all(
        numbered(9, content="Mind it. " * 900, triggers=Triggers(commands=("make",)))
    )

    assert PUSH in hook.bash("git push")
    long = hook.bash("make", "PostToolUseFailure", error="Failed.")
    assert 7_000 < len(long) <= 9_000 and "</lessons>" in long


def test_a_failure_suggests_a_capture_once(hook):
    failures = [hook.bash("make", "PostToolUseFailure", error=f"Error {n}") for n in range(2)]

    assert ["proposing" in context for context in failures] == [True, False]
    assert hook.bash("make", "PostToolUseFailure", is_interrupt=True, session_id="new") == ""


def test_a_lesson_that_is_always_missed_ranks_lower_but_stays(hook, project):
    narrow = project.publish("Narrow", triggers=Triggers(commands=("git push --force",)))

    def session(name, failures):
        hook.bash("git push --force", session_id=name, tool_use_id="0")
        for call in range(failures):
            ids = {"session_id": name, "tool_use_id": str(call)}
            hook.bash("git push --force", "PostToolUseFailure", error="Rejected", **ids)

    def missed():
        return sum(bool(row.missed_at) for row in project.deliveries(narrow).deliveries)

    session("own call", failures=1)
    assert missed() == 0
    hook.bash("git push --force", "PostToolUseFailure", session_id="own call", tool_use_id="1")
    for number in range(4):
        assert project.titles(command="git push --force") == ["Narrow", "Pushing"]
        session(f"s{number}", failures=2)
    assert missed() == 5

    project.land(
        project.update(project.retrieve(command="git push").lessons[0].lesson_id, content="New.")
    )
    assert project.titles(command="git push --force") == ["Pushing", "Narrow"]
    session("heeded", failures=0)
    assert project.titles(command="git push --force") == ["Narrow", "Pushing"]


def test_outcomes_keep_no_text_and_can_be_turned_off(hook, project, server):
    def stored():
        ours = outcomes.c.project_id == project.status().project.project_id
        with closing(Database(server.database)) as database, database.read() as connection:
            return connection.execute(select(outcomes).where(ours)).all()

    for number in range(2):
        hook.bash(f"kumquat build {number}", "PostToolUseFailure", error=f"papaya at line {number}")
    first, second = stored()
    assert (first.fingerprint, first.covered) == (second.fingerprint, False)
    assert "kumquat" not in repr(stored()) and "papaya" not in repr(stored())

    project.settings(outcomes=False)
    assert GIFT in hook.bash("make", "PostToolUseFailure", error=ASK)
    assert len(stored()) == 2
