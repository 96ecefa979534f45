"""Which section of the rule files each imported lesson now belongs to, after renames too."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from itertools import product
from typing import NamedTuple

from sovara_server.sync.likeness import MOST_COMPARISONS, likeness
from sovara_server.sync.rule_fields import origin
from sovara_wire.imported_fields import is_whole_section
from sovara_wire.lessons import Lesson
from sovara_wire.rule_text import RuleText


class Place(NamedTuple):
    file: str
    section: str


def place_of(lesson: Lesson) -> Place:
    return Place(origin(lesson).file, origin(lesson).section)


_MATCH_KEYS: tuple[Callable[[Place, str], Hashable], ...] = (
    lambda place, text_hash: (place, text_hash),
    lambda place, text_hash: (place.file, text_hash),
    lambda place, text_hash: place,
    lambda place, text_hash: text_hash,
)


def match_sections(
    lessons: list[Lesson],
    sections: dict[Place, Lesson],
    moved: set[str],
    renamed: Sequence[tuple[str, str]],
) -> dict[str, Place]:
    """By lesson ID. A lesson whose section is gone is left out."""
    by_place = defaultdict(list)
    for lesson in lessons:
        place = Place(_new_name(origin(lesson).file, renamed), origin(lesson).section)
        by_place[place].append(lesson)
    split = {place: found for place, found in by_place.items() if are_split_rules(found, moved)}
    whole = [(place, found[0]) for place, found in by_place.items() if place not in split]
    matches: dict[str, Place] = {}
    texts = {place: RuleText(section.content) for place, section in sections.items() if split}
    for place, rules in split.items():
        matches |= _match_split_rules(place, rules, texts, by_place)
    free = {place: section for place, section in sections.items() if place not in split}
    for key in _MATCH_KEYS:
        candidates = defaultdict(list)
        for place, section in free.items():
            candidates[key(place, origin(section).content_hash)].append(place)
        for place, lesson in whole:
            found = candidates[key(place, origin(lesson).content_hash)]
            if found and lesson.lesson_id not in matches:
                matches[lesson.lesson_id] = found.pop(0)
                del free[matches[lesson.lesson_id]]
    left = [lesson for _, lesson in whole if lesson.lesson_id not in matches]
    taken = set(matches.values())
    return matches | _match_alike(left, {p: each for p, each in free.items() if p not in taken})


def are_split_rules(lessons: list[Lesson], moved: set[str]) -> bool:
    """Whether one section's lessons are rules within it, and not one lesson for all of it."""
    return len(lessons) > 1 or lessons[0].lesson_id in moved or not is_whole_section(lessons[0])


def _match_split_rules(
    place: Place,
    rules: list[Lesson],
    texts: dict[Place, RuleText],
    by_place: dict[Place, list[Lesson]],
) -> dict[str, Place]:
    """A rule goes where its text is. One whose text is nowhere stays with the others."""
    is_file_there = any(other.file == place.file for other in texts)
    # While its file is there, the same text in another file is a copy and not a move.
    near = [other for other in texts if other.file == place.file or not is_file_there]
    near.sort(key=lambda other: other != place)
    matches = {}
    for rule in rules:
        for other in (other for other in near if texts[other].holds(rule.content)):
            # Text that another section had all along is a rule of its own, under other headings.
            owners = by_place.get(other, []) if other != place else []
            if not any(RuleText(owner.content).holds(rule.content) for owner in owners):
                matches[rule.lesson_id] = other
                break
    if place in texts:
        home = place
    elif matches:
        home = Counter(matches.values()).most_common(1)[0][0]
    else:
        return {}
    return {rule.lesson_id: matches.get(rule.lesson_id, home) for rule in rules}


def _match_alike(lessons: list[Lesson], sections: dict[Place, Lesson]) -> dict[str, Place]:
    """For sections that were both renamed and edited."""
    if len(lessons) * len(sections) > MOST_COMPARISONS:
        return {}
    scored = [
        (score, lesson.lesson_id, place)
        for lesson, (place, section) in product(lessons, sections.items())
        if (score := likeness(lesson.content, section.content))
        # Short rules share most of their letters by chance, so something else must agree too.
        and (place.file == origin(lesson).file or place.section == origin(lesson).section)
    ]
    matches: dict[str, Place] = {}
    for _, lesson_id, place in sorted(scored, key=lambda each: -each[0]):
        if lesson_id not in matches and place not in matches.values():
            matches[lesson_id] = place
    return matches


def _new_name(file: str, renamed: Sequence[tuple[str, str]]) -> str:
    for old, new in ((old.rstrip("/"), new.rstrip("/")) for old, new in renamed):
        if file == old or file.startswith(f"{old}/"):
            return new + file.removeprefix(old)
    return file
