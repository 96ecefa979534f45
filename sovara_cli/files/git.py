"""Running git."""

import subprocess
from pathlib import Path


def run_git(
    folder: Path, *arguments: str, check: bool = True
) -> subprocess.CompletedProcess[bytes]:
    """Raises FileNotFoundError if git is not installed."""
    # A repository's own settings could otherwise name a program for git to run.
    command = ["git", "-C", str(folder), "-c", "core.fsmonitor=false", *arguments]
    return subprocess.run(command, capture_output=True, check=check)


def as_text(output: bytes) -> str:
    return output.decode(errors="replace")
