"""Each edit reads a snapshot and returns an overlay on it."""

from collections.abc import Iterable

from msgspec.structs import replace

from sovara_server.corpus import paths, validation
from sovara_server.corpus.ids import new_id, quoted
from sovara_server.corpus.overlay import CREATED, FolderEdit, LessonEdit, Overlay, Snapshot
from sovara_wire.errors import Duplicate, Invalid
from sovara_wire.lessons import Lesson


def put(corpus: Snapshot, before: Lesson | None, after: Lesson) -> Overlay:
    return completed(corpus, Overlay({after.lesson_id: LessonEdit(before, after)}))


def make_folder(corpus: Snapshot, path: str) -> Overlay:
    return add_folders(corpus, Overlay(), [path])


def move_lessons(corpus: Snapshot, lessons: list[Lesson], destination: str) -> Overlay:
    moves = {old.lesson_id: LessonEdit(old, replace(old, path=destination)) for old in lessons}
    return completed(corpus, Overlay(moves))


def copy_lessons(corpus: Snapshot, lessons: list[Lesson], destination: str) -> Overlay:
    return completed(corpus, _added(copy_of(lesson, destination) for lesson in lessons))


def remove_lessons(lessons: list[Lesson]) -> Overlay:
    return Overlay({lesson.lesson_id: LessonEdit(lesson, None) for lesson in lessons})


def move_folder(corpus: Snapshot, source: str, destination: str) -> Overlay:
    places = _new_places(corpus, source, destination)
    kept = paths.with_ancestors(places.values())
    overlay = Overlay(
        {
            old.lesson_id: LessonEdit(old, replace(old, path=places[old.path]))
            for old in corpus.lessons_under(source)
        },
        {old: FolderEdit(True, False, new) for old, new in places.items() if old not in kept},
    )
    return completed(corpus, overlay, places.values())


def copy_folder(corpus: Snapshot, source: str, destination: str) -> Overlay:
    places = _new_places(corpus, source, destination)
    originals = [old for old in corpus.lessons_under(source) if not old.switches_off]
    copies = _added(copy_of(old, places[old.path]) for old in originals)
    return completed(corpus, copies, places.values())


def remove_folder(corpus: Snapshot, path: str) -> Overlay:
    if not path:
        raise Invalid("The root folder can't be removed.", hint="Name a folder inside it.")
    overlay = remove_lessons(corpus.lessons_under(path))
    overlay.folders = dict.fromkeys([path, *corpus.folders_under(path)], FolderEdit(True, False))
    return overlay


def completed(corpus: Snapshot, overlay: Overlay, folders: Iterable[str] = ()) -> Overlay:
    """Refuse duplicates, and create the folders that the overlay needs."""
    if pairs := duplicates(corpus, overlay):
        lesson, twin = pairs[0]
        if twin.lesson_id in overlay.lessons:
            raise Duplicate(
                f"This would put {quoted(lesson.title)} into {paths.shown(lesson.path)} twice.",
                hint="Leave one of the two out.",
            )
        hint = f"Change that one with `sovara lessons update {twin.lesson_id}`."
        if lesson.overrides and (lesson.switches_off or twin.switches_off):
            # No update turns a switch-off into a replacement, or the reverse.
            hint = f"Remove that one first, with `sovara lessons rm {twin.lesson_id}`."
        raise Duplicate(
            f"{quoted(lesson.title)} {duplicate_reason(lesson, twin)}.",
            hint=hint,
            lesson_id=twin.lesson_id,
        )
    return add_folders(corpus, overlay, [*folders, *(new.path for new in overlay.results())])


def add_folders(corpus: Snapshot, overlay: Overlay, folders: Iterable[str]) -> Overlay:
    needed = paths.with_ancestors(folders)
    overlay.folders.update(dict.fromkeys(sorted(needed - corpus.folders(needed)), CREATED))
    return overlay


def left_empty(
    corpus: Snapshot, overlay: Overlay, folders: set[str], needed: set[str]
) -> list[str]:
    """Those of the folders with nothing in them after the overlay, and no `needed` folder."""
    occupied = set(needed)
    for top in (path for path in folders if paths.parent(path) not in folders):
        inside = corpus.lessons_under(top)
        occupied.update(old.path for old in inside if old.lesson_id not in overlay.lessons)
        occupied.update(set(corpus.folders_under(top)) - folders)
    return sorted(folders - paths.with_ancestors(occupied))


def duplicates(corpus: Snapshot, overlay: Overlay) -> list[tuple[Lesson, Lesson]]:
    """Each lesson that the overlay would make a twin of another, with that other."""
    holders: dict[bytes, Lesson] = {}
    claims: list[tuple[bytes, Lesson]] = []
    for before, after in overlay.lessons.values():
        if after is not None:
            held = validation.marks(before) if before else []
            for mark in validation.marks(after):
                if mark in held:
                    holders[mark] = after
                else:
                    claims.append((mark, after))
    for mark, holder in corpus.lessons_marked([mark for mark, _ in claims]).items():
        if holder.lesson_id not in overlay.lessons:
            holders[mark] = holder
    pairs: dict[str, tuple[Lesson, Lesson]] = {}
    for mark, lesson in claims:
        twin = holders.setdefault(mark, lesson)
        if twin is not lesson:
            pairs.setdefault(lesson.lesson_id, (lesson, twin))
    return list(pairs.values())


def duplicate_reason(lesson: Lesson, twin: Lesson) -> str:
    if lesson.overrides and lesson.overrides == twin.overrides:
        done = "switches off" if twin.switches_off else "replaces"
        return f"is for the inherited lesson that lesson {twin.lesson_id} already {done}"
    if validation.text_mark(lesson) == validation.text_mark(twin):
        return f"is already in {paths.shown(twin.path)} as lesson {twin.lesson_id}"
    return f"has the same source and key as lesson {twin.lesson_id}"


def _new_places(corpus: Snapshot, source: str, destination: str) -> dict[str, str]:
    if destination.startswith(source):
        raise Invalid(
            f"The folder {paths.shown(source)} can't be put inside itself "
            f"({paths.shown(destination)})."
        )
    folders = [source, *corpus.folders_under(source)]
    return {old: paths.relocate(old, source, destination) for old in folders}


def copy_of(lesson: Lesson, path: str) -> Lesson:
    return replace(
        lesson,
        lesson_id=new_id(),
        path=path,
        source=None,
        source_key=None,
        imported_from=None,
        replaces=None,
        overridden_hash=None,
    )


def _added(lessons: Iterable[Lesson]) -> Overlay:
    return Overlay({lesson.lesson_id: LessonEdit(None, lesson) for lesson in lessons})
