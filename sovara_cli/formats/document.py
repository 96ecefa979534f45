"""A plain Markdown document that the user named, such as a policy: a lesson for each section."""

import re
from collections.abc import Iterator
from pathlib import Path

from sovara_cli.files.text import read_start, with_plain_newlines
from sovara_cli.formats import markdown
from sovara_cli.formats.shared import rule_header
from sovara_cli.formats.shared.format import WHOLE_FILE_KEY, Format, SourceFile
from sovara_cli.formats.shared.section_lessons import read_by_section
from sovara_cli.formats.shared.sections import Outline, block_parser
from sovara_wire.edits import FILE_FIELDS, ImportedLesson

_LESSON_KEYS = "|".join(sorted({"id", *FILE_FIELDS} - {"title"}))
_LESSON_FRONT_MATTER = re.compile(rf"(?:.*\n){{0,5}}---\s*\n(?:(?!---).*\n)*?(?:{_LESSON_KEYS}):")


def detect_if_named(file: Path) -> bool:
    """One that has no sections, or has a lesson's fields, is a lesson in sovara's Markdown."""
    if not markdown.has_suffix(file):
        return False
    text = with_plain_newlines(read_start(file))
    if _LESSON_FRONT_MATTER.match(text):
        return False
    tokens = block_parser().parse(re.sub(r"(?s)\A\s*---\n.*?\n---\n", "", text))
    headings = [token for token in tokens if token.type == "heading_open" and token.level == 0]
    return any(heading is not tokens[0] for heading in headings)


def read(file: SourceFile) -> Iterator[ImportedLesson]:
    header = rule_header.read(file)
    outline = Outline(file, header.body, header.body_line)
    for index, lesson in enumerate(read_by_section(file, header, outline, Path(file.name).stem)):
        # The first section continues the lesson that the whole file was before it had sections.
        if index == 0:
            lesson.earlier_source_key = WHOLE_FILE_KEY
        # A document says nothing of these, so importing it again keeps what they were set to.
        if not (header.globs or header.always):
            lesson.triggers = lesson.always = None
        yield lesson


FORMAT = Format(
    name="document",
    description="any other Markdown file that you name (a lesson a section)",
    read=read,
    detect_if_named=detect_if_named,
)
