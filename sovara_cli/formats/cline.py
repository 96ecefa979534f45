"""Cline's .clinerules and .cline/rules folders: a lesson for each file."""

from pathlib import Path

from sovara_cli.formats import claude_rules
from sovara_cli.formats.shared import rule_files
from sovara_cli.formats.shared.format import Format

_NOT_RULES = ("workflows", "hooks", "skills")


def detect(file: Path) -> bool:
    if file.suffix.lower() not in (".md", ".txt"):
        return False
    if any(rule_files.lies_in(file, ".clinerules", name) for name in _NOT_RULES):
        return False
    return ".clinerules" in file.parent.parts or rule_files.lies_in(file, ".cline", "rules")


FORMAT = Format(
    name="cline",
    description="files in .clinerules",
    # Like Claude Code, Cline always loads a rule that names no paths.
    read=claude_rules.read,
    detect=detect,
    usual_names=("*.md",),
    is_rule_file=True,
    tool_folders=(".clinerules", ".cline"),
)
