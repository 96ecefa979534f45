"""Importing: from the files and folders that a user names to the lessons in them."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from msgspec.structs import replace

from sovara_cli.files.repository import repository_root, source_name
from sovara_cli.files.text import read_text, with_plain_newlines
from sovara_cli.formats import agents_md, attachment, jsonl, registry
from sovara_cli.formats.folders.checkouts import Checkout
from sovara_cli.formats.folders.discovery import Detect, Tree
from sovara_cli.formats.folders.lesson_folder import MANIFEST
from sovara_cli.formats.shared.format import WHOLE_FILE_KEY, Format, SourceFile
from sovara_wire import limits
from sovara_wire.edits import ImportedLesson, Skipped
from sovara_wire.errors import Invalid
from sovara_wire.lessons import ImportedFrom, content_hash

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


@dataclass
class FileLessons:
    lessons: list[ImportedLesson] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    checkouts: list[Checkout] = field(default_factory=list)
    """The repositories in which rule files were read or looked for."""
    empty_folders: list[str] = field(default_factory=list)
    """Those that were named, and hold nothing to import."""

    def checkout_of(self, place: Path) -> Checkout | None:
        root = repository_root(place.resolve())
        if root and all(checkout.root != root for checkout in self.checkouts):
            self.checkouts.append(Checkout(root))
        return next((checkout for checkout in self.checkouts if checkout.root == root), None)


def read_files(
    names: Sequence[str],
    *,
    path: str | None,
    source: str | None,
    notice: Callable[[str], None],
    only_rule_files: bool = False,
) -> FileLessons:
    """`path` is a folder to put them under; `source` replaces each file's own name."""
    found, tree_at = FileLessons(), cache(Tree)
    detect = registry.detect_rule_file if only_rule_files else registry.detect
    files = [file for name in names for file in _files(name, tree_at, detect, found)]
    files = [file for file in files if file.format.is_rule_file or not only_rule_files]
    # A file that has several names gives its lessons once, under its own.
    waiting = deque(sorted(files, key=lambda file: file.place.is_symlink()))
    read: dict[str, list[ImportedLesson]] = {}
    seen = set()
    while waiting:
        file = waiting.popleft()
        real = os.path.realpath(file.place)
        if (way := (real, file.place.parent, file.scope)) in seen:
            continue
        seen.add(way)
        if real in read:
            with suppress(Invalid):
                _widen_reach(read[real], _read(file, waiting, [], lambda _: None))
            continue
        read[real] = _read_or_skip(file, waiting, found, notice)
        for lesson in read[real]:
            lesson.from_rule_file = file.format.is_rule_file
            if not lesson.exported_id:
                _name_source(lesson, file, source)
            if path is not None:
                lesson.path = f"{path}/{lesson.path or ''}"
        found.lessons += read[real]
    return found


def _files(
    name: str, tree_at: Callable[[Path], Tree], detect: Detect, found: FileLessons
) -> list[_File]:
    # Path("") is the working directory, so an unset shell variable would import all of it.
    if not name:
        raise Invalid("The name of a file to import is blank.")
    if name == "-":
        return [_File(name, Path(name), jsonl.FORMAT, tree_at(Path()), named=True)]
    if not os.path.isdir(name):  # noqa: PTH112
        place = _place_of_named(Path(name))
        tree = tree_at(_split_at_tool(place.parent)[0])
        return [_File(name, place, registry.detect_named(place), tree, named=True)]
    tree, before = tree_at(Path(name)), len(found.skipped)

    def shown(file: Path) -> str:
        return str(name / file.relative_to(tree.folder))

    def skip(file: Path, reason: str) -> None:
        found.skipped.append(Skipped(shown(file), reason))

    files = [
        _File(shown(each.file), each.file, each.format, tree, export=each.export)
        for each in tree.walk(skip, detect)
    ]
    if not files and len(found.skipped) == before and not (tree.folder / MANIFEST).exists():
        found.empty_folders.append(name)
    if checkout := found.checkout_of(tree.folder):
        checkout.folders.append(tree.folder)
    return files


def _place_of_named(file: Path) -> Path:
    """With no links in its folders, but for those among a tool's rules, which give it its reach."""
    owner, below = _split_at_tool(file.absolute().parent)
    if below is None or ".." in below:
        return file.parent.resolve() / file.name
    return owner.resolve() / file.absolute().relative_to(owner)


def _read_or_skip(
    file: _File, waiting: deque[_File], found: FileLessons, notice: Callable[[str], None]
) -> list[ImportedLesson]:
    # A rule in JSON is not there word for word, so the hook couldn't find it.
    is_tracked = file.format.is_rule_file and not file.format.has_ids
    checkout = found.checkout_of(file.place) if is_tracked else None
    try:
        lessons = _read(file, waiting, found.skipped, notice)
    except Invalid as error:
        if file.named or file.format.is_native:
            raise
        location = error.details.get("location", file.name)
        found.skipped.append(Skipped(location, error.message.removeprefix(f"{location}: ")))
        if checkout:
            checkout.has_unreadable_file = True
        return []
    if checkout:
        name = file.place.resolve().relative_to(checkout.root).as_posix()
        checkout.read.add(name)
        for lesson in lessons:
            section, text_hash = lesson.source_key or "", content_hash(lesson.content)
            lesson.imported_from = ImportedFrom(checkout.identities[0], name, section, text_hash)
    return lessons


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
        opened.is_installed = _split_at_tool(file.within_root().parent)[1] is not None
    lessons = list(file.format.read(opened))
    waiting.extend(_referred_to(file, opened))
    return lessons


def _widen_reach(lessons: list[ImportedLesson], again: list[ImportedLesson]) -> None:
    """A file that a link or an `@path` also brings into another folder rules that one too."""
    by_text = {lesson.content: lesson for lesson in again}
    for lesson in lessons:
        other = by_text.get(lesson.content)
        if lesson.always or not (other and other.triggers and lesson.triggers):
            continue
        if other.always:
            lesson.always, lesson.triggers = True, other.triggers
        else:
            globs = tuple(dict.fromkeys(lesson.triggers.files + other.triggers.files))
            lesson.triggers = replace(lesson.triggers, files=globs)


def _scope_and_folder(file: _File) -> tuple[str, str]:
    if file.scope is not None:
        return file.scope, file.scope
    folder = file.within_root().parent
    if file.format.rules_own_folder:
        is_for_parent = (folder.name, file.place.name) in agents_md.IN_TOOL_FOLDER
        scope = "/".join(folder.parts[:-1] if is_for_parent else folder.parts)
        return scope, scope
    owner, below = _split_at_tool(folder)
    if below is None or not file.format.is_rule_file:
        # Such a file rules no folder until it is put in a tool's.
        return "", file.folder_in_import()
    # The first folder below a tool's, such as `rules`, says nothing of a lesson's topic.
    return "/".join(owner.parts), "/".join([*owner.parts, *below[1:]])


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
            if detected is agents_md.FORMAT:
                yield _File(name, place, detected, file.tree, scope=opened.scope)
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
        lesson.source_key = lesson.source_key or WHOLE_FILE_KEY
        # Many files may share the one source, and each has a section of that name.
        if source is not None:
            prefix = f"{file.within_root().as_posix()}#"
            lesson.source_key = prefix + lesson.source_key
            if lesson.earlier_source_key:
                lesson.earlier_source_key = prefix + lesson.earlier_source_key
    lesson.source = (lesson.source or file.source) if source is None else source
