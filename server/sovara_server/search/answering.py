"""The answer to a query: the selected lessons, with notices and whatever else was asked for."""

from collections.abc import Sequence

from sovara_server.search import prompt
from sovara_server.search.query import Query
from sovara_server.search.ranking import Ranking
from sovara_server.search.selection import Selection
from sovara_server.search.why_not import why_not
from sovara_wire.plurals import counted
from sovara_wire.retrieval import Answer, LeftOut, Retrieve

_LISTED_LEFT_OUT = 50


def answer(
    ranking: Ranking,
    request: Retrieve,
    selection: Selection,
    revision_id: str,
    keywords_only_because: str | None = None,
    more_notices: Sequence[str] = (),
    footer: str | None = None,
) -> Answer:
    query, left_out = ranking.query, selection.left_out
    notices = list(query.notices)
    notices += [
        f"There is no lesson under {path}." for path in ranking.index.without_lessons(query.paths)
    ]
    notices += more_notices
    if keywords_only_because:
        notices.append(f"Matched by keywords alone: {keywords_only_because}.")
    result = Answer(
        revision_id=revision_id,
        lessons=selection.hits,
        withdrawn=selection.withdrawn,
        left_out=left_out[:_LISTED_LEFT_OUT],
        keywords_only=keywords_only_because is not None,
        notices=notices + _left_out_notices(left_out, query),
    )
    if request.prompt:
        if footer is None:
            footer = prompt.did_not_fit(len(left_out))
        result.prompt = prompt.block(selection.hits, selection.withdrawn, footer)
    if request.why_not is not None:
        result.why_not = why_not(request.why_not, ranking, selection)
    return result


def _left_out_notices(left_out: list[LeftOut], query: Query) -> list[str]:
    phrases = {
        "always_budget": ("always-on lesson", f"their budget of {query.always_tokens:,} tokens"),
        "token_budget": ("matching lesson", f"the budget of {query.max_tokens:,} tokens"),
        "limit": ("lesson", "the limit"),
        "waiting": ("lesson", "this reply, and will follow"),
    }
    return [
        f"{counted(number, noun)} did not fit in {room}."
        for reason, (noun, room) in phrases.items()
        if (number := sum(lesson.reason == reason for lesson in left_out))
    ]
