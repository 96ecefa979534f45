"""GitHub Copilot's .instructions.md files."""

from collections.abc import Iterator
from pathlib import Path

from sovara_cli.formats.shared import front_matter, rule_files, rule_header
from sovara_cli.formats.shared.format import (
    FilePerLesson,
    Format,
    NotCarried,
    SourceFile,
)
from sovara_cli.formats.shared.not_carried import parts_not_carried
from sovara_wire.edits import ImportedLesson
from sovara_wire.lessons import Lesson

_SUFFIX = ".instructions.md"
# Its earlier name, and its present one.
_CODING_AGENT = ("coding-agent", "cloud-agent")


def detect(file: Path) -> bool:
    return file.name.lower().endswith(_SUFFIX)


def read(file: SourceFile) -> Iterator[ImportedLesson]:
    header = rule_header.read(file, ("exclude_agent",))
    if any(name in header.settings.get("exclude_agent", "") for name in _CODING_AGENT):
        file.skip(1, "its excludeAgent keeps it from coding agents")
        return iter(())
    # Copilot has no other way to say "always".
    if header.names_every_file:
        header.always = True
    is_manual = not (header.always or header.globs or header.description)
    return rule_files.read_unless_manual(file, header, is_manual=is_manual)


def render(lesson: Lesson, folder: str, not_carried: NotCarried) -> str:
    globs = ("**",) if lesson.always else rule_files.listable_globs(lesson)
    fields = {"name": lesson.title, "description": lesson.when_to_use}
    if globs:
        fields["applyTo"] = ",".join(globs)
    carried = {"title": lesson.title, "when_to_use": lesson.when_to_use, "file_triggers": globs}
    not_carried.update(parts_not_carried(lesson, path=folder, always=True, **carried))
    return f"{front_matter.dump(fields)}\n{rule_files.plain_content(lesson)}"


FORMAT = Format(
    name="copilot",
    description="Copilot's .instructions.md files",
    read=read,
    export=FilePerLesson(_SUFFIX, render),
    detect=detect,
    usual_names=("*.md",),
    is_rule_file=True,
    tool_folders=(".github",),
)
