"""Lessons from files, matched to those that earlier imports brought."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import asdict, replace

from sovara_server.corpus import edits, validation
from sovara_server.corpus.ids import new_id, quoted, short
from sovara_server.corpus.overlay import LessonEdit, Overlay, Snapshot
from sovara_server.store.drops import SourceMark
from sovara_server.sync import renamed_files, source_marks
from sovara_server.sync.exported_rules import Checkouts, find_doubles
from sovara_server.sync.rule_fields import origin
from sovara_server.sync.rule_plan import RulePlan, Versions
from sovara_server.sync.untracked_rules import already_split, keeping_tuned
from sovara_wire import limits
from sovara_wire.edits import Import, ImportedCheckout, ImportedLesson, Skipped
from sovara_wire.errors import Invalid, TooLarge
from sovara_wire.lesson_fields import FIELDS, FIELDS_BY_NAME
from sovara_wire.lessons import Lesson, Triggers

Incoming = tuple[ImportedLesson, Lesson]
Dropped = Mapping[SourceMark, str]
"""The changes that were dropped from earlier imports, each with its proposal's ID."""
_KEPT_IF_OMITTED = [each.name for each in FIELDS if each.kept_if_omitted]


@dataclass
class ImportPlan:
    overlay: Overlay = field(default_factory=Overlay)
    unchanged: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    clashes: list[Skipped] = field(default_factory=list)
    locations: dict[str, str | None] = field(default_factory=dict)
    marks: dict[str, SourceMark] = field(default_factory=dict)
    sources: set[bytes] = field(default_factory=set)
    """The marks of the files and keys that were read."""
    withheld: dict[SourceMark, LessonEdit] = field(default_factory=dict)
    """What is skipped because it was dropped before."""

    def exported_rules(self, exported_ids: set[str]) -> list[Lesson]:
        """The new lessons that came from rule files by way of an export."""
        return [x for x in self.overlay.added() if x.imported_from and x.lesson_id in exported_ids]


def ids_in_export(incoming: list[Incoming]) -> set[str]:
    return {key for item, _ in incoming if (key := item.exported_id)}


def as_new_lesson(item: ImportedLesson) -> Lesson:
    fields: dict[str, Any] = {"origin": "imported"}
    for name in FIELDS_BY_NAME:
        if not item.omits(name):
            fields[name] = getattr(item, name)
    if item.drop_bad_triggers and item.triggers is not None:
        fields["triggers"] = _usable_triggers(item.triggers)[0]
    return validation.checked(Lesson(lesson_id=new_id(), **fields))


def dropped_triggers(incoming: list[Incoming]) -> list[Skipped]:
    return [
        Skipped(item.location, f"a trigger is left out. {reason}")
        for item, lesson in incoming
        if item.drop_bad_triggers and item.triggers and item.triggers != lesson.triggers
        for reason in _usable_triggers(item.triggers)[1]
    ]


def plan_import(
    corpus: Snapshot,
    incoming: list[Incoming],
    request: Import,
    versions: Versions,
    dropped: Dropped,
) -> ImportPlan:
    """Only the lessons of a repository's rule files are ever removed."""
    checkouts = {checkout.repository: checkout for checkout in request.checkouts}
    sections: defaultdict[str, list[Incoming]] = defaultdict(list)
    others = []
    for item, lesson in incoming:
        if item.from_rule_file and item.imported_from:
            sections[item.imported_from.repository].append((item, lesson))
        else:
            others.append((item, lesson))
    plan = _plan_by_key(corpus, others, request.renamed, versions)
    has_rule_files = any(item.from_rule_file for item, _ in incoming)
    lessons = corpus.lessons_under("") if checkouts or has_rule_files else []
    for name in dict.fromkeys([*checkouts, *sections]):
        checkout = checkouts.get(name) or ImportedCheckout(repository=name)
        rules = RulePlan(checkout, sections[name], lessons, versions, request.renamed, dropped)
        plan.overlay.lessons |= rules.edits
        plan.locations |= rules.locations
        plan.marks |= rules.marks
        plan.sources |= rules.sources
        plan.unchanged += rules.unchanged
        plan.skipped += rules.skipped
        plan.clashes += rules.clashes
    for lesson in already_split(plan.overlay.added(), lessons, versions):
        del plan.overlay.lessons[lesson.lesson_id]
        reason = f"{quoted(lesson.title)} was split into rules, which hold its text"
        plan.skipped.append(Skipped(plan.locations[lesson.lesson_id], reason))
    withheld = {} if request.include_dropped else dropped
    _keep_each_rule_once(corpus, plan, ids_in_export(incoming), request.checkouts, withheld)
    _skip_duplicates(corpus, plan)
    if not request.include_dropped:
        _skip_dropped(corpus, plan, dropped)
    edits.add_folders(corpus, plan.overlay, (lesson.path for lesson in plan.overlay.results()))
    return plan


