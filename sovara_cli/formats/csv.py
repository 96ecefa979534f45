"""CSV from a spreadsheet: a header, then a lesson for each row."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from sovara_cli.files.text import read_start, with_plain_newlines
from sovara_cli.formats.shared.format import (
    Format,
    SourceFile,
)
from sovara_cli.formats.shared.length_limits import distinct_keys, split_to_fit
from sovara_cli.formats.shared.rule_header import split_globs
from sovara_wire import expiry, limits
from sovara_wire.edits import ImportedLesson
from sovara_wire.errors import Invalid
from sovara_wire.lesson_fields import INPUTS, Field, TriggerKind, fields_from_inputs

# What else people call a column, the best first.
_OTHER_NAMES = {
    "title": ("name",),
    "content": ("lesson", "rule", "text", "body"),
    "when_to_use": ("hint", "description"),
    "path": ("folder",),
    "files": ("globs",),
    "expires_at": ("expires", "expires_on", "expiry", "expiry_date", "expiration_date"),
}
_ID_NAMES = ("id", "source_key", "key")
_DELIMITERS = ",;\t|"
_ROWS_ABOVE_A_HEADER = 30

Row = tuple[int, list[str]]


def detect(file: Path) -> bool:
    if not has_suffix(file):
        return False
    header = _header(with_plain_newlines(read_start(file)))
    if header is None:
        return False
    _, (_, names) = header
    return "whentouse" in map(_plain, names)


def has_suffix(file: Path) -> bool:
    return file.suffix.lower() in (".csv", ".tsv")


def read(file: SourceFile) -> Iterator[ImportedLesson]:
    if (header := _header(file.text)) is None:
        raise Invalid(
            "No row names the columns title and content.",
            hint="Add a header row such as: title,content,when_to_use",
        ).at(file.name)
    try:
        lessons = list(_lessons(file, *header))
    except Invalid as error:
        raise error.at(file.at(error.details["line"])) from error
    # A row with no ID goes by its folder and title, so that rows can be sorted and inserted.
    by_title = distinct_keys(
        "/".join(filter(None, [each.path, each.title])) for each in lessons if not each.source_key
    )
    for lesson in lessons:
        lesson.source_key = lesson.source_key or next(by_title)
        yield from split_to_fit(lesson)


def _lessons(file: SourceFile, delimiter: str, header: Row) -> Iterator[ImportedLesson]:
    header_line, names = header
    columns = _columns(names)
    for index in columns.values():
        if [*map(_plain, names)].count(_plain(names[index])) > 1:
            raise Invalid(f"Two columns are named {names[index]!r}.", line=header_line)
    unused = {index: name for index, name in enumerate(names) if index not in columns.values()}
    for line, cells in _rows(file.text, delimiter):
        if cells == names or re.fullmatch("sep=.?", "".join(cells)):
            continue
        if line < header_line:
            file.skip(line, "the row is above the header")
        elif any(cells[len(names) :]):
            file.skip(line, f"the row has more cells than the header; quote any {delimiter!r}")
        else:
            cells += [""] * (len(names) - len(cells))
            for index in [index for index in unused if cells[index]]:
                name_or_number = unused.pop(index) or index + 1
                file.skip(
                    header_line, f"the column {name_or_number!r} matches no field of a lesson"
                )
            yield from _lesson(file, line, {name: cells[index] for name, index in columns.items()})


def _lesson(file: SourceFile, line: int, row: dict[str, str]) -> Iterator[ImportedLesson]:
    if blank := [name for name in ("title", "content") if not row[name]]:
        file.skip(line, f"the row has no {blank[0]}")
        return
    values = {}
    try:
        for field in INPUTS:
            if field.input_name in row:
                values[field] = _value(field, row[field.input_name])
    except Invalid as error:
        file.skip(line, error.message.removesuffix("."))
        return
    fields = fields_from_inputs(values)
    fields["when_to_use"] = row.get("when_to_use") or row["title"]
    yield ImportedLesson(**fields, source_key=row.get("id"), location=file.at(line))


def _value(field: Field, cell: str) -> Any:
    if field.input_name == "files":
        return tuple(split_globs(cell))
    if field.input_name == "keywords":
        return _listed(cell, "[\n,;]")
    if field.kind == "list":
        return _listed(cell, "\n")
    if field.kind == "time":
        return expiry.stored(cell)
    return field.from_text(cell)


def _header(text: str) -> tuple[str, Row] | None:
    """The delimiter is the one that makes a header of an early row."""
    for delimiter in _DELIMITERS:
        with suppress(Invalid):
            for row in islice(_rows(text, delimiter, strict=False), _ROWS_ABOVE_A_HEADER):
                if {"title", "content"} <= _columns(row[1]).keys():
                    return delimiter, row
    return None


def _rows(text: str, delimiter: str, *, strict: bool = True) -> Iterator[Row]:
    """Those that are not empty, each with the line that it starts on."""
    csv.field_size_limit(limits.IMPORT_BYTES)
    rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for row in rows:
            if any(cells := [cell.strip() for cell in row]):
                yield line, cells
            line = rows.line_num + 1
    except csv.Error as error:
        # Where this row ends is unknown, so none of those below it can be trusted.
        raise Invalid(
            f"A quoted cell is not closed properly ({error}).",
            hint='End the cell at its closing quote, and write a quote inside it as "".',
            line=line,
        ) from error


def _columns(names: list[str]) -> dict[str, int]:
    """The index of each column that a header has, by the input's name or by `id`."""
    places = {_plain(name): index for index, name in enumerate(names)}
    columns = {}
    for column, spellings in _spellings().items():
        if found := [places[spelling] for spelling in spellings if spelling in places]:
            columns[column] = found[0]
    return columns


@cache
def _spellings() -> dict[str, list[str]]:
    spellings = {"id": [_plain(name) for name in _ID_NAMES]}
    for field in INPUTS:
        names = [field.input_name, *_OTHER_NAMES.get(field.input_name, ())]
        if isinstance(field, TriggerKind):
            names += [f"trigger_{field.name}", f"triggers_{field.name}"]
        spellings[field.input_name] = [_plain(name) for name in names]
    return spellings


def _plain(name: str) -> str:
    """Without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", name.lower())


def _listed(cell: str, separator: str) -> tuple[str, ...]:
    return tuple(item.strip() for item in re.split(separator, cell) if item.strip())


FORMAT = Format(
    name="csv",
    description="CSV",
    read=read,
    detect=detect,
    detect_if_named=has_suffix,
    usual_names=("*.csv", "*.tsv"),
    has_ids=True,
)
