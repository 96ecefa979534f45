"""Running git."""

import os
import subprocess
from pathlib import Path


def run_git(
    folder: Path, *arguments: str, check: bool = True
) -> subprocess.CompletedProcess[bytes]:
    """Raises FileNotFoundError if git is not installed."""
    # A repository's own settings could otherwise name a program for git to run.
    command = ["git", "-C", str(folder), "-c", "core.fsmonitor=false", *arguments]
    return subprocess.run(command, capture_output=True, check=check)


def ask_git(folder: Path, *arguments: str) -> str:
    """Empty if git has no answer, or is not installed."""
    try:
        done = run_git(folder, *arguments, check=False)
    except OSError:
        return ""
    return "" if done.returncode else os.fsdecode(done.stdout).strip()


def as_text(output: bytes) -> str:
    return output.decode(errors="replace")
