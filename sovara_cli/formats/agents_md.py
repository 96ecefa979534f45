"""AGENTS.md, CLAUDE.md and their like: a lesson for each section."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from sovara_cli.formats.shared import rule_files, rule_header
from sovara_cli.formats.shared.format import (
    Format,
    NotCarried,
    OneFile,
    SourceFile,
)
from sovara_cli.formats.shared.not_carried import parts_not_carried
from sovara_cli.formats.shared.section_lessons import read_by_section
from sovara_cli.formats.shared.sections import Outline
from sovara_wire.edits import ImportedLesson
from sovara_wire.lessons import Lesson

_NAMES = (
    "CLAUDE.md",
    "AGENTS.md",
    "AGENTS.override.md",
    "GEMINI.md",
    "copilot-instructions.md",
    ".cursorrules",
    ".windsurfrules",
    ".clinerules",
)
IN_TOOL_FOLDER = {
    (".claude", "CLAUDE.md"),
    (".github", "copilot-instructions.md"),
    (".gemini", "GEMINI.md"),
}
"""These are for the folder above their own."""
# A personal file is imported only when it is named.
_PERSONAL_NAME = "CLAUDE.local.md"


def detect(file: Path) -> bool:
    return file.name in _NAMES


def detect_if_named(file: Path) -> bool:
    return file.name.lower() in {name.lower() for name in (*_NAMES, _PERSONAL_NAME)}


def read(file: SourceFile) -> Iterator[ImportedLesson]:
    header = rule_header.read(file)
    header.always = header.always or not header.globs
    outline = Outline(file, header.body, header.body_line)
    file.references += outline.references()
    return read_by_section(file, header, outline, rule_files.general_title(file))


def render(lessons: Sequence[Lesson], not_carried: NotCarried) -> str:
    """An assistant always reads every section."""
    sections = []
    for lesson in lessons:
        title, text = rule_files.as_section(lesson)
        not_carried.update(parts_not_carried(lesson, title=title, always=True))
        sections.append(text)
    return "\n".join(sections)


FORMAT = Format(
    name="agents-md",
    description=f"{', '.join(_NAMES)} (a lesson a section)",
    read=read,
    export=OneFile("AGENTS.md", render),
    detect=detect,
    detect_if_named=detect_if_named,
    usual_names=_NAMES,
    is_rule_file=True,
    tool_folders=(".gemini",),
    rules_own_folder=True,
)
