"""Windsurf's .windsurf/rules: a lesson for each file."""

from collections.abc import Iterator
from pathlib import Path

from sovara_cli.formats.shared import rule_files, rule_header
from sovara_cli.formats.shared.format import Format, SourceFile
from sovara_wire.edits import ImportedLesson


def detect(file: Path) -> bool:
    return file.suffix.lower() == ".md" and rule_files.lies_in(file, ".windsurf", "rules")


def read(file: SourceFile) -> Iterator[ImportedLesson]:
    header = rule_header.read(file, ("trigger",))
    trigger = header.settings.get("trigger", "").lower()
    if trigger in ("always_on", "model_decision"):
        header.always, header.globs = trigger == "always_on", []
    return rule_files.read_unless_manual(file, header, is_manual=trigger == "manual")


FORMAT = Format(
    name="windsurf",
    description="files in .windsurf/rules",
    read=read,
    detect=detect,
    usual_names=("*.md",),
    is_rule_file=True,
    tool_folders=(".windsurf",),
)
