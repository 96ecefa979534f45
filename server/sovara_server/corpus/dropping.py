"""Taking some lessons' changes out of an overlay, and which others must go with them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from sovara_server.corpus import paths
from sovara_server.corpus.overlay import LessonEdit, Overlay
from sovara_server.corpus.splitting import split_from
from sovara_wire.lessons import Lesson
from sovara_wire.short_text import one_line

# A shorter line, such as a heading or a brace, is often in two lessons by chance.
_LEAST_WORDS = 4


def without(overlay: Overlay, dropped: Collection[str]) -> Overlay:
    """A folder stays if a lesson now stays in it, and is not made if only those needed it."""
    edits = [overlay.lessons[key] for key in dropped]
    lessons = {key: edit for key, edit in overlay.lessons.items() if key not in dropped}
    staying = paths.with_ancestors(before.path for before, _ in edits if before)
    left_alone = [overlay.folders[path] for path in staying if path in overlay.folders]
    destinations = [after.path for _, after in edits if after]
    destinations += [folder.moved_to for folder in left_alone if folder.moved_to]
    in_doubt = paths.with_ancestors(destinations)
    removed = {
        path: folder
        for path, folder in overlay.folders.items()
        if not folder.after and path not in staying
    }
    needed = paths.with_ancestors(
        [
            *(after.path for _, after in lessons.values() if after),
            *(folder.moved_to for folder in removed.values() if folder.moved_to),
            *(path for path in overlay.created_folders() if path not in in_doubt),
        ]
    )
    created = {path: overlay.folders[path] for path in overlay.created_folders() if path in needed}
    return Overlay(lessons, removed | created)


class Ties:
    """Which of an overlay's changes make sense only with another."""

    def __init__(
        self, overlay: Overlay, merged_into: Mapping[str, str], switched_off: Mapping[str, Lesson]
    ) -> None:
        """`switched_off` has the inherited lesson that each new switch-off takes from agents."""
        self._edits = overlay.lessons
        self._merged_from: defaultdict[str, list[str]] = defaultdict(list)
        for loser, keeper in merged_into.items():
            self._merged_from[keeper].append(loser)
        self._wholes: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        self._holding: defaultdict[str, set[str]] = defaultdict(set)
        self._losing: defaultdict[str, list[str]] = defaultdict(list)
        for key, (before, after) in self._edits.items():
            for whole in self._part_of(key):
                self._wholes[whole].append(key)
            held = _lines(after)
            for line in held:
                self._holding[line].add(key)
            for line in _lines(switched_off.get(key, before)) - held:
                self._losing[line].append(key)

    def going_with(self, dropped: Collection[str]) -> dict[str, str]:
        """The other changes that must be dropped too, each with the reason. Call it once."""
        going, waiting, reasons = set(dropped), list(dropped), {}
        while waiting:
            for other, reason in self._needing(waiting.pop(), going):
                if other not in going:
                    going.add(other)
                    waiting.append(other)
                    reasons[other] = reason
        # A lesson that was both added and merged away is only a link in a chain.
        return {key: reason for key, reason in reasons.items() if key in self._edits}

    def _needing(self, key: str, going: set[str]) -> Iterator[tuple[str, str]]:
        for loser in self._merged_from.get(key, []):
            if loser not in self._edits or self._edits[loser].after is None:
                yield loser, "is merged into it"
        if key not in self._edits:
            return
        for whole in self._part_of(key):
            for other in self._wholes.pop(whole, []):
                yield other, whole[0]
        before, after = self._edits[key]
        for line in _lines(after) - _lines(before):
            self._holding[line].discard(key)
            if not self._holding[line] and going.isdisjoint(self._losing[line]):
                for other in self._losing[line]:
                    yield other, "gives up text to it"

    def _part_of(self, key: str) -> Iterator[tuple[str, str]]:
        """The splits and overrides that a change belongs to: a reason, and what they are about."""
        before, after = edit = self._edits[key]
        if before and after:
            return
        lesson = edit.lesson
        if lesson.overrides:
            yield "overrides the same inherited lesson", lesson.overrides
        # In a revert, it is the pieces that go and their parent that arrives.
        parents = [each for each in split_from(lesson) if _is_reverse(self._edits.get(each), edit)]
        for parent in (key, *parents):
            yield "is part of the same split", parent


def _is_reverse(one: LessonEdit | None, other: LessonEdit) -> bool:
    """Whether one adds a lesson and the other removes one."""
    if one is None:
        return False
    return one.after is None if other.before is None else one.before is None


def _lines(lesson: Lesson | None) -> set[str]:
    """Its whole text and its longer lines, without bullets or spacing."""
    if lesson is None or lesson.switches_off:
        return set()
    lines = (line.lstrip("-*+ \t").split() for line in lesson.content.splitlines())
    longer = {" ".join(words) for words in lines if len(words) >= _LEAST_WORDS}
    return longer | {one_line(lesson.content.lstrip("-*+ \t"))}
