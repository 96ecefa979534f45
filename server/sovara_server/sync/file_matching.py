"""Which file is which lesson, though files need no ID and can be renamed."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from itertools import product

from rapidfuzz import fuzz

from sovara_server.corpus.synced_files import File
from sovara_server.sync.likeness import COMPARED_CHARACTERS, MOST_COMPARISONS, SIMILAR_PERCENT
from sovara_wire.lessons import Lesson

_MOST_TIES = 2_500


_MATCH_KEYS: tuple[Callable[[File], Hashable], ...] = (
    lambda file: file.given_id and (file.given_id, file.name),
    lambda file: file.given_id,
    lambda file: (file.name, file.lesson.title, file.lesson.content, file.lesson.when_to_use),
    lambda file: (file.lesson.title, file.lesson.content, file.lesson.when_to_use),
    lambda file: file.name,
    lambda file: file.lesson.content,
    lambda file: file.lesson.title,
)


def match_files(old: list[File], new: list[File]) -> dict[str, File]:
    """For each new file's name, the old file that it continues. The surest key is tried first."""
    pairs: dict[str, File] = {}
    # An export names the lesson of a file that gave no ID, or another project's.
    given = {file.given_id for file in new}
    old = [
        file._replace(given_id=own) if (own := file.lesson.lesson_id) in given else file
        for file in old
    ]
    left, unpaired = ({file.name: file for file in files} for files in (old, new))

    def pair(couples: Iterable[tuple[File, File]]) -> None:
        for file, earlier in couples:
            is_free = file.name in unpaired and earlier.name in left
            if is_free and not _differently_named(file, earlier):
                pairs[unpaired.pop(file.name).name] = left.pop(earlier.name)

    for key in _MATCH_KEYS:
        groups: dict[Hashable, tuple[list[File], list[File]]] = defaultdict(lambda: ([], []))
        for side, files in enumerate((unpaired, left)):
            for file in files.values():
                groups[key(file)][side].append(file)
        for shared, (ours, theirs) in groups.items():
            if not shared:
                continue
            if 1 < len(ours) * len(theirs) <= _MOST_TIES:
                pair(sorted(product(ours, theirs), key=_likeness, reverse=True))
            else:
                pair(zip(ours, theirs, strict=False))
    if len(unpaired) * len(left) <= MOST_COMPARISONS:
        couples = product(unpaired.values(), left.values())
        alike = [(file, old) for file, old in couples if are_alike(file.lesson, old.lesson)]
        pair(sorted(alike, key=_likeness, reverse=True))
    return pairs


def _parts(lesson: Lesson) -> tuple[str, str]:
    return f"{lesson.title} {lesson.when_to_use}", lesson.content[:COMPARED_CHARACTERS]


def _likeness(couple: tuple[File, File]) -> tuple[float, float]:
    file, earlier = couple
    text = sum(map(fuzz.ratio, _parts(file.lesson), _parts(earlier.lesson)))
    return text, fuzz.ratio(file.name, earlier.name)


def are_alike(lesson: Lesson, other: Lesson) -> bool:
    """Short rules share most of their letters by chance, so the rest must agree too."""
    parts = zip(_parts(lesson), _parts(other), strict=True)
    return all(fuzz.ratio(ours, theirs, score_cutoff=SIMILAR_PERCENT) for ours, theirs in parts)


def _differently_named(file: File, earlier: File) -> bool:
    known = (earlier.given_id, earlier.lesson.lesson_id)
    return None not in (file.given_id, earlier.given_id) and file.given_id not in known
