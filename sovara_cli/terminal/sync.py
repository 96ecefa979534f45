"""A sync's plan and a pull's result, for a terminal or a CI job's log."""

import re
from collections import Counter

from sovara_cli.terminal import diffs, reviews
from sovara_cli.terminal.text import bold, indent, line, next_step, short
from sovara_wire.plurals import counted
from sovara_wire.sync import Behaviour, Drift, Protected, Pulled, PulledFile, Synced

SUPERSEDED = "A newer commit has been synced already, so this one changes nothing."
IN_STEP = "The files hold nothing new for production."
PULL_ADVICE = "To bring these changes into the files, run the sync with `--pull`."
PROTECTED = "These changes touch protected folders, so publishing them needs more than a merge:"
_MOST_SHOWN = 50
# A CI runner obeys a line of its log that starts with `::`, or that holds `##[` or `##vso[`.
_LOG_COMMAND = re.compile(r"^([^\S\n]*:):|(#)#(?=(?:vso)?\[)", re.MULTILINE | re.IGNORECASE)


def text(result: Synced, scope: str) -> str:
    if result.superseded:
        return SUPERSEDED
    parts = [diffs.change(change) for change in result.changes[:_MOST_SHOWN]]
    if result.drift:
        rows = (indent(drift_row(drift)) for drift in result.drift)
        parts.append("\n".join(["Changed on the server, and kept:", *rows, PULL_ADVICE]))
    if result.protected:
        parts.append(
            "\n".join([PROTECTED, *(indent(protected_row(each)) for each in result.protected)])
        )
    if found := result.behaviour:
        parts += [f"Review: {reviews.review(found.review)}"]
        parts += [f"Golden cases: {reviews.proposal_test(found.test)}"]
        if found.withheld_cases:
            parts.append(withheld(found))
        parts.append(bold(verdict(found)))
    proposal = short(result.proposal_id)
    if not result.changes:
        outcome = IN_STEP
    elif result.applied:
        outcome = f"{tally(result)}. Published as revision {short(result.revision_id)}."
    elif result.proposal_id:
        command = f"sovara lessons proposals diff {result.proposal_id[:8]}{scope}"
        outcome = f"{tally(result)}. Saved to proposal {proposal}. Production is unchanged.\n"
        outcome += next_step("Read the diff", command)
    else:
        outcome = f"A sync would make these changes: {tally(result)}. Nothing was saved."
    return without_log_commands("\n\n".join([*parts, outcome]))


def pulled(result: Pulled) -> str:
    if not result.files:
        return "The files already say what the server does."
    changed = sum(each.action != "kept" for each in result.files)
    outcome = f"Changed {counted(changed, 'file')}."
    if any(each.moved_to for each in result.files):
        # `git commit -a` would take a moved file's deletion alone, and so remove its lesson.
        outcome += " `git add` the folder, read the changes with `git diff --staged`, and commit."
    elif changed:
        outcome += " Read the changes with `git diff`, and commit them."
    return without_log_commands("\n".join([*map(_pulled_file, result.files), "", outcome]))


def _pulled_file(file: PulledFile) -> str:
    row = f"{file.action:7}  {line(file.file)}"
    if file.moved_to:
        row += f" → {line(file.moved_to)}"
    if file.fields:
        row += f"  ({', '.join(file.fields)})"
    return f"{row}\n{indent(line(file.note))}" if file.note else row


def without_log_commands(shown: str) -> str:
    """A backslash goes between the two marks."""
    return _LOG_COMMAND.sub(lambda found: f"{found[1] or found[2]}\\{found[0][-1]}", shown)


def verdict(found: Behaviour) -> str:
    if found.is_faulty:
        return "The check found a problem."
    return "The check found no error and no broken case."


def withheld(found: Behaviour) -> str:
    cases = counted(found.withheld_cases, "case")
    return f"{cases} made from traces did not run, since that needs a proposer's token."


def tally(result: Synced) -> str:
    kinds = Counter(change.kind for change in result.changes)
    return ", ".join(f"{number:,} {kind}" for kind, number in kinds.items())


def protected_row(touched: Protected) -> str:
    owner = f" in {touched.project}" if touched.project else ""
    return line(f"{touched.folder.path or '/'}{owner} needs {touched.folder.needs()}")


def drift_row(drift: Drift) -> str:
    fields = f" ({', '.join(drift.fields)})" if drift.kind == "updated" else ""
    return f"{line(drift.file)}: {drift.kind}{fields}"
