"""How each assistant is pointed at the scripted model, its tools, and the API that it speaks."""

import json


class Claude:
    skill_mention = "- sovara: "

    @staticmethod
    def shell(command):
        return "Bash", {"command": command}

    @staticmethod
    def read(file):
        return "Read", {"file_path": str(file)}

    @staticmethod
    def write(file, text):
        return "Write", {"file_path": str(file), "content": text}

    @staticmethod
    def stream(calls, number):
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"message{number}", "role": "assistant", "content": [], "usage": usage}
        yield {"type": "message_start", "message": message | {"model": "scripted"}}
        blocks = [
            (
                {"type": "tool_use", "id": f"call{number}_{index}", "name": name, "input": {}},
                {"type": "input_json_delta", "partial_json": json.dumps(arguments)},
            )
            for index, (name, arguments) in enumerate(calls)
        ]
        last_word = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
        for index, (block, delta) in enumerate(blocks or [last_word]):
            yield {"type": "content_block_start", "index": index, "content_block": block}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        reason = "tool_use" if calls else "end_turn"
        yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
        yield {"type": "message_stop"}

    @staticmethod
    def configure(home, repository, url):
        return {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "scripted",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    @staticmethod
    def command(prompt, resume):
        flags = ["--permission-mode", "acceptEdits", "--allowedTools", "Bash"]
        if resume:
            flags.append("--continue")
        return ["claude", "-p", prompt, *flags]

    @staticmethod
    def interactive(prompt, home, repository):
        """The command that opens it in a terminal, with its first-run dialogues answered."""
        answers = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": ["scripted"]},
            "projects": {str(repository): {"hasTrustDialogAccepted": True}},
        }
        (home / ".claude.json").write_text(json.dumps(answers))
        flags = ["--strict-mcp-config", "--permission-mode", "acceptEdits"]
        return ["claude", prompt, *flags, "--allowedTools", "Bash"]


class Codex:
    skill_mention = "sovara/SKILL.md"

    @staticmethod
    def shell(command):
        return "exec_command", {"cmd": command}

    def read(self, file):
        return self.shell(f"sed -n '1,200p' {file}")

    def write(self, file, text):
        patch = f"*** Begin Patch\n*** Add File: {file}\n+{text}\n*** End Patch"
        return self.shell(f"apply_patch <<'EOF'\n{patch}\nEOF")

    @staticmethod
    def stream(calls, number):
        items = [
            {
                "type": "function_call",
                "call_id": f"call{number}_{index}",
                "name": name,
                "arguments": json.dumps(arguments),
            }
            for index, (name, arguments) in enumerate(calls)
        ]
        text = [{"type": "output_text", "text": "Done."}]
        for item in items or [{"type": "message", "role": "assistant", "content": text}]:
            yield {"type": "response.output_item.done", "item": item}
        yield {"type": "response.completed", "response": {"id": f"response{number}"}}

    @staticmethod
    def configure(home, repository, url):
        (home / ".codex").mkdir(exist_ok=True)
        (home / ".codex/config.toml").write_text(
            'model = "scripted"\nmodel_provider = "scripted"\n'
            f'[model_providers.scripted]\nname = "scripted"\nbase_url = "{url}"\n'
            f'[projects.{json.dumps(str(repository))}]\ntrust_level = "trusted"\n'
        )
        return {}

    @staticmethod
    def command(prompt, resume):
        # The flag stands in for a person's approval in /hooks.
        flags = ["--dangerously-bypass-hook-trust"]
        if resume:
            flags += ["resume", "--last"]
        return ["codex", "exec", *flags, prompt]

    @staticmethod
    def interactive(prompt, home, repository):
        return ["codex", "--dangerously-bypass-hook-trust", prompt]


class Gemini:
    skill_mention = "sovara/SKILL.md"

    @staticmethod
    def shell(command):
        return "run_shell_command", {"command": command}

    @staticmethod
    def read(file):
        return "read_file", {"file_path": str(file)}

    @staticmethod
    def write(file, text):
        return "write_file", {"file_path": str(file), "content": text}

    @staticmethod
    def stream(calls, number):
        parts = [{"functionCall": {"name": name, "args": arguments}} for name, arguments in calls]
        content = {"role": "model", "parts": parts or [{"text": "Done."}]}
        yield {"candidates": [{"content": content, "finishReason": "STOP"}]}

    @staticmethod
    def configure(home, repository, url):
        (home / ".gemini").mkdir(exist_ok=True)
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
        }
        (home / ".gemini/settings.json").write_text(json.dumps(settings))
        trusted = {str(repository): "TRUST_FOLDER"}
        (home / ".gemini/trustedFolders.json").write_text(json.dumps(trusted))
        return {"GEMINI_API_KEY": "scripted", "GOOGLE_GEMINI_BASE_URL": url}

    @staticmethod
    def command(prompt, resume):
        flags = ["--yolo", "--model", "gemini-2.5-flash"]
        if resume:
            flags += ["--resume", "latest"]
        return ["gemini", *flags, "--prompt", prompt]

    @staticmethod
    def interactive(prompt, home, repository):
        return ["gemini", "--yolo", "--model", "gemini-2.5-flash", "--prompt-interactive", prompt]


class Copilot:
    skill_mention = "<name>sovara</name>"

    @staticmethod
    def shell(command):
        return "bash", {"command": command, "description": "A step of the script"}

    @staticmethod
    def read(file):
        return "view", {"path": str(file)}

    @staticmethod
    def write(file, text):
        return "create", {"path": str(file), "file_text": text}

    @staticmethod
    def stream(calls, number):
        tool_calls = [
            {
                "index": index,
                "id": f"call{number}_{index}",
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(arguments)},
            }
            for index, (name, arguments) in enumerate(calls)
        ]
        delta = {"tool_calls": tool_calls} if calls else {"content": "Done."}
        choice = {
            "index": 0,
            "delta": {"role": "assistant", **delta},
            "finish_reason": "tool_calls" if calls else "stop",
        }
        yield {"id": f"reply{number}", "object": "chat.completion.chunk", "choices": [choice]}

    @staticmethod
    def configure(home, repository, url):
        return {
            "COPILOT_PROVIDER_BASE_URL": url,
            "COPILOT_MODEL": "scripted",
            "COPILOT_OFFLINE": "true",
            "COPILOT_ALLOW_ALL": "true",
        }

    @staticmethod
    def command(prompt, resume):
        flags = ["--continue"] if resume else []
        return ["copilot", *flags, "--prompt", prompt]

    @staticmethod
    def interactive(prompt, home, repository):
        return ["copilot", "--allow-all", "--interactive", prompt]


HOSTS = {"claude": Claude(), "codex": Codex(), "gemini": Gemini(), "copilot": Copilot()}
