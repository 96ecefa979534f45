"""A sync's plan, for a terminal or for a pull request."""

import re
from collections import Counter

import click

from sovara_cli.terminal import diffs
from sovara_cli.terminal.text import line, next_step, short
from sovara_wire.changes import Change, LessonChange
from sovara_wire.plurals import counted
from sovara_wire.sync import Drift, Synced

_SUPERSEDED = "A newer commit has been synced already, so this one changes nothing."
_IN_STEP = "The files hold nothing new for production."
_MOST_SHOWN = 50
# GitHub refuses a comment over 65,536 characters.
_COMMENT_CHARACTERS = 55_000


def text(result: Synced, scope: str) -> str:
    if result.superseded:
        return _SUPERSEDED
    parts = [diffs.change(change) for change in result.changes[:_MOST_SHOWN]]
    if result.drift:
        rows = (f"  {line(drift.file)}: {_drifted(drift)}" for drift in result.drift)
        parts.append("\n".join(["Changed on the server, and kept:", *rows]))
    proposal = short(result.proposal_id)
    if not result.changes:
        outcome = _IN_STEP
    elif result.applied:
        outcome = f"{_tally(result)}. Published as revision {short(result.revision_id)}."
    elif result.proposal_id:
        command = f"sovara lessons proposals diff {result.proposal_id[:8]}{scope}"
        outcome = f"{_tally(result)}. Saved to proposal {proposal}. Production is unchanged.\n"
        outcome += next_step("Read the diff", command)
    else:
        outcome = f"A sync would make these changes: {_tally(result)}. Nothing was saved."
    return "\n\n".join([*parts, outcome])


def markdown(result: Synced) -> str:
    """Users' text appears only as code, so it can't become a link, a mention or a command."""
    if result.superseded:
        return _SUPERSEDED
    parts = [f"### Lessons: {_tally(result)}" if result.changes else f"### Lessons\n\n{_IN_STEP}"]
    if result.drift:
        rows = [f"{line(drift.file)}: {_drifted(drift)}" for drift in result.drift[:_MOST_SHOWN]]
        heading = f"{counted(len(result.drift), 'lesson')} changed on the server, and will be kept:"
        parts += [heading, _fenced("\n".join(rows), "text")]
    room = _COMMENT_CHARACTERS - sum(map(len, parts))
    for shown, change in enumerate(result.changes):
        block = _fenced(_as_diff(change, result.files), "diff")
        room -= len(block)
        if room < 0:
            parts.append(f"…and {len(result.changes) - shown:,} more.")
            break
        parts.append(block)
    return "\n\n".join(parts)


def _as_diff(change: Change, files: dict[str, str]) -> str:
    head, *rows = click.unstyle(diffs.change(change)).split("\n")
    file = files.get(change.lesson_id) if isinstance(change, LessonChange) else None
    # Signs move to the first column, where a diff's colours look for them.
    signed = (re.sub(r"^(\s+\w*\s+)([+-]) ", r"\2\1", row) for row in rows)
    return "\n".join([f"# {head}" + (f"  ({line(file)})" if file else ""), *signed])


def _fenced(body: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"{fence}{language}\n{body}\n{fence}"


def _tally(result: Synced) -> str:
    kinds = Counter(change.kind for change in result.changes)
    return ", ".join(f"{number:,} {kind}" for kind, number in kinds.items())


def _drifted(drift: Drift) -> str:
    fields = f" ({', '.join(drift.fields)})" if drift.kind == "updated" else ""
    return f"{drift.kind}{fields}"
