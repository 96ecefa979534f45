"""Taking narrowed rules out of a repository's rule files, and putting them back."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct, field

from sovara_cli.assistants.hook.checkout import is_unchanged
from sovara_cli.assistants.tightening.checkout_files import UNDO_FILE, CheckoutFiles
from sovara_cli.assistants.tightening.cut_text import CutText, cut_out, put_back
from sovara_cli.assistants.tightening.cutting import RuleFile
from sovara_cli.client.api import Client
from sovara_cli.files.identity import identities
from sovara_cli.files.repository import repository_root
from sovara_cli.files.text import with_plain_newlines
from sovara_wire.edits import ImportedLesson
from sovara_wire.errors import Invalid, NotFound
from sovara_wire.imported_fields import to_check
from sovara_wire.lessons import ListedLesson, content_hash
from sovara_wire.outline import Span
from sovara_wire.rule_text import RuleText, references
from sovara_wire.short_text import one_line
from sovara_wire.tightening import Rule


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
    checkout = CheckoutFiles()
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
    checkout = CheckoutFiles()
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
    return CheckoutFiles(folder).listed() if repository_root(folder.resolve()) else {}


class _FilePlan:
    """Which of one file's rules leave it."""

    def __init__(
        self,
        checkout: CheckoutFiles,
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
