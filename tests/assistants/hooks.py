"""Calling the hook as a host does: a new process, with the event on stdin."""

import json
import subprocess
import time

from tests.support.servers import SOVARA, clean_environment


class Hook:
    def __init__(self, folder, **environment):
        self.folder, self.environment = folder, environment
        self.seconds = self.decision = self.notice = None

    def raw(self, data, *arguments):
        start = time.monotonic()
        done = subprocess.run(
            [*SOVARA, "hook", *arguments],
            input=data,
            env=clean_environment(**self.environment),
            cwd="/",
            capture_output=True,
            timeout=30,
        )
        self.seconds = time.monotonic() - start
        assert done.returncode == 0, done.stderr
        assert b'"allow"' not in done.stdout and b'"approve"' not in done.stdout
        *self.progress, reply = done.stdout.splitlines() or ["{}"]
        return json.loads(reply)

    def __call__(self, host, *arguments, **payload):
        return self.raw(json.dumps({"cwd": str(self.folder), **payload}).encode(), host, *arguments)

    def claude(self, event, session_id="s", **payload):
        """What Claude Code's model would get. `decision` and `notice` hold the rest."""
        reply = self("claude", hook_event_name=event, session_id=session_id, **payload)
        assert reply.keys() <= {"hookSpecificOutput", "systemMessage"}
        output = reply.get("hookSpecificOutput", {"hookEventName": event})
        assert output["hookEventName"] == event
        self.decision, self.notice = output.get("permissionDecision"), reply.get("systemMessage")
        if self.decision == "deny":
            return output["permissionDecisionReason"]
        return output.get("additionalContext", "")

    def tool(self, name, session_id="s", **arguments):
        return self.claude("PreToolUse", session_id, tool_name=name, tool_input=arguments)

    def prompt(self, text, **payload):
        return self.claude("UserPromptSubmit", prompt=text, **payload)

    def bash(self, command, event="PreToolUse", **payload):
        return self.claude(event, tool_name="Bash", tool_input={"command": command}, **payload)
