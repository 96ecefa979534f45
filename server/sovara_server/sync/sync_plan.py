"""A three-way merge of a folder's files, production, and the files as last applied."""

from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec.structs import replace

from sovara_server.corpus import edits, paths, validation
from sovara_server.corpus.changes import lesson_change
from sovara_server.corpus.merge_lesson import merge_lesson
from sovara_server.corpus.overlay import FolderEdit, LessonEdit, Overlay, Snapshot
from sovara_server.corpus.settlement import Settlement
from sovara_server.corpus.synced_files import BaseChanges, File
from sovara_server.sync.file_matching import match_files
from sovara_wire.changes import Conflict, Side
from sovara_wire.errors import Duplicate
from sovara_wire.lesson_fields import EDITABLE_FIELDS, FIELDS_BY_NAME
from sovara_wire.lessons import Lesson
from sovara_wire.sync import Drift

Original = Callable[[File], Lesson | None]
"""The version of this project's lesson that a file was exported from, if it was."""


@dataclass
class SyncPlan:
    overlay: Overlay = field(default_factory=Overlay)
    base_changes: BaseChanges = field(default_factory=dict)
    conflicts: list[Conflict] = field(default_factory=list)
    drift: list[Drift] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)


def plan_sync(
    production: Snapshot,
    root: str,
    *,
    untouched: list[File],
    replaced: list[File],
    incoming: list[File],
    original: Original,
    restorable: dict[str, str],
    take: Side | None,
) -> SyncPlan:
    """`untouched` and `replaced` are the base's files; `incoming` are new or changed ones.

    Only a lesson that the base has is ever removed, and one whose file is untouched is
    left as the server has it. `restorable` has, by file name, the lessons that went with their
    files and return with them.
    """
    plan = SyncPlan()
    steps = _steps(production, untouched, replaced, incoming, original, restorable)
    current = production.lessons([*steps, *(file.lesson.lesson_id for file in untouched)])
    settlement = Settlement(take)
    for key, (name, base, file) in steps.items():
        now, known = current.get(key), len(settlement.open)
        proposed = file.lesson if file else None
        merged = merge_lesson(base=base, production=now, proposed=proposed, settlement=settlement)
        plan.conflicts += (replace(conflict, file=name) for conflict in settlement.open[known:])
        plan.base_changes[key] = file
        if merged != now:
            plan.overlay.lessons[key], plan.files[key] = LessonEdit(now, merged), name
        if file:
            plan.drift += _drift(file, merged)
    for file in untouched:
        plan.drift += _drift(file, current.get(file.lesson.lesson_id))
    if not plan.conflicts:
        _complete(production, plan, root)
    return plan


def _steps(
    production: Snapshot,
    untouched: list[File],
    replaced: list[File],
    incoming: list[File],
    original: Original,
    restorable: dict[str, str],
) -> dict[str, tuple[str, Lesson | None, File | None]]:
    """For each lesson whose file changed: the file's name, its base, and the file now."""
    steps: dict[str, tuple[str, Lesson | None, File | None]] = {
        old.lesson.lesson_id: (old.name, old.lesson, None) for old in replaced
    }
    claimed = {*steps, *(file.lesson.lesson_id for file in untouched)}
    originals = {file.name: found for file in incoming if (found := original(file))}
    # A file that names some other lesson continues none of these, however alike they look.
    named = claimed | {old.given_id for old in replaced}
    related = [file for file in incoming if file.name not in originals or file.given_id in named]
    continued = match_files(replaced, related)
    twins = production.lessons_marked([validation.text_mark(file.lesson) for file in incoming])
    # Of files with one ID, the closest to the lesson comes first, and the others are copies.
    for file in sorted(incoming, key=lambda file: differences(file, originals.get(file.name))):
        base: Lesson | None
        twin = twins.get(validation.text_mark(file.lesson))
        if file.name in continued:
            base = continued[file.name].lesson
        elif (key := restorable.get(file.name)) and key not in claimed and not twin:
            base, file = None, file._replace(lesson=replace(file.lesson, lesson_id=key))
        else:
            base = originals.get(file.name) or (twin and _as_plain_file(twin))
            if base and base.lesson_id in claimed:
                # A copy of another file: a new lesson, which can't have that one's key.
                base, file = (
                    None,
                    file._replace(lesson=replace(file.lesson, source_key=None, imported_from=None)),
                )
        if base:
            file = file._replace(lesson=_continuing(base, file.lesson))
        claimed.add(file.lesson.lesson_id)
        steps[file.lesson.lesson_id] = file.name, base, file
    return steps


def differences(file: File, version: Lesson | None) -> int:
    if version is None:
        return len(FIELDS_BY_NAME)
    return sum(getattr(version, name) != getattr(file.lesson, name) for name in FIELDS_BY_NAME)


def _as_plain_file(twin: Lesson) -> Lesson:
    """The base for a file that merely says what a lesson says: it takes nothing from it."""
    optional = (each for each in EDITABLE_FIELDS if not each.required and each.name != "path")
    return replace(twin, **{each.name: each.default for each in optional})


def _continuing(base: Lesson, lesson: Lesson) -> Lesson:
    """Where a lesson came from is no business of a file that doesn't say."""
    if lesson.origin == "imported" and lesson.source is None and lesson.source_key is None:
        lesson = replace(lesson, origin=base.origin, source=base.source, source_key=base.source_key)
        lesson = replace(lesson, imported_from=base.imported_from)
    return replace(lesson, lesson_id=base.lesson_id)


def _drift(file: File, served: Lesson | None) -> list[Drift]:
    if served == file.lesson:
        return []
    key = file.lesson.lesson_id
    fields = [
        name
        for name in FIELDS_BY_NAME
        if served and getattr(served, name) != getattr(file.lesson, name)
    ]
    return [Drift(file.name, key, lesson_change(key, LessonEdit(file.lesson, served)).kind, fields)]


def _complete(production: Snapshot, plan: SyncPlan, root: str) -> None:
    overlay = plan.overlay
    if pairs := edits.duplicates(production, overlay):
        lesson, twin = pairs[0]
        other = plan.files.get(twin.lesson_id)
        where = f", which is {other}" if other else ""
        raise Duplicate(
            f"It {edits.duplicate_reason(lesson, twin)}{where}.",
            hint="Remove one of the two, or make them differ.",
        ).at(plan.files[lesson.lesson_id])
    needed = {lesson.path for lesson in overlay.results()}
    edits.add_folders(production, overlay, needed)
    # As in git, a folder goes with its last file.
    left = paths.with_ancestors(before.path for before, _ in overlay.lessons.values() if before)
    vacated = {path for path in left if path.startswith(root) and path != root}
    vacated -= paths.with_ancestors(needed)
    for path in edits.left_empty(production, overlay, vacated, needed):
        overlay.folders[path] = FolderEdit(True, False)
