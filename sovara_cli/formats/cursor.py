"""Cursor's .mdc rules. Their front matter only looks like YAML: globs must not be quoted."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from sovara_cli.formats.shared import rule_files, rule_header
from sovara_cli.formats.shared.format import (
    FilePerLesson,
    Format,
    NotCarried,
    SourceFile,
)
from sovara_cli.formats.shared.not_carried import parts_not_carried
from sovara_wire.edits import ImportedLesson
from sovara_wire.lessons import Lesson
from sovara_wire.short_text import one_line

_MISREAD_WHEN_BARE = re.compile(r"""^["'\[{|>&*!#%@`~]| #""")


def detect(file: Path) -> bool:
    return file.name.lower().endswith(".mdc")


def read(file: SourceFile) -> Iterator[ImportedLesson]:
    header = rule_header.read(file)
    is_manual = not (header.always or header.globs or header.description)
    return rule_files.read_unless_manual(file, header, is_manual=is_manual)


def render(lesson: Lesson, folder: str, not_carried: NotCarried) -> str:
    title, when_to_use = map(one_line, (lesson.title, lesson.when_to_use))
    text, globs = rule_files.plain_content(lesson), rule_files.listable_globs(lesson)
    carried = {"title": title, "when_to_use": when_to_use, "path": folder, "file_triggers": globs}
    not_carried.update(parts_not_carried(lesson, always=True, **carried))
    fields = {
        "description": _scalar(when_to_use),
        # With a space after the comma, Cursor matches nothing.
        "globs": ",".join(globs),
        "alwaysApply": json.dumps(lesson.always),
    }
    # As a heading, it would come back from an import as part of the content.
    if rule_files.leading_heading(text) != title:
        fields["title"] = _scalar(title)
    front = "".join(f"{name}: {value}".rstrip() + "\n" for name, value in fields.items())
    return f"---\n{front}---\n\n{text}"


def _scalar(text: str) -> str:
    return json.dumps(text, ensure_ascii=False) if _MISREAD_WHEN_BARE.search(text) else text


FORMAT = Format(
    name="cursor",
    description="Cursor's .mdc rules",
    read=read,
    export=FilePerLesson(".mdc", render),
    detect=detect,
    usual_names=("*.mdc",),
    is_rule_file=True,
    tool_folders=(".cursor",),
)
