"""Statistics, findings and fixes. `scope` is the flag that names the project."""

from collections.abc import Sequence

from sovara_cli.terminal.proposals import saved
from sovara_cli.terminal.text import (
    bold,
    coloured,
    dim,
    folder,
    indent,
    line,
    next_step,
    room,
    safe,
    short,
    table,
    when,
)
from sovara_wire.plurals import counted
from sovara_wire.reviews import Finding
from sovara_wire.upkeep import LessonStats, Pruned, Runs, Stats, Validation

_MOST_ROWS = 20
_ONLY_A_TRIAL = (
    "These counts don't show that a lesson helped or harmed: the runs had different tasks.\nOnly "
    "a trial can show that. See `sovara lessons proposals trial`."
)


def stats(found: Stats) -> str:
    delivered = [
        (
            short(row.lesson_id),
            f"{row.deliveries:,}",
            "-" if row.effect == "not measured" and not row.misses else f"{row.misses:,}",
            f"{row.tokens:,}",
            row.effect,
            line(_title(row), room(64)),
        )
        for row in found.lessons
    ]
    runs = [
        (
            short(row.lesson_id),
            _runs(row.runs.with_lesson),
            _runs(row.runs.others),
            line(_title(row), room(68)),
        )
        for row in found.lessons
        if row.runs and row.runs.with_lesson != Runs()
    ]
    unused = [
        (short(row.lesson_id), folder(row.path), line(row.title, room(40)))
        for row in found.never_delivered
    ]
    failures = [
        (
            row.fingerprint,
            f"{row.failures:,}",
            f"{row.sessions:,}",
            when(row.last_failed_at),
            line(row.last_session, 40),
        )
        for row in found.uncovered_failures
    ]
    parts = [
        f"In the last {counted(found.days, 'day')}: {found.deliveries:,} delivered, "
        f"{found.misses:,} missed, about {counted(found.tokens, 'token')} spent.",
        "A miss means that the lesson was delivered, and an action that fires its trigger then "
        "failed.",
        "" if found.outcomes else "The outcomes setting is off, so failures are not recorded.",
        _section(
            "Delivered",
            ("ID", "Times", "Missed", "Tokens", "Effect", "Title"),
            delivered,
        ),
        _section(
            "Runs with a label or feedback", ("ID", "With the lesson", "Other runs", "Title"), runs
        ),
        _ONLY_A_TRIAL if runs else "",
        _section("Not delivered to a named session", ("ID", "Folder", "Title"), unused),
        _section(
            "Repeated failures that no lesson covers",
            ("Fingerprint", "Times", "Sessions", "Last", "Last session"),
            failures,
        ),
    ]
    return "\n\n".join(filter(None, parts))


def _title(row: LessonStats) -> str:
    return f"[{row.inherited_from}] {row.title}" if row.inherited_from else row.title


def _runs(runs: Runs) -> str:
    return f"{runs.succeeded:,} succeeded, {runs.failed:,} failed"


def validation(found: Validation, scope: str) -> str:
    rows = [*map(_finding, found.findings)]
    rows.append(f"{coloured(found.verdict)}: {counted(len(found.findings), 'finding')}")
    if any(finding.code in ("dead_glob", "broad_trigger", "expired") for finding in found.findings):
        rows.append(next_step("See which have an automatic fix", f"sovara lessons prune{scope}"))
    return "\n".join(rows)


def pruned(found: Pruned, scope: str) -> str:
    rows = [f"{short(fix.lesson_id)}  {safe(fix.message)}" for fix in found.fixes]
    rows += [
        f'{short(lesson.lesson_id)}  "{safe(lesson.title)}" has expired. Remove it.'
        for lesson in found.expired
    ]
    if found.unfixed:
        rows += [bold("To settle with `sovara lessons update`:"), *map(_finding, found.unfixed)]
    if not (found.fixes or found.expired):
        rows.append("None of these has an automatic fix." if found.unfixed else "Nothing to prune.")
    elif found.proposal_id is None:
        rows.append(
            next_step(
                "Nothing was saved. To propose these fixes",
                f"sovara lessons prune --propose{scope}",
            )
        )
    else:
        rows.append(saved(found, scope))
    return "\n".join(rows)


def _finding(finding: Finding) -> str:
    lessons = " ".join(map(short, finding.lesson_ids))
    return (
        f"{coloured(finding.severity)}  {finding.code}  {lessons}\n{indent(safe(finding.message))}"
    )


def _section(title: str, headers: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    if not rows:
        return ""
    hidden = len(rows) - _MOST_ROWS
    more = dim(f"\n{hidden:,} more; --json has them all.") if hidden > 0 else ""
    return f"{bold(title)}\n{table(headers, rows[:_MOST_ROWS])}{more}"