def _plan_by_key(
    corpus: Snapshot,
    incoming: list[Incoming],
    renamed: Sequence[tuple[str, str]],
    versions: Versions,
) -> ImportPlan:
    """Add new lessons, and update known IDs and keys."""
    incoming = [(item, _identified(item, lesson)) for item, lesson in incoming]
    keys = [item.exported_id or validation.source_mark(lesson) for item, lesson in incoming]
    known: dict[str | bytes, Lesson] = {}
    known.update(corpus.lessons(key for key in keys if isinstance(key, str)).items())
    known.update(corpus.lessons_marked([key for key in keys if isinstance(key, bytes)]).items())
    earlier = {
        mark: key
        for (item, lesson), key in zip(incoming, keys, strict=True)
        if isinstance(key, bytes)
        for mark in _earlier_marks(item, lesson, renamed)
    }
    for mark, found in corpus.lessons_marked(earlier).items():
        known.setdefault(earlier[mark], found)
    plan = ImportPlan(sources={source_marks.of_key(key) for key in keys if key})
    first_with_key: dict[str | bytes, ImportedLesson] = {}
    for (item, lesson), key in zip(incoming, keys, strict=True):
        before = known.get(key) if key else None
        # One item may name a lesson by its ID, and another by its key.
        target = before.lesson_id if before else key
        if target and (first := first_with_key.setdefault(target, item)) is not item:
            if replace(first, location=item.location) != item:
                raise Invalid(
                    f"The ID {quoted(item.lesson_id or item.source_key or '')} is already used by "
                    f"{first.location or 'another lesson'}.",
                    hint="Give each lesson in a source an ID of its own.",
                ).at(item.location)
            plan.skipped.append(Skipped(item.location, f"repeats {first.location or 'a lesson'}"))
            continue
        after = lesson if before is None else _updated(before, item, lesson)
        if before and before != after and item.from_rule_file:
            past = versions([before.lesson_id]).get(before.lesson_id, [])
            after, kept = keeping_tuned(before, after, past)
            if kept:
                reason = (
                    f"{quoted(before.title)} keeps its {', '.join(kept)}, since the file gives "
                    "what it had earlier. To go back to that, update the lesson"
                )
                plan.skipped.append(Skipped(item.location, reason, before.lesson_id))
        if before == after:
            plan.unchanged += 1
        else:
            plan.overlay.lessons[after.lesson_id] = LessonEdit(before, after)
            plan.locations[after.lesson_id] = item.location
            plan.marks[after.lesson_id] = source_marks.of_item(item, key)
    return plan


def _earlier_marks(
    item: ImportedLesson, lesson: Lesson, renamed: Sequence[tuple[str, str]]
) -> Iterator[bytes]:
    if renamed:
        yield from renamed_files.earlier_marks(lesson, renamed)
    if key := item.earlier_source_key:
        yield from filter(None, [validation.source_mark(replace(lesson, source_key=key))])


def _keep_each_rule_once(
    corpus: Snapshot,
    plan: ImportPlan,
    exported_ids: set[str],
    checkouts: Checkouts,
    dropped: Dropped,
) -> None:
    # A rule that was dropped won't be added, so it can't take the place of a section.
    exported = plan.exported_rules(exported_ids)
    arriving = [lesson for lesson in exported if plan.marks.get(lesson.lesson_id) not in dropped]
    if not arriving:
        return
    changes = plan.overlay.lessons
    untouched = [lesson for lesson in corpus.lessons_under("") if lesson.lesson_id not in changes]
    others = (x for x in (*untouched, *plan.overlay.results()) if x.lesson_id not in exported_ids)
    doubles = find_doubles(arriving, others, checkouts)
    for lesson in doubles.replaced:
        key, source = lesson.lesson_id, origin(lesson)
        if stored := changes.pop(key, LessonEdit(lesson, None)).before:
            changes[key], plan.locations[key] = LessonEdit(stored, None), source.file
            plan.marks[key] = source_marks.of_removal(source.repository, lesson)
    for lesson, kept in doubles.needless:
        del changes[lesson.lesson_id]
        reason = f"{quoted(lesson.title)} was already imported as lesson {kept.lesson_id}"
        plan.skipped.append(Skipped(plan.locations[lesson.lesson_id], reason, kept.lesson_id))
    for lesson, kept in doubles.clashing:
        del changes[lesson.lesson_id]
        reason = (
            f"{quoted(lesson.title)} and lesson {kept.lesson_id} are two versions of one "
            f"rule in {origin(kept).file}, so that lesson is kept. To take the exported one, "
            "remove that lesson and import again"
        )
        plan.clashes.append(Skipped(plan.locations[lesson.lesson_id], reason, kept.lesson_id))


