"""AGENTS.md, CLAUDE.md and their like: a lesson for each section."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from sovara_cli.formats.shared import rule_files, rule_header
from sovara_cli.formats.shared.format import (
    Format,
    NotCarried,
    OneFile,
    SourceFile,
)
from sovara_cli.formats.shared.length_limits import distinct_keys, split_to_fit
from sovara_cli.formats.shared.not_carried import parts_not_carried
from sovara_cli.formats.shared.sections import Outline, Section
from sovara_wire.edits import ImportedLesson
from sovara_wire.lessons import Lesson

_NAMES = (
    "CLAUDE.md",
    "AGENTS.md",
    "AGENTS.override.md",
    "GEMINI.md",
    "copilot-instructions.md",
    ".cursorrules",
)
# A personal file is imported only when it is named.
_PERSONAL_NAME = "CLAUDE.local.md"
_FILE_NAME = re.compile(r"[\w.-]+\.md", re.IGNORECASE)
_ONLY_REFERENCES = re.compile(r"(?:\s*+(?:[-*] +)?@[^\s`]*\.\w+)+")
_ONLY_COMMENTS = re.compile(r"(?:\s*+<!--(?:(?!-->).)*+-->)+", re.DOTALL)
_ONLY_RULES = re.compile(r"[\s*_-]*")

Trail = list[Section]
"""A section, after those that it lies within."""


def detect(file: Path) -> bool:
    return file.name in _NAMES


def detect_if_named(file: Path) -> bool:
    return file.name.lower() in {name.lower() for name in (*_NAMES, _PERSONAL_NAME)}


def read(file: SourceFile) -> Iterator[ImportedLesson]:
    header = rule_header.read(file)
    if file.scope and not header.globs:
        header.globs = ["**"]
    sections = Outline(file, header.body, header.body_line).sections()
    file.references += (found for section in sections for found in section.references)
    trails = list(_worth_a_lesson(file, sections))
    for trail, key in zip(trails, _keys(trails), strict=True):
        section = trail[-1]
        title = section.heading or header.title or Path(file.name).name
        topics = [above.heading for above in trail if not _FILE_NAME.fullmatch(above.heading)]
        topic = " > ".join(filter(None, [header.description, *topics])) or "Any work"
        yield from split_to_fit(
            ImportedLesson(
                title=title,
                content=section.body or section.heading,
                when_to_use=f"{topic}, in {file.scope}/" if file.scope else topic,
                path=file.folder or None,
                triggers=header.triggers(file.scope),
                always=header.always and not file.scope,
                source_key=key,
                location=file.at(section.line),
            )
        )


def render(lessons: Sequence[Lesson], not_carried: NotCarried) -> str:
    """An assistant always reads every section."""
    sections = []
    for lesson in lessons:
        title, text = rule_files.as_section(lesson)
        not_carried.update(parts_not_carried(lesson, title=title, always=True))
        sections.append(text)
    return "\n".join(sections)


def _worth_a_lesson(file: SourceFile, sections: list[Section]) -> Iterator[Trail]:
    trail: Trail = []
    for section, following in zip(sections, [*sections[1:], Section(0)], strict=True):
        parents = [above for above in trail if 0 < above.level < section.level]
        trail = [*parents, section]
        if _ONLY_COMMENTS.fullmatch(section.body):
            file.skip(section.line, "the section holds only a comment")
        elif _ONLY_RULES.fullmatch(section.body):
            # A heading over others goes in their when_to_use. One with nothing below is the rule.
            is_last = following.level <= section.level
            if is_last and section.heading and not _FILE_NAME.fullmatch(section.heading):
                section.body = ""
                yield trail
        elif not (section.references and _ONLY_REFERENCES.fullmatch(section.body)):
            yield trail


def _keys(trails: list[Trail]) -> Iterator[str]:
    """Headings, without the document's title if they can be, so that it can be reworded."""

    def joined(trail: Trail) -> str:
        return " > ".join(section.heading for section in trail) or "(top)"

    def without_title(trail: Trail) -> Trail:
        return trail[1:] if trail[0].level == 1 and len(trail) > 1 else trail

    short = [joined(without_title(trail)) for trail in trails]
    uses = Counter(short)
    return distinct_keys(
        key if uses[key] == 1 else joined(trail) for key, trail in zip(short, trails, strict=True)
    )


FORMAT = Format(
    name="agents-md",
    description=f"{', '.join(_NAMES)} (a lesson a section)",
    read=read,
    export=OneFile("AGENTS.md", render),
    detect=detect,
    detect_if_named=detect_if_named,
    usual_names=_NAMES,
    is_rule_file=True,
    tool_folder=".gemini",
    rules_own_folder=True,
)
