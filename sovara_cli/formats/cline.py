"""Cline's .clinerules and .cline/rules folders: a lesson for each file."""

from collections.abc import Iterator
from pathlib import Path

from sovara_cli.formats.shared import rule_files, rule_header
from sovara_cli.formats.shared.format import Format, SourceFile
from sovara_wire.edits import ImportedLesson

_NOT_RULES = ("workflows", "hooks", "skills")


def detect(file: Path) -> bool:
    if file.suffix.lower() not in (".md", ".txt"):
        return False
    if any(rule_files.lies_in(file, ".clinerules", name) for name in _NOT_RULES):
        return False
    return ".clinerules" in file.parent.parts or rule_files.lies_in(file, ".cline", "rules")


def read(file: SourceFile) -> Iterator[ImportedLesson]:
    header = rule_header.read(file)
    # Cline always loads a rule that names no paths.
    if not header.globs:
        header.always = True
    return rule_files.read_as_one_lesson(file, header)


FORMAT = Format(
    name="cline",
    description="files in .clinerules",
    read=read,
    detect=detect,
    usual_names=("*.md",),
    is_rule_file=True,
    tool_folders=(".clinerules", ".cline"),
)
