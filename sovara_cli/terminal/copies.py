"""A local copy of a team's project, as text."""

from sovara_cli.terminal.text import line, short, when
from sovara_wire.copies import CopyStatus
from sovara_wire.plurals import counted


def summary(copy: CopyStatus) -> str:
    if copy.revision_id is None:
        return line(f"none. {copy.last_error}" if copy.last_error else "loading")
    parts = [f"{counted(copy.lessons, 'lesson')} at revision {short(copy.revision_id)}"]
    if copy.last_contact:
        parts.append(f"last in touch {when(copy.last_contact)}")
    if copy.queued:
        parts.append(f"{counted(copy.queued, 'record')} to forward")
    if copy.dropped:
        parts.append(f"{counted(copy.dropped, 'record')} dropped from a full queue")
    return ", ".join(parts) + (f". {line(copy.last_error)}" if copy.last_error else "")
