"""Taking narrowed rules out of a repository's rule files, and putting them back."""

import os
import shutil
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from msgspec import Struct, field

from sovara_cli.assistants.hook.checkout import is_unchanged
from sovara_cli.assistants.rule_import import read_rule_files
from sovara_cli.assistants.tightening.cut_text import CutText, cut_out, put_back
from sovara_cli.assistants.tightening.cutting import RuleFile
from sovara_cli.client.api import Client
from sovara_cli.files.git import ask_git
from sovara_cli.files.identity import identities
from sovara_cli.files.repository import repository_root
from sovara_cli.files.text import with_plain_newlines
from sovara_cli.formats import registry
from sovara_wire import codec
from sovara_wire.atomic_write import replacing
from sovara_wire.edits import ImportedLesson
from sovara_wire.errors import Invalid, NotFound, Usage
from sovara_wire.imported_fields import to_check
from sovara_wire.lessons import ListedLesson, content_hash
from sovara_wire.outline import Span
from sovara_wire.rule_text import MOVED_FILE, RuleText, references
from sovara_wire.short_text import one_line
from sovara_wire.tightening import Rule

UNDO_FILE = ".sovara-moved.undo"


class MovedRule(Struct):
    lesson_id: str
    title: str
    file: str


class LeftRule(MovedRule):
    reason: str


class ChangedFile(Struct):
    file: str
    characters_before: int
    characters_after: int


class Moved(Struct, kw_only=True):
    """With `undo`, `moved` are the rules that went back, and `left` those that could not."""

    moved: list[MovedRule] = field(default_factory=list)
    left: list[LeftRule] = field(default_factory=list)
    files: list[ChangedFile] = field(default_factory=list)
    dry_run: bool
    undo: bool


def move_out(client: Client, project: str, *, dry_run: bool = False) -> Moved:
    """Only production is read, so a rule leaves its file only once sovara delivers it."""
    checkout = _Checkout()
    listed, records = checkout.listed(), checkout.records()
    known_as = identities(checkout.root)
    by_file: defaultdict[str, list[ListedLesson]] = defaultdict(list)
    for lesson in client.ls(project, recursive=True, with_content=True).lessons:
        if (origin := lesson.imported_from) and origin.repository in known_as:
            by_file[origin.file].append(lesson)
    if not by_file:
        raise NotFound(
            f"Production of {project} has no lesson from this repository's rule files.",
            hint="Run `sovara onboard`, and apply its proposal.",
        )
    result = Moved(dry_run=dry_run, undo=False)
    texts = {}
    for name, lessons in sorted(by_file.items()):
        try:
            text = checkout.read_rule_file(name)
            plan = _FilePlan(checkout, name, text, lessons, listed)
        except (Invalid, NotFound) as error:
            waiting = (each for each in lessons if not each.always and each.lesson_id not in listed)
            result.left += (_left(lesson, name, error.message) for lesson in waiting)
            continue
        result.left += plan.left
        if plan.moved:
            keys = [lesson.lesson_id for lesson in plan.moved]
            texts[name], record = cut_out(name, text, plan.cuts, keys)
            records.append(record)
            listed |= {each.lesson_id: one_line(each.title) for each in plan.moved}
            result.moved += (MovedRule(each.lesson_id, each.title, name) for each in plan.moved)
            result.files.append(ChangedFile(name, len(text), len(texts[name])))
    if texts and not dry_run:
        # The record goes first, so that a failure partway loses nothing.
        checkout.save(listed, records)
        checkout.write_all(texts)
    return result


def move_back(*, dry_run: bool = False) -> Moved:
    """Undo every move that this checkout records, newest first. It needs no server."""
    checkout = _Checkout()
    listed, records = checkout.listed(), checkout.records()
    if not records:
        raise NotFound(f"There is nothing to put back: {checkout.root} has no {UNDO_FILE}.")
    result = Moved(dry_run=dry_run, undo=True)
    originals: dict[str, str] = {}
    texts: dict[str, str] = {}
    not_undone: list[CutText] = []
    for record in reversed(records):
        name = record.file
        try:
            if name not in texts:
                texts[name] = originals[name] = checkout.read_rule_file(name)
        except (Invalid, NotFound) as error:
            not_undone.insert(0, record)
            result.left += (
                LeftRule(key, listed.get(key, ""), name, error.message) for key in record.lesson_ids
            )
            continue
        texts[name] = put_back(texts[name], record)
        result.moved += (MovedRule(key, listed.pop(key, ""), name) for key in record.lesson_ids)
    result.files = [ChangedFile(n, len(originals[n]), len(texts[n])) for n in sorted(texts)]
    if not dry_run:
        checkout.write_all(texts)
        checkout.save(listed, not_undone)
    return result


def require_not_moved(rules: list[Rule]) -> None:
    """A moved rule's pieces would be in neither its file nor the list, so none would arrive."""
    named = tuple({rule.lesson_id.strip().lower() for rule in rules} - {""})
    if moved := [key for key in moved_titles(Path.cwd()) if key.startswith(named)]:
        raise Invalid(
            f"These were moved out of their files, so they can't be split: {', '.join(moved)}.",
            hint="Update their triggers instead, or first run `sovara lessons move-out --undo`.",
        )


def moved_titles(folder: Path) -> dict[str, str]:
    """The titles of the rules that were moved out of the folder's repository, by their IDs."""
    return _Checkout(folder).listed() if repository_root(folder.resolve()) else {}


