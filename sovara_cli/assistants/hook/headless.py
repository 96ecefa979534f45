"""Whether a program awaits the assistant's last words, which a question would replace."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

# These hosts' events don't say how they were started, so their command lines have to.
_PROGRAMS = {"gemini": "gemini", "copilot": "copilot", "cursor": "cursor-agent"}
_HEADLESS_FLAGS = {"-p", "--prompt", "--print"}
# A shell or two stand between the host and its hook.
_MOST_ANCESTORS = 3
_LONGEST_FIRST_LINE = 1 << 20


def is_headless(host: str, payload: dict[str, Any]) -> bool:
    """False where it can't be known."""
    if os.environ.get("CI", "").lower() not in ("", "0", "false"):
        return True
    if host == "claude":
        is_sdk = os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk-")
        return is_sdk or os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "0"
    if host == "codex":
        return _codex_source(payload.get("transcript_path")) in ("exec", "mcp", None)
    try:
        return _was_started_headless(_PROGRAMS[host])
    except (OSError, ValueError, subprocess.SubprocessError):
        return False


def _codex_source(transcript: object) -> object:
    """None without a transcript, as under `codex exec --ephemeral`."""
    if not isinstance(transcript, str):
        return None
    try:
        with Path(transcript).open("rb") as file:
            return json.loads(file.readline(_LONGEST_FIRST_LINE))["payload"]["source"]
    except (OSError, ValueError, LookupError, TypeError):
        return "unknown"


def _was_started_headless(program: str) -> bool:
    process = os.getppid()
    for _ in range(_MOST_ANCESTORS):
        parent, words = _parent_and_command(process)
        # The program may follow `node` and its flags. The hook's own shell names the host too.
        names = [word for word in words if not word.startswith("-")][:2]
        if any(program in name and "sovara hook" not in name for name in names):
            flags = {word.partition("=")[0] for word in words}
            return bool(flags & _HEADLESS_FLAGS) or _has_piped_input(process)
        process = parent
    return False


def _parent_and_command(process: int) -> tuple[int, list[str]]:
    folder = Path(f"/proc/{process}")
    if folder.is_dir():
        _, parent, *_ = (folder / "stat").read_bytes().rpartition(b")")[2].split()
        return int(parent), os.fsdecode((folder / "cmdline").read_bytes()).split("\0")
    listing = ["ps", "-ww", "-o", "ppid=", "-o", "command=", "-p", str(process)]
    parent, *words = subprocess.check_output(listing, timeout=1).split()
    return int(parent), [os.fsdecode(word) for word in words]


def _has_piped_input(process: int) -> bool:
    stdin = Path(f"/proc/{process}/fd/0")
    return stdin.is_symlink() and not str(stdin.readlink()).startswith(("/dev/pts/", "/dev/tty"))
