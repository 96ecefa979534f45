"""Lessons, listings, answers and history."""

import click
from msgspec import UNSET

from sovara_cli.terminal import diffs
from sovara_cli.terminal.text import (
    bold,
    dim,
    fields,
    folder,
    indent,
    line,
    room,
    safe,
    short,
    table,
    when,
)
from sovara_wire.changes import History
from sovara_wire.lesson_fields import DETAILS, Field
from sovara_wire.lessons import Evidence, Lesson, LessonHead, Lessons, Listing
from sovara_wire.plurals import counted


def lesson(shown: Lesson) -> str:
    source = " ".join(filter(None, (shown.source, shown.source_key and f"({shown.source_key})")))
    details = fields(
        [
            ("ID", click.style(shown.lesson_id, fg="yellow")),
            ("Inherited from", line(shown.project or "")),
            ("Replaces", safe(shown.replaces or "")),
            ("Switches off", safe(shown.switches_off or "")),
            ("Folder", folder(shown.path)),
            ("Use when", safe(shown.when_to_use)),
            *((field.label, _detail(field, shown)) for field in DETAILS),
            ("Origin", safe(f"{shown.origin} from {source}" if source else shown.origin)),
            ("Evidence", "\n".join(map(_evidence, shown.provenance))),
        ]
    )
    return f"{bold(line(shown.title))}\n{details}\n\n{safe(shown.content.rstrip())}"


def lessons(found: Lessons) -> str:
    return f"\n\n{dim('─' * 40)}\n".join(map(lesson, found.lessons))


def listing(found: Listing) -> str:
    if not found.lessons and not found.folders:
        return (
            "Nothing here yet. Propose a lesson with `sovara lessons create`;\n"
            "it is published when its proposal is applied."
        )
    occupied = {entry.path for entry in found.lessons}
    width = room(12 + max(map(len, occupied), default=0))
    rows = [(path, "", "") for path in found.folders if path not in occupied]
    rows += [(entry.path, entry.lesson_id, entry.title) for entry in found.lessons]
    rows.sort(key=lambda row: row[0])
    body = table(
        ("ID", "Folder", "Title"),
        ((short(key), folder(path), line(title, width)) for path, key, title in rows),
    )
    total = f"{counted(len(found.lessons), 'lesson')} at revision {found.revision_id[:8]}"
    return f"{body}\n{dim(total)}"


def inherited(found: Listing) -> str:
    if not found.lessons:
        return (
            "There are no inherited lessons. To inherit another project's lessons, run `sovara "
            "projects extend PARENT`."
        )
    rows = ((short(entry.lesson_id), place(entry), line(entry.title)) for entry in found.lessons)
    total = dim(counted(len(found.lessons), "inherited lesson"))
    return f"{table(('ID', 'From', 'Title'), rows)}\n{total}"


def place(shown: LessonHead) -> str:
    """Its folder, after its project where there are several."""
    return (f"{line(shown.project)}: " if shown.project else "") + folder(shown.path)


def history(found: History) -> str:
    if not found.publications:
        return "Nothing has been published yet."
    if found.publications[0].change is not UNSET:
        body = "\n\n".join(
            f"{short(entry.revision_id)}  {when(entry.published_at)}  {line(entry.author)}  "
            f"{bold(line(entry.title))}\n{indent(diffs.change(entry.change))}"
            for entry in found.publications
            if entry.change is not UNSET
        )
    else:
        rows = (
            (
                short(entry.revision_id),
                when(entry.published_at),
                line(entry.author, 20),
                f"{entry.changes:,}",
                short(entry.proposal_id),
                line(entry.title, room(62)),
            )
            for entry in found.publications
        )
        body = table(("Revision", "Published", "By", "Changes", "Proposal", "Title"), rows)
    if found.next_cursor:
        body += dim(f"\nThere are more: pass --before {found.next_cursor}")
    return body


def _detail(field: Field, shown: Lesson) -> str:
    value = field.value_in(shown)
    if field.kind == "switch":
        return "yes" if value else ""
    return "\n".join(map(safe, field.to_lines(value)))


def _evidence(evidence: Evidence) -> str:
    trace = evidence.trace_id and f"trace {evidence.trace_id}"
    step = evidence.step and f"step {evidence.step}"
    return safe(", ".join(filter(None, (trace, step, evidence.note))))
