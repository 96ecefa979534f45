"""A file that an `@path` names and that is not Markdown: one lesson that holds all of it.

It is not in the registry, since it is never detected, named or exported.
"""

from collections.abc import Iterator
from pathlib import Path

from sovara_cli.formats.shared import rule_files
from sovara_cli.formats.shared.format import (
    Format,
    SourceFile,
)
from sovara_cli.formats.shared.rule_header import RuleHeader
from sovara_wire.edits import ImportedLesson


def read(file: SourceFile) -> Iterator[ImportedLesson]:
    name = Path(file.name).name
    header = RuleHeader(file.text, title=name, description=f"Using {name}", always=True)
    return rule_files.read_as_one_lesson(file, header)


FORMAT = Format(
    name="attachment", description="a file that an @path names", read=read, is_rule_file=True
)
