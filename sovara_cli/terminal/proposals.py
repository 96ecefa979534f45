"""Proposals, and what to do next with one. `scope` is the flag that names the project."""

from collections import Counter

import click

from sovara_cli.terminal import diffs, protection, reviews, trials
from sovara_cli.terminal.text import (
    bold,
    coloured,
    dim,
    fields,
    indent,
    line,
    next_step,
    room,
    safe,
    short,
    table,
    when,
)
from sovara_wire.edits import Imported, Saved
from sovara_wire.proposals import (
    Applied,
    Conflicts,
    Diff,
    Proposal,
    ProposalHead,
    Proposals,
    Timeline,
)

_COMMAND = "sovara lessons proposals"


def saved(result: Saved, scope: str) -> str:
    if result.proposal_id is None:
        return "Nothing would change, so no proposal was opened."
    lesson = f" (lesson {short(result.lesson_id)})" if isinstance(result.lesson_id, str) else ""
    return (
        f"{line(result.summary)}{lesson}\n"
        f"Saved to proposal {short(result.proposal_id)}. Production is unchanged.\n"
        + next_step("Read the diff", f"{_COMMAND} diff {result.proposal_id[:8]}{scope}")
    )


def imported(result: Imported, scope: str) -> str:
    rows = [f"Skipped {safe(skip.location or '')}: {safe(skip.reason)}" for skip in result.skipped]
    rows += [
        f"Clash in {safe(each.location or '')}: {safe(each.reason)}" for each in result.clashes
    ]
    removed = f"{result.removed:,} removed, " if result.removed else ""
    rows.append(
        f"{result.added:,} added, {result.updated:,} updated, {removed}"
        f"{result.unchanged:,} unchanged, {len(result.skipped):,} skipped."
    )
    rows.append(
        "This was a dry run; nothing was saved." if result.dry_run else saved(result, scope)
    )
    return "\n".join(rows)


def listing(found: Proposals, status: str, waiting_for_me: bool = False) -> str:
    if not found.proposals:
        if waiting_for_me:
            return "No proposal waits for your approval."
        return "No proposals." if status == "all" else f"No {status} proposals."
    headers = ["ID", "Status", "Updated", "By", "Title"]
    approvals = [_approvals(entry) for entry in found.proposals]
    width = max(map(len, approvals))
    rows = [
        [
            short(entry.proposal_id),
            coloured(entry.status),
            when(entry.updated_at),
            line(entry.author, 20),
            line(entry.title, room(52 + width)),
        ]
        for entry in found.proposals
    ]
    if width:
        headers.append("Approvals")
        for row, cell in zip(rows, approvals, strict=True):
            row.append(cell)
    notes = [
        f"Proposal {short(entry.proposal_id)} is on trial. {_trial(entry)}"
        for entry in found.proposals
        if entry.trial
    ]
    return "\n\n".join([table(headers, rows), *notes])


def _trial(entry: ProposalHead) -> str | None:
    if entry.trial is None:
        return None
    return trials.running(entry.trial, is_outdated=entry.trial.revision_id != entry.revision_id)


def _approvals(entry: ProposalHead) -> str:
    tally = line(protection.tally(entry.requirements), 40)
    return f"{tally}, waits for you" if entry.waits_for_me else tally


def proposal(shown: Proposal) -> str:
    details = fields(
        [
            ("Proposal", click.style(shown.proposal_id, fg="yellow")),
            ("Status", coloured(shown.status)),
            ("Opened", f"{when(shown.created_at)} by {line(shown.author)}"),
            ("Revision", shown.revision_id),
            ("Production", shown.production_revision_id),
            ("Trial", _trial(shown)),
            ("Approvals", protection.requirements(shown.requirements)),
            ("Review", reviews.review(shown.review) if shown.review else "none yet"),
            ("Test", reviews.proposal_test(shown.test) if shown.test else None),
        ]
    )
    return f"{bold(line(shown.title))}\n{details}"


def timeline(found: Timeline) -> str:
    return "\n".join(
        f"{when(event.at)}  {line(event.author)} {bold(event.kind)}  {dim(event.revision_id[:8])}"
        + (f"\n{indent(safe(event.body))}" if event.body else "")
        for event in found.events
    )


def diff(shown: Diff, scope: str) -> str:
    kinds = Counter(change.kind for change in shown.changes)
    tally = ", ".join(f"{number:,} {kind}" for kind, number in kinds.items()) or "no changes"
    head = f"{bold(line(shown.title))}  {short(shown.proposal_id)}  {coloured(shown.status)}"
    parts = [f"{head}\n{dim(tally)}", *map(diffs.change, shown.changes)]
    if shown.requirements:
        parts.append(protection.requirements(shown.requirements))
    if shown.ends_trial_of:
        parts.append(f"Applying it ends the trial of proposal {short(shown.ends_trial_of)}.")
    if shown.conflicts:
        parts.append(conflicts(shown, scope))
    elif shown.waits_for_me:
        parts.append(next_step("Approve exactly this", _pinned("approve", shown, scope)))
    elif any(each.missing for each in shown.requirements):
        label = "Once it has what it needs, publish exactly this"
        parts.append(next_step(label, _pinned("apply", shown, scope)))
    elif shown.status == "open":
        parts.append(next_step("Publish exactly this", _pinned("apply", shown, scope)))
    return "\n\n".join(parts)


def conflicts(shown: Conflicts, scope: str) -> str:
    if not shown.conflicts:
        return "No conflicts."
    step = next_step(
        "Settle them with --take production, --take proposal or --resolutions-file",
        _pinned("resolve", shown, f"{scope} --take production"),
    )
    return "\n\n".join([*map(diffs.conflict, shown.conflicts), step])


def resolved(shown: Proposal, scope: str) -> str:
    step = next_step("Read the diff", f"{_COMMAND} diff {shown.proposal_id[:8]}{scope}")
    return (
        f"Proposal {short(shown.proposal_id)} now builds on production "
        f"{short(shown.production_revision_id)}. Nothing was published.\n{step}"
    )


def approved(shown: Proposal, scope: str) -> str:
    rows = [
        f"Approved revision {short(shown.revision_id)} of proposal {short(shown.proposal_id)}. "
        "Nothing was published."
    ]
    if shown.requirements:
        rows.append(protection.requirements(shown.requirements))
    if not any(each.missing for each in shown.requirements):
        rows.append(next_step("Publish it", _pinned("apply", shown, scope)))
    return "\n".join(rows)


def applied(result: Applied) -> str:
    if not result.published:
        return f"Proposal {short(result.proposal_id)} changes nothing, so nothing was published."
    return (
        f"Published proposal {short(result.proposal_id)} as revision {short(result.revision_id)}."
    )


def _pinned(action: str, shown: Conflicts | Proposal, scope: str) -> str:
    return (
        f"{_COMMAND} {action} {shown.proposal_id[:8]}{scope} --expected-revision "
        f"{shown.revision_id[:8]} --expected-production {shown.production_revision_id[:8]}"
    )
