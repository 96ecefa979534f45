"""Claude Code's .claude/rules: a lesson for each file."""

from collections.abc import Iterator
from pathlib import Path

from sovara_cli.formats.shared import rule_files, rule_header
from sovara_cli.formats.shared.format import (
    Format,
    SourceFile,
)
from sovara_wire.edits import ImportedLesson


def detect(file: Path) -> bool:
    return file.name.lower().endswith(".md") and rule_files.lies_in(file, ".claude", "rules")


def read(file: SourceFile) -> Iterator[ImportedLesson]:
    header = rule_header.read(file)
    # Claude Code always loads a rule that names no paths.
    if not header.globs or header.globs == ["**"]:
        header.always = True
    return rule_files.read_as_one_lesson(file, header)


FORMAT = Format(
    name="claude-rules",
    description="files in .claude/rules",
    read=read,
    detect=detect,
    usual_names=("*.md",),
    is_rule_file=True,
    tool_folders=(".claude",),
)
