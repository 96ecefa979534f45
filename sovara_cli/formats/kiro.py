"""Kiro's .kiro/steering: a lesson for each file."""

from collections.abc import Iterator
from pathlib import Path

from sovara_cli.formats.shared import rule_files, rule_header
from sovara_cli.formats.shared.format import Format, SourceFile
from sovara_wire.edits import ImportedLesson


def detect(file: Path) -> bool:
    return file.suffix.lower() == ".md" and rule_files.lies_in(file, ".kiro", "steering")


def read(file: SourceFile) -> Iterator[ImportedLesson]:
    header = rule_header.read(file, ("inclusion",))
    inclusion = header.settings.get("inclusion", "always").lower()
    if inclusion in ("always", "auto"):
        header.always, header.globs = inclusion == "always", []
    return rule_files.read_unless_manual(file, header, is_manual=inclusion == "manual")


FORMAT = Format(
    name="kiro",
    description="files in .kiro/steering",
    read=read,
    detect=detect,
    usual_names=("*.md",),
    is_rule_file=True,
    tool_folders=(".kiro",),
)
