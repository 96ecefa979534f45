"""An export's result as text."""

from sovara_cli.formats.folders.exporting import Exported
from sovara_cli.terminal.text import line, short
from sovara_wire.plurals import counted


def exported(result: Exported) -> str:
    rows = [
        f"Exported {counted(result.lessons, 'lesson')} at revision {short(result.revision_id)} "
        f"to {line(result.directory)}.",
        f"{counted(result.written, 'file')} written, {result.unchanged:,} unchanged, "
        f"{result.removed:,} removed.",
        *(f"Kept {line(name)}: its lesson is gone, but it was edited." for name in result.kept),
    ]
    if result.not_carried:
        parts = (f"{part} ({count:,})" for part, count in result.not_carried.items())
        rows.append(
            f"The {result.format} format has no place for these parts, so they were left out: "
            f"{', '.join(parts)}."
        )
    return "\n".join(rows)
