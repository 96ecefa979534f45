"""Importing a repository's rule files again: what to add, update and remove."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Sequence

from msgspec.structs import replace

from sovara_server.corpus import validation
from sovara_server.corpus.ids import new_id, quoted
from sovara_server.corpus.overlay import LessonEdit, Overlay
from sovara_server.store.drops import SourceMark
from sovara_server.sync import rule_fields, source_marks, split_sections
from sovara_server.sync.rule_fields import field_hashes, origin
from sovara_server.sync.rule_matching import Place, are_split_rules, match_sections, place_of
from sovara_wire.edits import ImportedCheckout, ImportedLesson, Skipped
from sovara_wire.lessons import ImportedFrom, Lesson, content_hash
from sovara_wire.rule_text import RuleText

Versions = Callable[[Iterable[str]], dict[str, list[Lesson]]]
"""Every published version of some lessons, oldest first."""


class RulePlan:
    """For one repository. A *section* is the lesson that a part of a file gives as it is now."""

    def __init__(
        self,
        checkout: ImportedCheckout,
        incoming: list[tuple[ImportedLesson, Lesson]],
        corpus: list[Lesson],
        versions: Versions,
        renamed: Sequence[tuple[str, str]],
        dropped: Container[SourceMark],
    ) -> None:
        self.edits: dict[str, LessonEdit] = {}
        self.marks: dict[str, SourceMark] = {}
        self._dropped = dropped
        self.locations: dict[str, str | None] = {}
        self.unchanged = 0
        self.skipped: list[Skipped] = []
        self.clashes: list[Skipped] = []
        self._checkout, self._moved = checkout, set(checkout.moved_lessons)
        self._items = {place_of(section): item for item, section in incoming}
        self._sections = {place_of(section): _with_hashes(section) for _, section in incoming}
        self._stored = {lesson.lesson_id: lesson for lesson in corpus}
        self._read = {*checkout.files, *(place.file for place in self._sections)}
        self.sources = {source_marks.of_file(checkout.repository, file) for file in self._read}
        self._adopted = self._adopt(corpus, versions)
        names = {checkout.repository, *checkout.earlier_identities}
        known = [x for x in corpus if x.imported_from and x.imported_from.repository in names]
        self._known = known + list(self._adopted.values())
        self._protect_stranded(versions)
        self._plan(renamed)

    def _protect_stranded(self, versions: Versions) -> None:
        """What replaced a moved rule, as by a revert or a split, has text that no file has."""
        replaced = defaultdict(list)
        for *_, last in versions(self._moved - self._stored.keys()).values():
            if last.imported_from:
                replaced[place_of(last)].append(last.content)
        for lesson in self._known:
            place, text = place_of(lesson), lesson.content
            if lesson.lesson_id in self._moved or lesson.differs_from_file:
                continue
            if not any(text in moved or moved in text for moved in replaced.get(place, [])):
                continue
            if place.file not in self._read:
                continue
            section = self._sections.get(place)
            if not (section and RuleText(section.content).holds(text)):
                self._moved.add(lesson.lesson_id)
                reason = (
                    f"{quoted(lesson.title)} replaced a rule that was moved out of the file, so it "
                    "is not delivered here. Run `sovara lessons move-out --undo` to put it back"
                )
                self.clashes.append(Skipped(place.file, reason, lesson.lesson_id))

    def _plan(self, renamed: Sequence[tuple[str, str]]) -> None:
        at_stake = self._read.union(self._checkout.missing_files)
        lessons = [lesson for lesson in self._known if origin(lesson).file in at_stake]
        matches = match_sections(lessons, self._sections, self._moved, renamed)
        by_place = defaultdict(list)
        for lesson in lessons:
            if lesson.lesson_id in matches:
                by_place[matches[lesson.lesson_id]].append(lesson)
        for place, found in by_place.items():
            if are_split_rules(found, self._moved):
                self._update_split(place, found)
            else:
                self._update_whole(place, found[0])
        # An adopted lesson may be another repository's, unless its file agrees or git knew it.
        agreeing = set(self._checkout.missing_files) | {
            origin(lesson).file
            for lesson in self._adopted.values()
            if lesson.lesson_id in matches
            and lesson.content == self._sections[matches[lesson.lesson_id]].content
        }
        for lesson in lessons:
            file = origin(lesson).file
            is_ours = lesson.lesson_id not in self._adopted or file in agreeing
            if lesson.lesson_id not in matches and file in self._read and is_ours:
                self._remove(lesson)
        self._add([place for place in self._sections if place not in by_place])

    def _adopt(self, corpus: list[Lesson], versions: Versions) -> dict[str, Lesson]:
        """Lessons that were imported from these files with no `imported_from`, each given one."""
        # Under --source, a key starts with its file's path and a #.
        files = {(file, ""): file for file in (*self._read, *self._checkout.missing_files)}
        for place, item in self._items.items():
            files[item.source or "", (item.source_key or "").removesuffix(place.section)] = (
                place.file
            )
        places = {}
        for lesson in corpus:
            if lesson.imported_from is None and lesson.source and lesson.source_key:
                for prefix in ("".join(lesson.source_key.partition("#")[:2]), ""):
                    if file := files.get((lesson.source, prefix)):
                        places[lesson.lesson_id] = file, lesson.source_key.removeprefix(prefix)
                        break
        past, adopted = versions(places), {}
        for lesson_id, (file, key) in places.items():
            lesson = self._stored[lesson_id]
            first = (past.get(lesson_id) or [lesson])[0]
            text_hash, hashes = content_hash(first.content), field_hashes(first)
            source = ImportedFrom(self._checkout.repository, file, key, text_hash, hashes)
            adopted[lesson_id] = replace(lesson, imported_from=source)
        return adopted

    def _update_whole(self, place: Place, lesson: Lesson) -> None:
        section = self._sections[place]
        updated = self._updated(place, lesson, section.content, is_split=False)
        hashes = field_hashes(section, origin(updated).content_hash)
        self._keep(place, _with_origin(updated, field_hashes=hashes))

    def _update_split(self, place: Place, rules: list[Lesson]) -> None:
        section = self._sections[place]
        changes = split_sections.compare(section.content, rules, self._moved)
        # In a section that is as it was, whatever differs was changed or dropped on the server.
        is_as_it_was = all(rule_fields.came_from(rule, section) for rule in rules)
        kept = []
        for rule in rules:
            text = changes.texts.get(rule.lesson_id)
            if is_as_it_was and text != rule.content:
                text = None
            if text is not None or is_as_it_was or rule.lesson_id in self._moved:
                kept.append(self._updated(place, rule, text, is_split=True))
            else:
                self._remove(rule)
        if not _is_only_its_heading(section):
            self._add_texts(place, changes.new_texts, only_dropped=is_as_it_was)
        changed = [rule for rule in kept if rule != self._stored[rule.lesson_id]]
        is_removing = any(rule.lesson_id in self.edits for rule in rules)
        if is_removing and not changed:
            # One rule must record the change, or undoing it in the file would go unnoticed.
            changed = kept[:1]
        for rule in kept:
            hashes = origin(section if rule in changed else rule).field_hashes
            self._keep(place, _with_origin(rule, field_hashes=hashes))

    def _add_texts(self, place: Place, texts: list[str], *, only_dropped: bool) -> None:
        """Dropped text is planned even in an unchanged section, so that it can be had back."""
        section = self._sections[place]
        whole = source_marks.of_rule(section, origin(section).content_hash)
        for text in texts:
            own = source_marks.of_rule(section, content_hash(text))
            mark = whole if whole in self._dropped else own
            if mark in self._dropped or not only_dropped:
                new = replace(section, lesson_id=new_id(), content=text, source_key=None)
                self._save(place, None, _with_origin(new, content_hash=content_hash(text)))
                self.marks[new.lesson_id] = mark

    def _updated(self, place: Place, old: Lesson, text: str | None, *, is_split: bool) -> Lesson:
        """`text` is the lesson's in the file now, or None to leave its content alone."""
        item, section = self._items[place], self._sections[place]
        # What a file seems to change in an adopted lesson may only be read differently now.
        server_wins = is_split or old.lesson_id in self._adopted
        new = rule_fields.with_changed_fields(
            old, item, section, is_split=is_split, server_wins=server_wins
        )
        if text is not None and (text == old.content or not old.differs_from_file):
            new = _with_origin(replace(new, content=text), content_hash=content_hash(text))
        elif text is not None and content_hash(text) != origin(old).content_hash:
            self._clash(old, item.location, "was changed both in the file and on the server")
        if place_of(old) != place or section.source != place.file:
            key = section.source_key if old.source_key else None
            new = replace(new, source=section.source, source_key=key)
        repository = self._checkout.repository
        return _with_origin(new, repository=repository, file=place.file, section=place.section)

    def _keep(self, place: Place, lesson: Lesson) -> None:
        if lesson == self._stored[lesson.lesson_id]:
            self.unchanged += 1
        else:
            self._save(place, self._stored[lesson.lesson_id], validation.checked(lesson))

    def _remove(self, lesson: Lesson) -> None:
        if lesson.lesson_id in self._moved:
            self.unchanged += 1
        elif lesson.differs_from_file:
            what = "is no longer in the file, but was changed on the server"
            self._clash(lesson, origin(lesson).file, what)
        else:
            self.edits[lesson.lesson_id] = LessonEdit(self._stored[lesson.lesson_id], None)
            self.locations[lesson.lesson_id] = origin(lesson).file
            self.marks[lesson.lesson_id] = source_marks.of_removal(
                self._checkout.repository, lesson
            )

    def _add(self, places: list[Place]) -> None:
        """But for a section that another file has too, as when CLAUDE.md is a copy of AGENTS.md."""
        namesakes = defaultdict(list)
        for known in self._known:
            lesson = self.edits.get(known.lesson_id, LessonEdit(known, known)).after
            if lesson:
                namesakes[origin(lesson).section].append(lesson)
        moved_from = [place_of(x) for x in self._known if x.lesson_id in self._moved]
        for place in places:
            section = self._sections[place]
            if _is_only_its_heading(section) and any(
                was.file == place.file and was.section.startswith(place.section)
                for was in moved_from
            ):
                continue
            others = (x for x in namesakes[place.section] if origin(x).file != place.file)
            if twin := next((x for x in others if rule_fields.came_from(x, section)), None):
                reason = f"{quoted(section.title)} repeats a section of {origin(twin).file}"
                self.skipped.append(Skipped(self._items[place].location, reason, twin.lesson_id))
            else:
                namesakes[place.section].append(section)
                self._save(place, None, section)

    def _save(self, place: Place, before: Lesson | None, after: Lesson) -> None:
        self.edits[after.lesson_id] = LessonEdit(before, after)
        self.locations[after.lesson_id] = self._items[place].location
        text_hash = origin(after).content_hash
        self.marks[after.lesson_id] = source_marks.of_rule(self._sections[place], text_hash, before)

    def _clash(self, lesson: Lesson, location: str | None, what: str) -> None:
        reason = (
            f"{quoted(lesson.title)} {what}, so lesson {lesson.lesson_id} keeps its text. "
            "Edit the file or the lesson until they agree"
        )
        self.clashes.append(Skipped(location, reason, lesson.lesson_id))


def changed_files(overlay: Overlay) -> list[str]:
    """The rule files whose lessons change in more than their hashes."""
    files: set[str] = set()
    for edit in overlay.lessons.values():
        sides = [_with_origin(x, field_hashes="") for x in edit if x and x.imported_from]
        if len(sides) == 1 or len(set(sides)) == 2:
            files.update(origin(lesson).file for lesson in sides)
    return sorted(files)


def _with_origin(lesson: Lesson, **changes: str) -> Lesson:
    return replace(lesson, imported_from=replace(origin(lesson), **changes))


def _with_hashes(section: Lesson) -> Lesson:
    text_hash = content_hash(section.content)
    return _with_origin(section, content_hash=text_hash, field_hashes=field_hashes(section))


def _is_only_its_heading(section: Lesson) -> bool:
    """As is left when all of its rules were moved out."""
    return origin(section).section.endswith(section.content)
