"""From a request to a ranked, budgeted answer."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from functools import partial
from itertools import chain, islice

from msgspec import UNSET

from sovara_server.access.call import ProjectCall
from sovara_server.corpus import ids, paths
from sovara_server.deliveries.sessions import Session
from sovara_server.indexing.engine import Engine
from sovara_server.search import budget, prompt
from sovara_server.search.index import Index
from sovara_server.search.query import Query, read_query
from sovara_server.search.ranking import Match, Ranking
from sovara_server.services import serves
from sovara_server.store.projects import ProjectRow
from sovara_wire import endpoints, limits
from sovara_wire.errors import NotFound, StorageFull
from sovara_wire.lessons import Lesson
from sovara_wire.retrieval import Answer, Hit, LeftOut, Retrieve, WhyNot
from sovara_wire.wording import counted

_LISTED_LEFT_OUT = 50
# Always-on lessons leave at least this much of a full answer for the best match.
_KEPT_FOR_MATCHES = 200
_KEPT_PLACES = 2


@serves(endpoints.RETRIEVE)
def retrieve(call: ProjectCall, engine: Engine, request: Retrieve) -> Answer:
    """Find the published lessons that fit a text, some files or a command."""
    query = read_query(request, call.project.settings)
    session = None
    if request.session is not None:
        engine.expire_deliveries(call.project)
        session = Session(call, request.session, request)
    project, index = engine.current(call.project)
    return answer(engine, index, request, query, project, session)


def answer(
    engine: Engine,
    index: Index,
    request: Retrieve,
    query: Query,
    project: ProjectRow,
    session: Session | None = None,
) -> Answer:
    meaning, shortfall = engine.meaning(index) if query.text else (None, None)
    with engine.turn() if query.text else nullcontext():
        ranking = Ranking(index, query, meaning, project.ineffective)
    if query.path and not ranking.inside.any():
        query.notices.append(f"There is no lesson under {query.path}.")
    # An answer without content delivers nothing, and one that asks why only looks.
    delivering = session if not request.compact and request.why_not is None else None
    withdrawn = delivering.gone(index, project.head_seq) if delivering else []
    frame = prompt.FRAME_CHARACTERS + sum(len(prompt.withdrawal(gone)) for gone in withdrawn)
    room = ((request.max_characters or limits.ANSWER) - frame) // budget.BYTES_PER_TOKEN
    hits, left_out = _choose(
        ranking, request, room, session.withholds if session else lambda _: False
    )
    if delivering:
        try:
            if request.call and request.call.failed:
                triggered = [match.lesson for match in ranking.triggered()]
                covered = bool(triggered or next(ranking.by_text(), None))
                delivering.note_failure(query, triggered, covered=covered)
            hits, withdrawn = delivering.deliver(index, project.head_seq, query, hits, withdrawn)
        except StorageFull:
            query.notices.append("The server's disk is full, so this delivery was not recorded.")
    result = Answer(
        revision_id=project.head_revision_id,
        lessons=hits,
        withdrawn=withdrawn,
        left_out=left_out[:_LISTED_LEFT_OUT],
        keywords_only=shortfall is not None,
        notices=[*query.notices, *filter(None, [shortfall]), *_left_out_notices(left_out, query)],
    )
    if request.prompt:
        result.prompt = prompt.block(hits, withdrawn, len(left_out))
    if request.why_not is not None:
        lesson = _named(index, request.why_not)
        reason, message = _why_not(lesson, ranking, hits, left_out, session)
        result.why_not = WhyNot(lesson.lesson_id, reason, message, ranking.parts(lesson))
    return result


def _choose(
    ranking: Ranking, request: Retrieve, room: int, delivered: Callable[[Lesson], bool]
) -> tuple[list[Hit], list[LeftOut]]:
    query = ranking.query

    def fit(matches: Iterable[Match], into: Callable[[list[Hit]], budget.Fitted]) -> budget.Fitted:
        hits = [_hit(match, ranking, request) for match in matches]
        return budget.Fitted(hits, [], 0) if request.compact else into(hits)

    standing = [match for match in ranking.always() if not delivered(match.lesson)]
    most, crowded_out = request.max_lessons or len(standing) + query.limit, []
    if standing and len(standing) + _KEPT_PLACES > most:
        others = (m for m in chain(ranking.triggered(), ranking.by_text()) if not m.lesson.always)
        wanted = len(list(islice((m for m in others if not delivered(m.lesson)), _KEPT_PLACES)))
        places = max(most - min(wanted, query.limit), 0)
        standing, crowded_out = standing[:places], standing[places:]
    always = fit(
        standing,
        lambda hits: budget.fit_always(hits, query.always_tokens, room - _KEPT_FOR_MATCHES),
    )
    limit = min(query.limit, most - len(always.kept))
    taken = {hit.lesson_id for hit in always.kept}

    def fresh(matches: Iterable[Match]) -> Iterable[Match]:
        return (m for m in matches if m.lesson.lesson_id not in taken and not delivered(m.lesson))

    triggered = list(fresh(ranking.triggered()))
    best = islice(chain(triggered, fresh(ranking.by_text())), limit)
    matches = fit(
        best, partial(budget.fit, room=min(query.max_tokens, room - always.tokens), keep_first=True)
    )
    taken.update(hit.lesson_id for hit in matches.kept)
    reasons = (
        ("always_budget", always.left_out),
        ("token_budget", matches.left_out),
        ("limit", [match.lesson for match in [*crowded_out, *triggered[limit:]]]),
    )
    left_out = {
        lesson.lesson_id: LeftOut(lesson.lesson_id, lesson.title, reason)
        for reason, lessons in reasons
        for lesson in lessons
        if lesson.lesson_id not in taken
    }
    return always.kept + matches.kept, list(left_out.values())


def _hit(match: Match, ranking: Ranking, request: Retrieve) -> Hit:
    return match.lesson.shown_as(
        Hit,
        score=match.score,
        matched=match.matched,
        content=UNSET if request.compact else match.lesson.content,
        explain=ranking.parts(match.lesson) if request.explain else UNSET,
    )


def _left_out_notices(left_out: list[LeftOut], query: Query) -> list[str]:
    wording = {
        "always_budget": ("always-on lesson", f"their budget of {query.always_tokens:,} tokens"),
        "token_budget": ("matching lesson", f"the budget of {query.max_tokens:,} tokens"),
        "limit": ("lesson", "the limit"),
    }
    return [
        f"{counted(number, noun)} did not fit in {room}."
        for reason, (noun, room) in wording.items()
        if (number := sum(lesson.reason == reason for lesson in left_out))
    ]


def _named(index: Index, typed: str) -> Lesson:
    prefix = ids.parse_prefix(typed, "lesson")
    keys = (key for key in list(index.shelf.versions) if prefix and key.startswith(prefix))
    found = list(islice(filter(None, map(index.lesson, keys)), 5))
    ids.require_one([lesson.lesson_id for lesson in found], typed, "lesson")
    if not found:
        raise NotFound(
            f"There is no lesson {ids.quoted(typed)} to retrieve.",
            hint="It was removed, or its proposal is not applied yet; `proposals preview` "
            "searches with a proposal.",
        )
    return found[0]


def _why_not(
    lesson: Lesson,
    ranking: Ranking,
    hits: list[Hit],
    left_out: list[LeftOut],
    session: Session | None,
) -> tuple[str, str]:
    query, key, score = ranking.query, lesson.lesson_id, ranking.text_score(lesson)
    reason = next((entry.reason for entry in left_out if entry.lesson_id == key), None)
    if any(hit.lesson_id == key for hit in hits):
        return "returned", "It is in the answer."
    if not lesson.path.startswith(query.path):
        return "path", f"It is in {paths.shown(lesson.path)}, outside {query.path}."
    if session and session.withholds(lesson):
        return "delivered", "This session has already received it."
    if reason == "always_budget":
        return reason, f"Other always-on lessons filled their {query.always_tokens:,} tokens."
    if reason == "token_budget":
        return reason, f"It matched, but did not fit in {query.max_tokens:,} tokens."
    if reason == "limit" or (score > 0 and score >= ranking.floor):
        return "limit", f"It matched, but the limit of {query.limit} went to better matches."
    if not query.text:
        return "no_trigger", "None of its triggers matched, and there is no text to score."
    return "below_floor", (
        f"None of its triggers matched, and its text score {score:.3f} is under the floor "
        f"of {ranking.floor:.3f}. Word its hint as this situation reads, or add a trigger."
    )
