"""How each assistant is pointed at the scripted model, and the API that it speaks."""

import json


class Codex:
    @staticmethod
    def shell(command):
        return "exec_command", {"cmd": command}

    def edit(self, file):
        patch = f"*** Begin Patch\n*** Add File: {file}\n+select 1;\n*** End Patch"
        return self.shell(f"apply_patch <<'EOF'\n{patch}\nEOF")

    @staticmethod
    def stream(call, number):
        text = [{"type": "output_text", "text": "Done."}]
        item = {"type": "message", "role": "assistant", "content": text}
        if call:
            item = {"type": "function_call", "call_id": f"call{number}", "name": call[0]}
            item["arguments"] = json.dumps(call[1])
        yield {"type": "response.output_item.done", "item": item}
        yield {"type": "response.completed", "response": {"id": f"response{number}"}}

    @staticmethod
    def configure(home, repository, url):
        (home / ".codex").mkdir()
        (home / ".codex/config.toml").write_text(
            'model = "scripted"\nmodel_provider = "scripted"\n'
            'sandbox_mode = "danger-full-access"\n'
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


class Gemini:
    @staticmethod
    def shell(command):
        return "run_shell_command", {"command": command}

    @staticmethod
    def edit(file):
        return "write_file", {"file_path": file, "content": "select 1;\n"}

    @staticmethod
    def stream(call, number):
        part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": "Done."}
        content = {"role": "model", "parts": [part]}
        yield {"candidates": [{"content": content, "finishReason": "STOP"}]}

    @staticmethod
    def configure(home, repository, url):
        (home / ".gemini").mkdir()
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


HOSTS = {"codex": Codex(), "gemini": Gemini()}
