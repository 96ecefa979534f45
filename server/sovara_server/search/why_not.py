"""Why a lesson is not in an answer."""

from itertools import islice

from sovara_server.corpus import ids, paths
from sovara_server.search.example_offer import example_offer
from sovara_server.search.index import Index
from sovara_server.search.ranking import Ranking
from sovara_server.search.relevance import LEAST_SUBJECT
from sovara_server.search.selection import Selection
from sovara_server.search.words import is_bare_reply
from sovara_wire import expiry
from sovara_wire.errors import NotFound
from sovara_wire.lessons import Lesson
from sovara_wire.retrieval import ScoreParts, WhyNot


def why_not(typed_id: str, ranking: Ranking, selection: Selection) -> WhyNot:
    lesson = find_lesson(ranking.index, typed_id)
    if lesson.expires_at and lesson.lesson_id in ranking.index.expired:
        message = f"It expired on {expiry.shown(lesson.expires_at)}."
        return WhyNot(lesson.lesson_id, "expired", message, ScoreParts(0, 0, None, ranking.floor))
    reason, message = _reason(lesson, ranking, selection)
    why = WhyNot(lesson.lesson_id, reason, message, ranking.parts(lesson))
    if _lost_on_text(why, ranking, selection):
        why.add_example = example_offer(lesson, ranking.request)
    return why


def _lost_on_text(why: WhyNot, ranking: Ranking, selection: Selection) -> bool:
    """Whether a closer match would have brought it. None outranks a trigger, or scores 1."""
    if why.reason == "limit":
        return any(hit.matched == ("text",) for hit in selection.hits)
    return why.reason == "below_floor" and (ranking.query.min_score or 0) < 1


def find_lesson(index: Index, typed: str) -> Lesson:
    prefix = ids.parse_prefix(typed, "lesson")
    keys = (key for key in list(index.table.versions) if prefix and key.startswith(prefix))
    lessons = (index.lesson(key) or index.expired.get(key) for key in keys)
    found = list(islice(filter(None, lessons), 5))
    ids.require_one([lesson.lesson_id for lesson in found], typed, "lesson")
    if not found:
        raise NotFound(
            f"There is no lesson {ids.quoted(typed)} to retrieve.",
            hint="It was removed, replaced or switched off, or its proposal has not been "
            "applied yet. To search with a proposal, use `sovara lessons proposals "
            "preview`.",
        )
    return found[0]


def _reason(lesson: Lesson, ranking: Ranking, selection: Selection) -> tuple[str, str]:
    query, key = ranking.query, lesson.lesson_id
    reason = next((entry.reason for entry in selection.left_out if entry.lesson_id == key), None)
    if any(hit.lesson_id == key for hit in selection.hits):
        return "returned", "It is in the answer."
    if not lesson.path.startswith(query.paths):
        outside = " and ".join(query.paths)
        return "path", f"It is in {paths.shown(lesson.path)}, outside {outside}."
    if selection.is_withheld(lesson):
        return "delivered", "This session has already received it."
    if reason == "always_budget":
        return reason, f"Other always-on lessons filled their {query.always_tokens:,} tokens."
    if reason == "token_budget":
        return reason, f"It matched, but did not fit in {query.max_tokens:,} tokens."
    if reason == "limit" or ranking.reaches_floor(lesson):
        return "limit", f"It matched, but the limit of {query.limit} went to better matches."
    if not query.text:
        return "no_trigger", "None of its triggers matched, and there is no text to score."
    return "below_floor", f"None of its triggers matched, and {_why_below_floor(lesson, ranking)}"


def _why_below_floor(lesson: Lesson, ranking: Ranking) -> str:
    parts, is_automatic = ranking.parts(lesson), ranking.query.min_score is None
    advice = "Describe this situation in its when_to_use, or add a trigger."
    if not is_automatic and parts.floor > 1:
        return f"min_score is {parts.floor:g}, which no text reaches: a score is at most 1."
    if is_automatic and is_bare_reply(ranking.request):
        return "the text is only a short reply that names no subject."
    if not parts.relevance:
        return f"it has nothing in common with the text. {advice}"
    if is_automatic and parts.subject < LEAST_SUBJECT:
        return (
            f"no lesson is close to the text: the chance that any covers its subject is "
            f"{parts.subject:.1%}, and {LEAST_SUBJECT:.0%} is needed. {advice}"
        )
    best = next(ranking.by_text(), None)
    closer = f" {ids.quoted(best.lesson.title)} fits the text better." if best else ""
    setter = "" if is_automatic else " that min_score sets"
    return (
        f"the chance that it is relevant is {parts.relevance:.1%}, under the floor of "
        f"{parts.floor:.1%}{setter}.{closer} {advice}"
    )
