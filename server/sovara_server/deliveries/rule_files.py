"""What a checkout's rule files mean for the lessons that were imported from them."""

from collections.abc import Iterable

from sovara_server.deliveries.memory import Memory, version_of
from sovara_server.search.index import Index
from sovara_wire.imported_fields import to_check
from sovara_wire.lessons import Lesson
from sovara_wire.retrieval import Checkout, CheckoutState, ToCheck


class RuleFiles:
    """Only the client can read the files, so it is asked before a lesson is sent or enforced."""

    def __init__(self, checkout: Checkout | None, memory: Memory) -> None:
        self._checkout = checkout
        self._checked = checkout.checked if checkout else {}
        self._memory = memory
        self._here = checkout.repository if checkout else None

    def remember(self, index: Index, other_side: Index | None) -> None:
        """In a trial, the checkout is also asked about lessons that only the `other_side` has."""
        if self._checkout and self._checkout.dropped:
            self._memory.loaded.clear()
        for lesson_id, state in self._checked.items():
            lesson = index.lesson(lesson_id)
            if lesson is None and other_side is not None:
                lesson = other_side.lesson(lesson_id)
            if lesson is None or not self._follows_file(lesson):
                continue
            self._memory.held_back.discard(lesson_id)
            if state == "loaded":
                # It stays in the model's context, whatever becomes of the file.
                self._memory.loaded.add(version_of(lesson))
            elif state != "not_loaded":
                self._memory.held_back.add(lesson_id)

    def is_foreign(self, lesson: Lesson) -> bool:
        """Whether it came from another repository, and is meant for that one alone."""
        there = lesson.imported_from.repository if lesson.imported_from else None
        return bool(self._here and there and self._here != there and not _is_for_all(lesson))

    def applies(self, lesson: Lesson) -> bool:
        return not self.is_foreign(lesson) and self._state(lesson) != "gone"

    def may_send(self, lesson: Lesson) -> bool:
        """Other than as the reason for a refusal."""
        return self._state(lesson) in (None, "not_loaded")

    def was_checked(self, lesson: Lesson) -> bool:
        return self._state(lesson) is not None

    def is_worth_asking(self, lesson: Lesson, *, anew: bool) -> bool:
        """For a lesson that is due at every event: one that was held back waits for a prompt."""
        if self.is_foreign(lesson):
            return False
        return anew or lesson.lesson_id not in self._memory.held_back or lesson.differs_from_file

    def unchecked(self, lessons: Iterable[Lesson]) -> list[ToCheck]:
        return [
            ToCheck(**to_check(lesson, lesson.content))
            for lesson in lessons
            if self._follows_file(lesson) and not self.was_checked(lesson)
        ]

    def outdated_file(self, lesson: Lesson) -> str | None:
        """The file that it came from, if the lesson was changed on the server since."""
        return self._file(lesson) if lesson.differs_from_file else None

    def _file(self, lesson: Lesson) -> str | None:
        """The rule file of this checkout that it came from."""
        source = lesson.imported_from
        if source is None or (_is_for_all(lesson) and source.repository != self._here):
            return None
        return source.file

    def _follows_file(self, lesson: Lesson) -> bool:
        return bool(self._checkout and self._file(lesson) and not lesson.differs_from_file)

    def _state(self, lesson: Lesson) -> CheckoutState | None:
        state = self._checked.get(lesson.lesson_id)
        return state if state and self._follows_file(lesson) else None


def _is_for_all(lesson: Lesson) -> bool:
    """Whether it holds in every repository, whichever one it was imported from."""
    return bool(lesson.inherited or lesson.personal)
