"""Protected folders, and the approvals that a proposal has and needs."""

from sovara_cli.terminal.text import line, next_step, table, when
from sovara_wire.protection import Policy, PolicyChange, PolicyLog, Requirement


def policy(found: Policy, scope: str) -> str:
    if not found.folders:
        command = f"sovara projects protect PATH --approver USER{scope}"
        return next_step("No folder is protected. An admin can protect one", command)
    rows = ((line(folder.path or "/"), line(folder.needs())) for folder in found.folders)
    return table(("Folder", "A change needs"), rows)


def log(found: PolicyLog) -> str:
    if not found.changes:
        return "No folder has ever been protected."
    return "\n".join(
        f"{when(change.at)}  {line(change.user)} {line(_change(change))}"
        for change in found.changes
    )


def requirements(found: list[Requirement]) -> str:
    return "\n".join(line(_requirement(each)) for each in found)


def tally(found: list[Requirement]) -> str:
    """Short enough for a column, as in "billing/ 1 of 2, test"."""
    parts = []
    for each in found:
        needed = each.folder.approvals
        given = min(len(each.approved_by), needed)
        if each.missing and given == needed:
            parts.append(f"{each.name} needs a test")
        elif needed:
            parts.append(f"{each.name} {given} of {needed}")
        else:
            parts.append(f"{each.name} passed")
    return ", ".join(parts)


def _requirement(each: Requirement) -> str:
    if each.missing:
        sentences = [f"{each.name} needs {' and '.join(each.missing)}."]
    else:
        sentences = [f"{each.name} has what it needs."]
    if each.approved_by:
        sentences.append(f"Approved by {', '.join(each.approved_by)}.")
    if each.outdated:
        sentences.append(f"It has changed since {', '.join(each.outdated)} approved.")
    if each.way_out:
        sentences.append(each.way_out)
    return " ".join(sentences)


def _change(change: PolicyChange) -> str:
    before, after = change.before, change.after
    if before and after:
        return f"changed {after.path or '/'} from {before.needs()} to {after.needs()}"
    folder = before or after
    assert folder is not None
    if after:
        return f"protected {folder.path or '/'} with {folder.needs()}"
    return f"stopped protecting {folder.path or '/'}, which needed {folder.needs()}"
