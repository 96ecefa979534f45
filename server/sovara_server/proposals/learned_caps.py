"""The caps of `learned/`, which hold whoever writes there."""

import time
from collections.abc import Iterable

from sovara_server.corpus.ids import quoted
from sovara_server.corpus.overlay import Overlay, Snapshot
from sovara_server.search import budget
from sovara_wire import expiry
from sovara_wire.errors import Invalid
from sovara_wire.lessons import Lesson
from sovara_wire.limits import LEARNED_FOLDER, LEARNED_TOKENS
from sovara_wire.plurals import counted
from sovara_wire.projects import Settings
from sovara_wire.retrieval import Hit

_MAKE_ROOM = f"Remove a rule from {LEARNED_FOLDER} first, or use another folder."


def require_within_caps(corpus: Snapshot, change: Overlay, settings: Settings) -> None:
    """Only growth past a cap is refused, so a folder that is over one can still shrink.

    A change that writes nothing into the folder costs no query.
    """
    written = _rules(change.results())
    if not written:
        return
    before = _rules(corpus.lessons_under(LEARNED_FOLDER))
    after = {key: rule for key, rule in before.items() if key not in change.lessons} | written
    for key, rule in written.items():
        length_before = len(before[key].content) if key in before else 0
        if len(rule.content) > max(settings.learned_characters, length_before):
            raise Invalid(
                f"{quoted(rule.title)} has {len(rule.content):,} characters, and a rule in "
                f"{LEARNED_FOLDER} may have {settings.learned_characters:,} (learned_characters).",
                hint="Shorten it, or put it in another folder.",
            )
    if len(after) > max(settings.learned_rules, len(before)):
        raise Invalid(
            f"{LEARNED_FOLDER} would have {counted(len(after), 'rule')}, "
            f"and may have {settings.learned_rules} (learned_rules).",
            hint=_MAKE_ROOM,
        )
    if learned_tokens(after.values()) > max(LEARNED_TOKENS, learned_tokens(before.values())):
        raise Invalid(
            f"The reflected rules in {LEARNED_FOLDER} would no longer all fit "
            f"their {LEARNED_TOKENS:,} tokens.",
            hint=_MAKE_ROOM,
        )


def learned_tokens(rules: Iterable[Lesson]) -> int:
    """How much of reflection's own always-on budget they take."""
    hits = (rule.shown_as(Hit, score=0, matched=()) for rule in rules)
    return sum(budget.tokens(hit) for hit in hits if budget.is_learned(hit))


def is_in_learned_folder(lesson: Lesson) -> bool:
    return lesson.path.startswith(LEARNED_FOLDER)


def reaches_agents(lesson: Lesson, now: float) -> bool:
    return not lesson.switches_off and expiry.state(lesson.expires_at, now) != "expired"


def _rules(lessons: Iterable[Lesson]) -> dict[str, Lesson]:
    """Those that count towards the caps."""
    now = time.time()
    return {
        lesson.lesson_id: lesson
        for lesson in lessons
        if is_in_learned_folder(lesson) and reaches_agents(lesson, now)
    }
