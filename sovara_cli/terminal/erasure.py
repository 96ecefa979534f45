"""What an erasure touches, and the log of erasures."""

from sovara_cli.terminal.text import line, when
from sovara_wire.erasure import Erased, Erasures
from sovara_wire.short_text import first_few

_MOST_LISTED = 20


def touched(found: Erased) -> str:
    if found.records:
        lines = ["These records would change:" if found.erasure_id is None else "Erased it from:"]
        lines += (f"{count:>9,}  {line(kind)}" for kind, count in found.records.items())
    else:
        lines = ["No record of the project holds the text."]
    if found.lesson_ids:
        lines.append(f"Lessons: {_some(found.lesson_ids)}")
    if found.proposal_ids:
        lines.append(
            f"Proposals whose approvals and tests will no longer count: {_some(found.proposal_ids)}"
        )
    if found.erasure_id is None:
        lines.append(
            "Unused vectors, the replies kept for retries, and SQLite's unused space would be "
            "cleared."
        )
    else:
        lines.append("Old backups, git and whatever was already sent elsewhere may still hold it.")
    return "\n".join(lines)


def log(found: Erasures) -> str:
    rows = (f"{when(x.erased_at)}  {x.erasure_id[:6]}  {line(x.author)}" for x in found.erasures)
    return "\n".join(rows) or "Nothing has been erased from this project."


def _some(ids: list[str]) -> str:
    return first_few([key[:8] for key in ids], _MOST_LISTED)