class _Checkout:
    def __init__(self, folder: Path = Path()) -> None:
        root = repository_root(folder.resolve())
        if root is None:
            raise Usage(
                "This folder is not in a repository.",
                hint="Run the command in the repository that holds the rule files.",
            )
        self.root = root

    def place(self, name: str) -> Path:
        """Where a link leads, so that it stays a link. Names come from a server or a clone."""
        if "\0" in name:
            raise Invalid("A file's name holds a NUL character.")
        place = Path(os.path.realpath(self.root / name))
        if not place.is_relative_to(self.root) or ".git" in map(
            str.lower, place.relative_to(self.root).parts
        ):
            raise Invalid(f"{name} leads outside the repository's files.")
        return place

    def read_rule_file(self, name: str) -> str:
        """A change to any other file that git ignores would not show in `git diff`."""
        place = self.place(name)
        is_ignored = ask_git(self.root, "check-ignore", "--", str(place))
        if is_ignored and not registry.detect_named(place).is_rule_file:
            raise Invalid(f"{name} is ignored by git, and is not a rule file.")
        return self.read(name)

    def read(self, name: str) -> str:
        """With its BOM and its line endings."""
        if not os.path.isfile(place := self.place(name)):  # noqa: PTH113
            raise NotFound(f"There is no file {name}.")
        try:
            return place.read_bytes().decode()
        except UnicodeDecodeError as error:
            raise Invalid(f"{name} is not UTF-8.") from error

    def write_all(self, texts: dict[str, str]) -> None:
        for name, text in texts.items():
            place = self.place(name)
            with replacing(place) as draft:
                draft.write(text.encode())
                if place.exists():
                    shutil.copymode(place, draft.name)

    def listed(self) -> dict[str, str]:
        """The titles of the rules that were moved, by their IDs."""
        rows = (line.partition(" ") for line in self._lines(MOVED_FILE))
        return {key: title for key, _, title in rows}

    def records(self) -> list[CutText]:
        return [codec.decode(line, CutText, UNDO_FILE) for line in self._lines(UNDO_FILE)]

    def save(self, listed: dict[str, str], records: list[CutText]) -> None:
        texts = {
            UNDO_FILE: "".join(f"{codec.encode(record).decode()}\n" for record in records),
            MOVED_FILE: "".join(f"{key} {title}\n" for key, title in listed.items()),
        }
        self.write_all({name: text for name, text in texts.items() if text})
        for name in (name for name, text in texts.items() if not text):
            (self.root / name).unlink(missing_ok=True)

    def reach_of(self, name: str) -> ImportedLesson | None:
        """What importing the file gives, since all of a file's sections have one reach."""
        return self._discovered.get(name) or _imported(self.root / name).get(name)

    @cached_property
    def _discovered(self) -> dict[str, ImportedLesson]:
        # A file that another names with `@` has that one's reach, so they are read together.
        return _imported(self.root)

    def _lines(self, name: str) -> list[str]:
        if (self.root / name).is_symlink():
            raise Invalid(f"{name} is a link.", hint="Replace it with an ordinary file.")
        if not (self.root / name).exists():
            return []
        lines = self.read(name).removeprefix("\ufeff").split("\n")
        return [line.strip() for line in lines if line.strip()]


def _imported(place: Path) -> dict[str, ImportedLesson]:
    return {each.source or "": each for each in read_rule_files(place, lambda _: None).lessons}


class _FilePlan:
    """Which of one file's rules leave it."""

    def __init__(
        self,
        checkout: _Checkout,
        name: str,
        text: str,
        lessons: list[ListedLesson],
        listed: dict[str, str],
    ) -> None:
        self._rules = RuleText(with_plain_newlines(text.removeprefix("\ufeff")))
        self._folder, self._file = checkout.place(name).parent, RuleFile(text)
        self.moved: list[ListedLesson] = []
        self.left: list[LeftRule] = []
        reach = checkout.reach_of(name)
        leaving: dict[ListedLesson, Span] = {}
        staying: list[Span] = []
        for lesson in lessons:
            places = self._file.places_of(str(lesson.content), lesson.title)
            if reach is None or not _is_narrowed(lesson, reach):
                staying += places
            elif reason := next(self._obstacles(lesson, places), None):
                staying += places
                if places or lesson.lesson_id not in listed:
                    self.left.append(_left(lesson, name, reason))
            else:
                leaving[lesson] = places[0]
        self.cuts = self._file.cuts(leaving.values(), staying)
        for lesson, (start, end) in leaving.items():
            if any(left < end and start < right for left, right in self.cuts):
                self.moved.append(lesson)
            else:
                self.left.append(_left(lesson, name, "Text that stays in the file depends on it."))

    def _obstacles(self, lesson: ListedLesson, places: list[Span]) -> Iterator[str]:
        content = str(lesson.content)
        if lesson.imported_from and lesson.imported_from.content_hash != content_hash(content):
            yield "The lesson was changed after it was imported."
        if not places:
            yield "The file doesn't have the lesson's text, word for word."
        if not is_unchanged(self._rules, to_check(lesson, content)):
            yield "Its line or its headings were edited after it was imported."
        if len(places) > 1:
            yield "The file has the lesson's text more than once."
        for _, path in references(content):
            if path.startswith("~") or os.path.lexists(self._folder / path):
                yield f"It brings in @{path}, whose rules would go with it."


def _is_narrowed(lesson: ListedLesson, imported: ImportedLesson) -> bool:
    """It no longer comes wherever its file does."""
    if lesson.always:
        return False
    globs = set(imported.triggers.files if imported.triggers else ())
    return bool(imported.always or globs.difference(lesson.triggers.files))


def _left(lesson: ListedLesson, file: str, reason: str) -> LeftRule:
    return LeftRule(lesson.lesson_id, lesson.title, file, reason)
