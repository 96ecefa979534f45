"""Answering a request that is not a hook's, and recording the answer before it is sent."""

from collections.abc import Sequence

from msgspec.structs import replace

from sovara_server.deliveries.asked import Asked, Draft
from sovara_server.deliveries.memory import Memory
from sovara_server.deliveries.rule_files import RuleFiles
from sovara_server.deliveries.sessions import DISK_IS_FULL
from sovara_server.search import answering
from sovara_server.search.ranking import Ranking
from sovara_server.search.selection import Selection, select
from sovara_wire.errors import StorageFull
from sovara_wire.lessons import Lesson
from sovara_wire.retrieval import Answer, ToCheck


def answer(asked: Asked, ranking: Ranking, keywords_only_because: str | None) -> Answer:
    request, project, session = asked.request, asked.project, asked.session
    selection, to_check = _select(asked, ranking)
    if to_check:
        return ask_to_check(asked, ranking, to_check)
    notices = []
    if session and asked.delivers:
        try:
            session.record_failure(ranking)
            hits, withdrawn = session.deliver(
                ranking.index, project, ranking.query, selection.hits, selection.withdrawn
            )
            selection = selection._replace(hits=hits, withdrawn=withdrawn)
        except StorageFull:
            notices.append(DISK_IS_FULL)
    return answering.answer(
        ranking, request, selection, project.head_revision_id, keywords_only_because, notices
    )


def draft(asked: Asked, ranking: Ranking) -> Draft:
    if asked.request.call and not asked.request.call.shown:
        return Draft([], [], [])
    selection, to_check = _select(asked, ranking)
    return Draft(selection.hits, selection.withdrawn, to_check)


def ask_to_check(asked: Asked, ranking: Ranking, to_check: Sequence[ToCheck]) -> Answer:
    nothing = Selection([], [], [], bool)
    empty = answering.answer(ranking, asked.request, nothing, asked.project.head_revision_id)
    return replace(empty, to_check=list(to_check))


def _select(asked: Asked, ranking: Ranking) -> tuple[Selection, list[ToCheck]]:
    request, project, session = asked.request, asked.project, asked.session
    index = ranking.index  # Without the lessons that have expired.
    # The question "why not?" is about production, whatever the checkout holds.
    files = RuleFiles(None if request.why_not else request.checkout, Memory())

    def is_withheld(lesson: Lesson) -> bool:
        return not files.applies(lesson) or (session is not None and session.withholds(lesson))

    withdrawn = session.withdrawn(index, project.head_seq) if session and asked.delivers else []
    selection = select(ranking, request, is_withheld, withdrawn)
    selected = filter(None, (index.lesson(hit.lesson_id) for hit in selection.hits))
    return selection, files.unchecked(selected)
