"""Importing: from the files and folders that a user names to the lessons in them."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from sovara_cli.files.repository import source_name
from sovara_cli.files.text import read_text, with_plain_newlines
from sovara_cli.formats import agents_md, attachment, jsonl, registry
from sovara_cli.formats.folders.discovery import Tree
from sovara_cli.formats.folders.lesson_folder import MANIFEST
from sovara_cli.formats.shared.format import Format, SourceFile
from sovara_wire import limits
from sovara_wire.edits import ImportedLesson, Skipped
from sovara_wire.errors import Invalid, NotFound

# Unlike @someone and @scope/package.
_LIKE_A_PATH = re.compile(r"^[.~/]|\.[A-Za-z]\w*$")


@dataclass
class _File:
    name: str
    place: Path
    format: Format
    tree: Tree
    named: bool = False
    export: Path | None = None
    scope: str | None = None
    """That of the file whose `@path` led here."""

    def within_root(self) -> Path:
        root = self.export or self.tree.repository or self.tree.folder
        return self.place.relative_to(root)

    @cached_property
    def source(self) -> str:
        return "stdin" if self.name == "-" else source_name(self.place)

    def folder_in_import(self) -> str:
        return "/".join(self.place.parent.relative_to(self.export or self.tree.folder).parts)


def read_lessons(
    names: Sequence[str], *, path: str | None, source: str | None, notice: Callable[[str], None]
) -> tuple[list[ImportedLesson], list[Skipped]]:
    """`path` is a folder to put them under; `source` replaces each file's own name."""
    skipped: list[Skipped] = []
    lessons: list[ImportedLesson] = []
    tree_at = cache(Tree)
    files = [file for name in names for file in _files(name, tree_at, skipped)]
    # A file that has several names is read once, under its own.
    waiting = deque(sorted(files, key=lambda file: file.place.is_symlink()))
    seen = set()
    while waiting:
        file = waiting.popleft()
        if (real := os.path.realpath(file.place)) in seen:
            continue
        seen.add(real)
        try:
            found = _read(file, waiting, skipped, notice)
        except Invalid as error:
            if file.named or file.format.is_native:
                raise
            location = error.details.get("location", file.name)
            skipped.append(Skipped(location, error.message.removeprefix(f"{location}: ")))
            continue
        for lesson in found:
            lesson.from_rule_file = file.format.is_rule_file
            if not lesson.exported_id:
                _name_source(lesson, file, source)
            if path is not None:
                lesson.path = f"{path}/{lesson.path or ''}"
        lessons += found
    return lessons, skipped


def _files(name: str, tree_at: Callable[[Path], Tree], skipped: list[Skipped]) -> list[_File]:
    # Path("") is the working directory, so an unset shell variable would import all of it.
    if not name:
        raise Invalid("The name of a file to import is blank.")
    if name == "-":
        return [_File(name, Path(name), jsonl.FORMAT, tree_at(Path()), named=True)]
    if not os.path.isdir(name):  # noqa: PTH112
        place = Path(os.path.realpath(Path(name).parent), Path(name).name)
        tree = tree_at(_split_at_tool(place.parent)[0])
        return [_File(name, place, registry.detect_named(place), tree, named=True)]
    tree, before = tree_at(Path(name)), len(skipped)

    def shown(file: Path) -> str:
        return str(name / file.relative_to(tree.folder))

    walked = tree.walk(lambda file, reason: skipped.append(Skipped(shown(file), reason)))
    files = [
        _File(shown(found.file), found.file, found.format, tree, export=found.export)
        for found in walked
    ]
    if not files and len(skipped) == before and not (tree.folder / MANIFEST).exists():
        raise NotFound(
            f"{name} holds no rule file and no lessons.",
            hint="A Markdown, CSV or JSON Lines file is found by its when_to_use. "
            "Name any other to import it.",
        )
    return files


def _read(
    file: _File, waiting: deque[_File], skipped: list[Skipped], notice: Callable[[str], None]
) -> list[ImportedLesson]:
    """Adds the files that its `@path`s name to those `waiting`."""
    assert file.format.read, "A format that detects files must read them."
    text = read_text(file.name, limits.IMPORT_BYTES)
    opened = SourceFile(
        name=file.name, text=with_plain_newlines(text), notice=notice, skipped=skipped
    )
    if file.format.is_native:
        opened.folder = None if file.named else file.folder_in_import()
    elif "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        error = Invalid("It holds a NUL character.", hint="Remove it, or save the file as UTF-8.")
        raise error.at(opened.at(line))
    elif not text.strip():
        skipped.append(Skipped(file.name, "the file is empty"))
        return []
    else:
        opened.scope, opened.folder = _scope_and_folder(file)
    lessons = list(file.format.read(opened))
    waiting.extend(_referred_to(file, opened))
    return lessons


def _scope_and_folder(file: _File) -> tuple[str, str]:
    if file.scope is not None:
        return file.scope, file.scope
    owner, below = _split_at_tool(file.within_root().parent)
    if below is None and not file.format.rules_own_folder:
        # Such a file rules no folder until it is put in a tool's.
        return "", file.folder_in_import()
    # The first folder below a tool's, such as `rules`, says nothing of a lesson's topic.
    topic = below[1:] if below else ()
    return "/".join(owner.parts), "/".join([*owner.parts, *topic])


def _referred_to(file: _File, opened: SourceFile) -> Iterator[_File]:
    for line, written in opened.references:
        # Nothing under ~ is in the tree, though it would be if ~ were a folder's name.
        target = Path("/", written) if written.startswith("~") else file.place.parent / written
        if reason := file.tree.why_not_followed(target):
            if _LIKE_A_PATH.search(written):
                opened.skip(line, f"@{written} {reason}")
            continue
        place = target.resolve()
        name = str(place) if Path(file.name).is_absolute() else os.path.relpath(place)
        if detected := registry.detect_rule_file(place):
            yield _File(name, place, detected, file.tree)
        elif place.suffix.lower() in (".md", ".markdown", ""):
            yield _File(name, place, agents_md.FORMAT, file.tree, scope=opened.scope)
        else:
            yield _File(name, place, attachment.FORMAT, file.tree, scope=opened.scope)


def _split_at_tool(folder: Path) -> tuple[Path, tuple[str, ...] | None]:
    """api/.cursor/rules/db is for api, and has rules/db below the tool's folder."""
    for index in reversed(range(len(folder.parts))):
        below = folder.parts[index + 1 :]
        if folder.parts[index] in registry.TOOL_FOLDERS and below[:1] != ("worktrees",):
            return Path(*folder.parts[:index]), below
    return folder, None


def _name_source(lesson: ImportedLesson, file: _File, source: str | None) -> None:
    has_own_key = file.format.has_ids or (
        file.format.is_native and bool(lesson.lesson_id or lesson.source_key)
    )
    if not has_own_key:
        lesson.source_key = lesson.source_key or "lesson"
        # Many files may share the one source, and each has a section of that name.
        if source is not None:
            lesson.source_key = f"{file.within_root().as_posix()}#{lesson.source_key}"
    lesson.source = (lesson.source or file.source) if source is None else source
