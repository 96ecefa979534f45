"""Which of the ranked lessons go into an answer, within its limit and its budgets."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from msgspec import UNSET

from sovara_server.search import budget, prompt
from sovara_server.search.ranking import Match, Ranking
from sovara_wire import limits
from sovara_wire.lessons import Lesson
from sovara_wire.retrieval import Hit, LeftOut, Retrieve, Withdrawn

# Always-on lessons leave at least this much of a full answer for the best matches.
_TOKENS_KEPT_FOR_MATCHES = 200
_PLACES_KEPT_FOR_MATCHES = 2

IsWithheld = Callable[[Lesson], bool]


class Selection(NamedTuple):
    hits: list[Hit]
    withdrawn: list[Withdrawn]
    left_out: list[LeftOut]
    is_withheld: IsWithheld
    """Whether a lesson was passed over because the asker has it already."""


def select(
    ranking: Ranking,
    request: Retrieve,
    is_withheld: IsWithheld = lambda _: False,
    withdrawn: Sequence[Withdrawn] = (),
) -> Selection:
    """Always-on lessons, then the best matches, in the room that the withdrawals leave."""
    query = ranking.query
    frame = prompt.FRAME_CHARACTERS + sum(len(prompt.withdrawal(gone)) for gone in withdrawn)
    room = ((request.max_characters or limits.ANSWER) - frame) // budget.BYTES_PER_TOKEN

    always_on = [match for match in ranking.always() if not is_withheld(match.lesson)]
    most = request.max_lessons or len(always_on) + query.limit
    places = _places_for_always_on(ranking, len(always_on), most, is_withheld)
    always = budget.Fitted(as_hits(always_on[:places], ranking, request), [], 0)
    if not request.compact:
        always_room = room - _TOKENS_KEPT_FOR_MATCHES
        always = budget.fit_always(always.kept, query.always_tokens, always_room)
    taken = {hit.lesson_id for hit in always.kept}

    def unsent(matches: Iterable[Match]) -> Iterator[Match]:
        return (m for m in matches if m.lesson.lesson_id not in taken and not is_withheld(m.lesson))

    limit = min(query.limit, most - len(always.kept))
    triggered = ranking.by_task(list(unsent(ranking.triggered())))
    best = islice(chain(triggered, unsent(ranking.by_text())), limit)
    matches = budget.Fitted(as_hits(best, ranking, request), [], 0)
    if not request.compact:
        matches_room = min(query.max_tokens, room - always.tokens)
        matches = budget.fit(matches.kept, matches_room, keep_first=True)
    taken.update(hit.lesson_id for hit in matches.kept)

    reasons = (
        ("always_budget", always.left_out),
        ("token_budget", matches.left_out),
        ("limit", [match.lesson for match in always_on[places:] + triggered[limit:]]),
    )
    left_out = {
        lesson.lesson_id: LeftOut(lesson.lesson_id, lesson.title, reason)
        for reason, lessons in reasons
        for lesson in lessons
        if lesson.lesson_id not in taken
    }
    hits = always.kept + matches.kept
    return Selection(hits, list(withdrawn), list(left_out.values()), is_withheld)


def _places_for_always_on(ranking: Ranking, count: int, most: int, is_withheld: IsWithheld) -> int:
    """How many of `count` always-on lessons an answer of at most `most` lessons may have."""
    if not count or count + _PLACES_KEPT_FOR_MATCHES <= most:
        return count
    matches = (match.lesson for match in chain(ranking.triggered(), ranking.by_text()))
    others = (lesson for lesson in matches if not lesson.always and not is_withheld(lesson))
    wanted = len(list(islice(others, _PLACES_KEPT_FOR_MATCHES)))
    return max(most - min(wanted, ranking.query.limit), 0)


def as_hits(matches: Iterable[Match], ranking: Ranking, request: Retrieve) -> list[Hit]:
    return [
        match.lesson.shown_as(
            Hit,
            score=match.score,
            matched=match.matched,
            content=UNSET if request.compact else match.lesson.content,
            explain=ranking.parts(match.lesson) if request.explain else UNSET,
        )
        for match in matches
    ]
