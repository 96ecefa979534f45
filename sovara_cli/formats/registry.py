"""Every lesson file format, and which of them a file is in."""

from pathlib import Path

from sovara_cli.formats import (
    agents_md,
    agentsmesh,
    claude_rules,
    cline,
    copilot,
    csv,
    cursor,
    document,
    jsonl,
    kiro,
    markdown,
    skill,
    windsurf,
)
from sovara_cli.formats.shared.format import Format

# Formats that are known by their content come before those known by a file's name.
FORMATS = (
    markdown.FORMAT,
    jsonl.FORMAT,
    csv.FORMAT,
    document.FORMAT,
    cursor.FORMAT,
    copilot.FORMAT,
    claude_rules.FORMAT,
    windsurf.FORMAT,
    cline.FORMAT,
    kiro.FORMAT,
    agents_md.FORMAT,
    agentsmesh.FORMAT,
    skill.FORMAT,
)
EXPORTS = {each.name: each.export for each in FORMATS if each.export}
TOOL_FOLDERS = {name for each in FORMATS for name in each.tool_folders}
_USUAL_NAMES = {name for each in FORMATS for name in each.usual_names}


def detect(file: Path) -> Format | None:
    """The format of a file that nobody named, which must show that it holds lessons."""
    for each in FORMATS:
        if each.detect and each.detect(file):
            return each
    return None


def detect_rule_file(file: Path) -> Format | None:
    for each in FORMATS:
        if each.is_rule_file and each.detect and each.detect(file):
            return each
    return None


def detect_named(file: Path) -> Format:
    """A file that the user named is always read as something, and last of all as JSON Lines."""
    if detected := detect(file):
        return detected
    # From the end, so that CLAUDE.local.md isn't taken for any other .md file.
    for each in reversed(FORMATS):
        if each.detect_if_named and each.detect_if_named(file):
            return each
    return jsonl.FORMAT


def has_usual_name(file: Path) -> bool:
    return file.name in _USUAL_NAMES or f"*{file.suffix.lower()}" in _USUAL_NAMES
