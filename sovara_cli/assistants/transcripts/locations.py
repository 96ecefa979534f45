"""Where the assistants keep their transcripts."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from sovara_cli.assistants.transcripts.records import records
from sovara_cli.assistants.transcripts.runs import Run
from sovara_cli.assistants.transcripts.transcript import Transcript
from sovara_cli.files.repository import repository_root
from sovara_wire.errors import Invalid, NotFound


def newest_in_repository(here: Path) -> Path:
    root = _root(here)
    codex = codex_home().glob("*sessions/**/rollout-*.jsonl")
    for file, folder in _newest_first([*claude_files("*"), *codex]):
        if _root(folder) == root:
            return file
    raise NotFound(
        f"There is no Claude Code or Codex transcript of a session in {root}.",
        hint="Name the transcript's file with `sovara traces import FILE`.",
    )


def claude_folder(session: str) -> Path | None:
    """Where a session was started, since Claude Code looks for it from there."""
    found = _newest_first(claude_files(session))
    return next((folder for _, folder in found if folder.is_dir()), None)


def claude_files(stem: str) -> Iterable[Path]:
    return claude_home().glob(f"projects/*/{stem}.jsonl")


def codex_files(session: str) -> Iterable[Path]:
    """With those that Codex has compressed."""
    return codex_home().glob(f"*sessions/**/rollout*-{session}.jsonl*")


def claude_home() -> Path:
    return _home("CLAUDE_CONFIG_DIR", ".claude")


def codex_home() -> Path:
    return _home("CODEX_HOME", ".codex")


def _newest_first(files: Iterable[Path]) -> Iterator[tuple[Path, Path]]:
    """Those that have a step, each with its session's folder."""
    times = {}
    for file in files:
        with suppress(OSError):
            times[file] = file.stat().st_mtime_ns
    for file in sorted(times, key=times.__getitem__, reverse=True):
        folder = None
        with suppress(OSError, Invalid), file.open("rb") as opened:
            run = Run(records(opened, str(file), Counter()))
            folder = Transcript(run, str(file), Counter()).folder
        if folder and folder.isprintable():
            yield file, Path(folder)


def _root(folder: Path) -> Path:
    with suppress(OSError):
        folder = folder.resolve()
        return repository_root(folder) or folder
    return folder


def _home(variable: str, usual: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / usual)
