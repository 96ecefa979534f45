"""A sync's plan as Markdown, for a pull request's comment or a job's summary.

Users' text appears only in code blocks, so it can't become HTML, a link, a mention or a table.
"""

import re

import click

from sovara_cli.terminal import diffs, reviews
from sovara_cli.terminal.sync import (
    IN_STEP,
    PROTECTED,
    PULL_ADVICE,
    SUPERSEDED,
    drift_row,
    protected_row,
    tally,
    verdict,
    withheld,
    without_log_commands,
)
from sovara_cli.terminal.text import line, safe, short
from sovara_wire.changes import Change, LessonChange
from sovara_wire.errors import SovaraError
from sovara_wire.plurals import counted
from sovara_wire.reviews import Finding, ProposalTest
from sovara_wire.sync import Behaviour, Synced

# GitHub takes 65,536 characters in a comment, and 1 MiB in a step's summary.
_MOST_BYTES = 60_000
# Each section but the last, so that there is always room for some of the changes.
_SECTION_BYTES = 9_000
_BLOCK_CHARACTERS = 2_000
_DIFF_CHARACTERS = 6_000
_SEVERITIES = ("error", "warning", "info")


def markdown(result: Synced) -> str:
    if result.superseded:
        return SUPERSEDED
    parts = [f"### Lessons: {tally(result)}" if result.changes else f"### Lessons\n\n{IN_STEP}"]
    if result.behaviour:
        parts += _behaviour(result.behaviour)
    if result.protected:
        parts.append(f"#### Protected folders\n\n{PROTECTED}")
        parts.append(_listed([protected_row(each) for each in result.protected]))
    if result.drift:
        drifted = counted(len(result.drift), "lesson")
        parts.append("#### Drift")
        parts.append(f"{drifted} changed on the server, and will be kept. {PULL_ADVICE}")
        parts.append(_listed([drift_row(drift) for drift in result.drift]))
    if result.changes and len(parts) > 1:
        parts.append("#### Changes")
    room = _MOST_BYTES - len("\n\n".join(parts).encode())
    for shown, change in enumerate(result.changes):
        block = _fenced(_cut(_as_diff(change, result.files), _DIFF_CHARACTERS), "diff")
        room -= len(block.encode()) + 2
        if room < 0:
            parts.append(f"…and {len(result.changes) - shown:,} more.")
            break
        parts.append(block)
    return "\n\n".join(parts)


def failure(error: SovaraError) -> str:
    rows = safe(f"{error.message}\n\n{error.hint or ''}").strip().split("\n")
    return f"### Lessons\n\n**The sync stopped with an error.**\n\n{_listed(rows)}"


def _behaviour(found: Behaviour) -> list[str]:
    review, test = found.review, found.test
    parts = [f"**{verdict(found)}**", f"#### Golden cases\n\n{_passes(test)}"]
    if found.withheld_cases:
        parts.append(withheld(found))
    if test.changed:
        broken_first = sorted(test.changed, key=lambda case: case.passed_with)
        parts.append(_listed([reviews.case_outcome(case) for case in broken_first]))
    if review.retrieval_diff:
        parts.append(reviews.retrieval_summary(review))
        parts.append(_listed([reviews.retrieval_change(each) for each in review.retrieval_diff]))
    parts.append(f"#### Review: {counted(len(review.findings), 'finding')}")
    if review.findings:
        worst_first = sorted(review.findings, key=lambda each: _SEVERITIES.index(each.severity))
        parts.append(_listed([_finding(finding) for finding in worst_first]))
    return parts


def _passes(test: ProposalTest) -> str:
    """Only counts, since the check is stricter than the test's own verdict."""
    sentences = []
    if test.cases:
        sentences.append(
            f"Passing: {test.passed_with:,} of {counted(test.cases, 'case')} with these changes, "
            f"and {test.passed_without:,} without them."
        )
    if test.skipped:
        sentences.append(f"{counted(test.skipped, 'case')} could not run without a language model.")
    return " ".join(sentences) or "There are no cases to run."


def _finding(finding: Finding) -> str:
    lessons = " ".join(map(short, finding.lesson_ids[:8]))
    return f"{finding.severity}  {finding.code}  {lessons}\n  {line(finding.message)}"


def _listed(entries: list[str]) -> str:
    """One block with as many of the entries as fit in a section."""
    rows: list[str] = []
    for entry in entries:
        row = _cut(click.unstyle(entry), _BLOCK_CHARACTERS)
        if len(_fenced("\n".join([*rows, row]), "text").encode()) > _SECTION_BYTES:
            rows.append(f"…and {len(entries) - len(rows):,} more.")
            break
        rows.append(row)
    return _fenced("\n".join(rows), "text")


def _cut(text: str, most: int) -> str:
    return (
        text if len(text) <= most else f"{text[:most]}\n…and {len(text) - most:,} more characters."
    )


def _as_diff(change: Change, files: dict[str, str]) -> str:
    """Signs go in the first column, where a diff's colours look for them."""
    file = files.get(change.lesson_id) if isinstance(change, LessonChange) else None
    shown = [f"# {click.unstyle(diffs.heading(change))}" + (f"  ({line(file)})" if file else "")]
    for name, rows in diffs.signed_rows(change):
        shown.append(f"@@ {name} @@")
        for row in map(click.unstyle, rows or ["  reordered"]):
            shown.append(row.replace("\n", f"\n{row[:2]}"))
    return "\n".join(shown)


def _fenced(body: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"{fence}{language}\n{without_log_commands(body)}\n{fence}"