def _skip_duplicates(corpus: Snapshot, plan: ImportPlan) -> list[tuple[Lesson, Lesson]]:
    """Returns the lessons that had a twin before any was skipped, each with that twin."""
    pairs = first_pairs = edits.duplicates(corpus, plan.overlay)
    while pairs:
        for lesson, twin in pairs:
            if distinct := _told_from_other_repository(lesson, twin):
                before = plan.overlay.lessons[lesson.lesson_id].before
                plan.overlay.lessons[lesson.lesson_id] = LessonEdit(before, distinct)
                continue
            del plan.overlay.lessons[lesson.lesson_id]
            reason = f"{quoted(lesson.title)} {edits.duplicate_reason(lesson, twin)}"
            plan.skipped.append(Skipped(plan.locations[lesson.lesson_id], reason, twin.lesson_id))
        # A skipped update keeps its old text, which may make a twin of another lesson.
        pairs = edits.duplicates(corpus, plan.overlay)
    return first_pairs


def _skip_dropped(corpus: Snapshot, plan: ImportPlan, dropped: Dropped) -> None:
    """After duplicates are skipped, or a dropped lesson's twin would be offered in its place."""
    for key, mark in plan.marks.items():
        if mark in dropped and key in plan.overlay.lessons:
            plan.withheld[mark] = edit = plan.overlay.lessons.pop(key)
            what = "removal" if edit.after is None else "update" if edit.before else "addition"
            reason = (
                f"the {what} of {quoted(edit.lesson.title)} was dropped from proposal "
                f"{short(dropped[mark])}. To propose it again, use `sovara lessons import` with "
                "--include-dropped"
            )
            plan.skipped.append(Skipped(plan.locations[key], reason, key if edit.before else None))
    if plan.withheld:
        _skip_duplicates(corpus, plan)


def _told_from_other_repository(lesson: Lesson, twin: Lesson) -> Lesson | None:
    """Each repository needs a lesson of its own, since it is never sent another's."""
    ours, theirs = lesson.imported_from, twin.imported_from
    if not (ours and theirs) or ours.repository == theirs.repository:
        return None
    ending = f" ({ours.repository})"
    if lesson.when_to_use.endswith(ending):
        return None
    start = lesson.when_to_use[: limits.WHEN_TO_USE - len(ending)]
    return replace(lesson, when_to_use=start + ending)


def refuse_renamed_files(
    corpus: Snapshot, incoming: list[Incoming], renamed: Sequence[tuple[str, str]], dropped: Dropped
) -> None:
    """Rule files are left out, since those of several assistants often repeat each other."""
    own_files = [(item, lesson) for item, lesson in incoming if not item.from_rule_file]
    plan = _plan_by_key(corpus, own_files, renamed, versions=lambda _: {})
    twins = _skip_duplicates(corpus, plan)
    retuned = renamed_files.changed_outside_text(own_files, twins)
    _skip_dropped(corpus, plan, dropped)
    added = plan.overlay.added()
    imported = [_identified(item, lesson) for item, lesson in incoming]
    renamed_files.refuse_second_versions(corpus, added + retuned, imported)
    renamed_files.refuse_edited_lines(corpus, added, imported)


def _identified(item: ImportedLesson, lesson: Lesson) -> Lesson:
    if item.lesson_id is None:
        return lesson
    if item.exported_id:
        return replace(lesson, lesson_id=item.lesson_id)
    try:
        return replace(
            lesson, source_key=validation.check_text("id", item.lesson_id, limits.REFERENCE)
        )
    except Invalid as error:
        raise error.at(item.location) from error


def _usable_triggers(triggers: Triggers) -> tuple[Triggers, list[str]]:
    """The triggers that a lesson can have, and why it can't have each of the others."""
    with suppress(Invalid):
        return validation.check_triggers(triggers), []
    kept, reasons = Triggers(), []
    for kind, patterns in asdict(triggers).items():
        for pattern in patterns:
            one = Triggers(**{kind: (pattern,)})
            try:
                kept = validation.check_triggers(validation.unite_triggers(kept, one))
            except TooLarge as error:
                reasons.append(f"There is no room for {quoted(pattern)}. {error.message}")
            except Invalid as error:
                reasons.append(error.message)
    return kept, reasons


def _updated(old: Lesson, item: ImportedLesson, new: Lesson) -> Lesson:
    kept = {name: getattr(old, name) for name in _KEPT_IF_OMITTED if item.omits(name)}
    provenance = validation.check_provenance(old.provenance + new.provenance)
    return replace(new, lesson_id=old.lesson_id, provenance=provenance, **kept)
