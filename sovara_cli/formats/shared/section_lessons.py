"""A lesson for each section of a Markdown file."""

import re
from collections import Counter
from collections.abc import Iterator

from sovara_cli.formats.shared.format import SourceFile
from sovara_cli.formats.shared.length_limits import distinct_keys, split_to_fit
from sovara_cli.formats.shared.rule_header import RuleHeader
from sovara_cli.formats.shared.sections import Outline, Section
from sovara_wire.edits import ImportedLesson
from sovara_wire.rule_headings import ABOVE_HEADINGS, FILE_NAME, HEADING_SEPARATOR

_ONLY_REFERENCES = re.compile(r"(?:\s*+(?:[-*] +)?@[^\s`]*\.\w+)+")
_ONLY_LINES = re.compile(r"[\s*_=#~─━═-]*")

Trail = list[Section]
"""A section, after those that it lies within."""


def read_by_section(
    file: SourceFile, header: RuleHeader, outline: Outline, untitled: str
) -> Iterator[ImportedLesson]:
    """A title holds every heading above its section, since one of them may say "Never"."""
    trails = list(_worth_a_lesson(outline.sections()))
    for trail, key in zip(trails, _keys(trails), strict=True):
        section = trail[-1]
        headings = [each.heading for each in trail if _says_something(each.heading)]
        topic = HEADING_SEPARATOR.join(filter(None, [header.description, *headings])) or "Any work"
        yield from split_to_fit(
            ImportedLesson(
                title=HEADING_SEPARATOR.join(headings) or header.title or untitled,
                content=section.body or section.heading,
                when_to_use=f"{topic}, in {file.scope}/" if file.scope else topic,
                path=file.folder or None,
                triggers=header.triggers(file.scope),
                always=header.always and not file.scope,
                has_description=bool(header.description),
                source_key=key,
                location=file.at(section.line),
            )
        )


def _says_something(heading: str) -> bool:
    return not (_ONLY_LINES.fullmatch(heading) or FILE_NAME.fullmatch(heading))


def _worth_a_lesson(sections: list[Section]) -> Iterator[Trail]:
    trail: Trail = []
    for section, following in zip(sections, [*sections[1:], Section(0)], strict=True):
        parents = [above for above in trail if 0 < above.level < section.level]
        trail = [*parents, section]
        if _ONLY_LINES.fullmatch(section.body):
            # A heading over others goes in their titles. One with nothing below is the rule.
            is_last = following.level <= section.level
            if is_last and _says_something(section.heading) and not section.had_comment:
                section.body = ""
                yield trail
        elif not _ONLY_REFERENCES.fullmatch(section.body):
            yield trail


def _keys(trails: list[Trail]) -> Iterator[str]:
    """Headings, without the document's title if they can be, so that it can be reworded."""

    def joined(trail: Trail) -> str:
        return HEADING_SEPARATOR.join(section.heading for section in trail) or ABOVE_HEADINGS

    def without_title(trail: Trail) -> Trail:
        return trail[1:] if trail[0].level == 1 and len(trail) > 1 else trail

    short = [joined(without_title(trail)) for trail in trails]
    uses = Counter(short)
    return distinct_keys(
        key if uses[key] == 1 else joined(trail) for key, trail in zip(short, trails, strict=True)
    )
