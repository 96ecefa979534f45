"""Imports that would add a second version of a lesson, as after its file was renamed."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from msgspec.structs import replace

from sovara_server.corpus import validation
from sovara_server.corpus.ids import quoted
from sovara_server.corpus.overlay import Snapshot
from sovara_server.sync.file_matching import are_alike
from sovara_wire.edits import ImportedLesson
from sovara_wire.errors import Invalid
from sovara_wire.lesson_fields import RULE_FIELDS
from sovara_wire.lessons import Lesson

# The key of a lesson that is a whole file. Under `--source` it is `PATH#lesson`.
_WHOLE_FILE = "lesson"


def earlier_marks(lesson: Lesson, renamed: Sequence[tuple[str, str]]) -> Iterator[bytes]:
    """The source marks that the lesson had before each rename of a file or folder."""
    name = _file_name(lesson)
    for old, new in ((old.rstrip("/"), new.rstrip("/")) for old, new in renamed):
        if name == new or name.startswith(f"{new}/"):
            earlier = old + name.removeprefix(new)
            if _has_file_in_key(lesson):
                was = replace(lesson, source_key=f"{earlier}#{_WHOLE_FILE}")
            else:
                was = replace(lesson, source=earlier)
            if mark := validation.source_mark(was):
                yield mark


def changed_outside_text(
    incoming: list[tuple[ImportedLesson, Lesson]], twins: list[tuple[Lesson, Lesson]]
) -> list[Lesson]:
    """Those that would be skipped as repeats, though they change a field such as the expiry."""
    items = {lesson.lesson_id: item for item, lesson in incoming}
    changed = []
    for lesson, twin in twins:
        item = items.get(lesson.lesson_id)
        if item and lesson.source_key == twin.source_key:
            given = (field for field in RULE_FIELDS if not item.omits(field.name))
            if any(field.value_in(lesson) != field.value_in(twin) for field in given):
                changed.append(lesson)
    return changed


def refuse_second_versions(corpus: Snapshot, added: list[Lesson], imported: list[Lesson]) -> None:
    """Refuse lessons `added` from a new file that look like those of one not `imported` with it."""
    added = [lesson for lesson in added if lesson.source and lesson.source_key]
    if not added:
        return
    known = set()
    present = {(lesson.source, _file_name(lesson)) for lesson in imported}
    # Whole files all have one key, so a file's name, its title or its text must narrow them down.
    candidates: defaultdict[tuple[str, str], list[Lesson]] = defaultdict(list)
    for lesson in sorted(corpus.lessons_with_keys(), key=_file_name):
        file = lesson.source, _file_name(lesson)
        if file in present:
            known.add(file)
        elif lesson.source:
            for clue in _clues(lesson):
                candidates[clue].append(lesson)
    for lesson in added:
        if (lesson.source, _file_name(lesson)) in known:
            continue
        for earlier in (found for clue in _clues(lesson) for found in candidates.get(clue, ())):
            is_same = lesson.title == earlier.title or lesson.content == earlier.content
            if is_same or are_alike(lesson, earlier):
                raise _refusal(lesson, earlier)


def refuse_edited_lines(corpus: Snapshot, added: list[Lesson], imported: list[Lesson]) -> None:
    """A JSON line with no ID can't be found again, so an edit would be added beside its past."""
    lines = [each for each in added if each.source not in (None, "stdin") and not each.source_key]
    if not lines:
        return
    keyless = {(lesson.source, lesson.path, lesson.title) for lesson in lines}
    texts = {validation.text_mark(lesson) for lesson in imported}
    named = {lesson.lesson_id for lesson in imported}
    for earlier in corpus.namesakes(lines):
        is_match = (earlier.source, earlier.path, earlier.title) in keyless
        if (
            is_match
            and earlier.lesson_id not in named
            and validation.text_mark(earlier) not in texts
        ):
            raise Invalid(
                f"{quoted(earlier.title)} was imported from {earlier.source} with other text. Its "
                "line has no ID, so it would be added beside that lesson. Nothing was saved.",
                hint=f'To update that lesson, add "lesson_id": "{earlier.lesson_id}" to the line. '
                "To keep both, pass --separate.",
                earlier_source=earlier.source,
            )


def _refusal(lesson: Lesson, earlier: Lesson) -> Invalid:
    return Invalid(
        f"{quoted(lesson.title)} in {_file_name(lesson)} seems to be a new version of the lesson "
        f"imported from {_file_name(earlier)}, and would be added beside it. Nothing was saved.",
        hint=f"To update that lesson, {_how_to_update(lesson, earlier)}. To keep both, pass "
        "--separate.",
        earlier_source=earlier.source,
    )


def _how_to_update(lesson: Lesson, earlier: Lesson) -> str:
    if lesson.source != earlier.source and _has_file_in_key(earlier):
        return f"pass --source {shlex.quote(earlier.source or '')}"
    if lesson.source != earlier.source and _has_file_in_key(lesson):
        return "leave out --source"
    old, new = (_file_name(each).split("/") for each in (earlier, lesson))
    # Where only a folder's name differs, one flag covers all of its files.
    while old[-1] == new[-1] and any(old[:-1]) and any(new[:-1]):
        del old[-1], new[-1]
    return f"pass --renamed {shlex.join(['/'.join(old), '/'.join(new)])} once"


def _clues(lesson: Lesson) -> list[tuple[str, str]]:
    if lesson.source_key != _WHOLE_FILE and not _has_file_in_key(lesson):
        return [("key", lesson.source_key or "")]
    name = PurePosixPath(_file_name(lesson)).name
    return [("name", name), ("title", lesson.title), ("content", lesson.content)]


def _has_file_in_key(lesson: Lesson) -> bool:
    return (lesson.source_key or "").endswith(f"#{_WHOLE_FILE}")


def _file_name(lesson: Lesson) -> str:
    if _has_file_in_key(lesson):
        return (lesson.source_key or "").removesuffix(f"#{_WHOLE_FILE}")
    return lesson.source or ""
