"""What the assistants' rule formats have in common, in reading and in writing."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import PurePath

from sovara_cli.files.text import with_plain_newlines
from sovara_cli.formats.shared.format import SourceFile
from sovara_cli.formats.shared.length_limits import split_to_fit
from sovara_cli.formats.shared.rule_header import RuleHeader, split_globs
from sovara_cli.formats.shared.sections import Outline, block_parser
from sovara_wire.edits import ImportedLesson
from sovara_wire.lessons import Lesson
from sovara_wire.short_text import one_line

_MOST_HEADINGS = 8
_EMPTY_NAMES = ("", "rule", "rules", "index")
_HEADING = re.compile(r" {0,3}#{1,6}[ \t]+(.+)|(\S.*)\n {0,3}=+[ \t]*\n")


def read_as_one_lesson(file: SourceFile, header: RuleHeader) -> Iterator[ImportedLesson]:
    outline = Outline(file, header.body, header.body_line)
    if not (content := outline.text or header.description):
        file.skip(1, "it holds no text")
        return
    top, *sections = outline.sections()
    opening = sections[0].heading if sections and not top.body else ""
    stem = PurePath(file.name).stem.removesuffix(".instructions")
    name = general_title(file) if stem.strip().lower() in _EMPTY_NAMES else stem.strip()
    title = header.title or opening or name
    headings = dict.fromkeys([title, *(each.heading for each in sections if each.heading)])
    yield from split_to_fit(
        ImportedLesson(
            title=title,
            content=content,
            when_to_use=header.description or "; ".join([*headings][:_MOST_HEADINGS]),
            path=file.folder or None,
            triggers=header.triggers(file.scope),
            always=header.always and not file.scope,
            has_description=bool(header.description),
            source_key="rule",
            location=file.at(header.globs_line),
        )
    )


def read_unless_manual(
    file: SourceFile, header: RuleHeader, *, is_manual: bool
) -> Iterator[ImportedLesson]:
    """Any lesson can be retrieved, so a rule that waits to be asked for can't become one."""
    if is_manual and file.is_installed:
        file.skip(1, "it is a manual rule, which its assistant uses only when someone names it")
        return iter(())
    return read_as_one_lesson(file, header)


def general_title(file: SourceFile) -> str:
    return f"Rules for {file.scope}/" if file.scope else "General rules"


def lies_in(file: PurePath, tool_folder: str, subfolder: str) -> bool:
    return (tool_folder, subfolder) in pairwise(file.parent.parts)


def plain_content(lesson: Lesson) -> str:
    return with_plain_newlines(lesson.content).lstrip("\n").rstrip() + "\n"


def leading_heading(text: str) -> str | None:
    heading = _HEADING.match(text)
    return one_line(heading[1] or heading[2]) if heading else None


def listable_globs(lesson: Lesson) -> tuple[str, ...]:
    """Those that a line of globs between commas can hold."""
    files = lesson.triggers.files
    return tuple(glob for glob in files if glob.isprintable() and split_globs(glob) == [glob])


def as_section(lesson: Lesson) -> tuple[str, str]:
    """Its heading, and its whole text."""
    text = plain_content(lesson)
    if (title := leading_heading(text)) is None:
        title = one_line(lesson.title)
        text = f"# {title}\n\n{text}"
    return title, text + _missing_fence(text)


def _missing_fence(text: str) -> str:
    """A code block that is left open would swallow every lesson after it."""
    if "```" not in text and "~~~" not in text:
        return ""
    last = block_parser().parse(f"{text}\n# Next\n")[-1]
    return f"{last.markup}\n" if last.type == "fence" else ""
