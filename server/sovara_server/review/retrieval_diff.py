"""The retrieval diff: each case, against production and against the proposal."""

from typing import NamedTuple

from msgspec import UNSET

from sovara_server.background.jobs import Progress
from sovara_server.proposals.merged_proposal import MergedProposal
from sovara_server.review.cases import as_request
from sovara_server.search.query import read_query
from sovara_wire.cases import Case
from sovara_wire.retrieval import Answer
from sovara_wire.reviews import Named, RetrievalChange


class Replayed(NamedTuple):
    case: Case
    without: Answer
    with_it: Answer


def replay(merged: MergedProposal, progress: Progress) -> list[Replayed]:
    def both(case: Case) -> Replayed:
        request = as_request(case)
        query = read_query(request, merged.project.settings)
        without = merged.engine.answer(merged.production, request, query, merged.project)
        with_it = merged.engine.answer(merged.index, request, query, merged.project)
        return Replayed(case, without, with_it)

    # Otherwise one side might be scored with vectors and the other without.
    merged.engine.await_vectors(merged.index)
    return progress.each(both, merged.cases)


def retrieval_diff(merged: MergedProposal, replayed: list[Replayed]) -> list[RetrievalChange]:
    changes = (_change(merged, *each) for each in replayed)
    return [change for change in changes if change.gained or change.lost or change.pushed_out]


def _change(
    merged: MergedProposal, case: Case, without: Answer, with_it: Answer
) -> RetrievalChange:
    before, after = (
        {hit.lesson_id: Named(hit.lesson_id, hit.title) for hit in side.lessons}
        for side in (without, with_it)
    )
    change = RetrievalChange(case.case_id, label(case), [], [], [])
    change.gained = [named for key, named in after.items() if key not in before]
    for key, named in before.items():
        if key in after:
            continue
        if merged.index.lesson(key) and _is_crowded_out(merged, case, key, with_it):
            change.pushed_out.append(named)
        else:
            change.lost.append(named)
    return change


def _is_crowded_out(merged: MergedProposal, case: Case, lesson_id: str, with_it: Answer) -> bool:
    if any(entry.lesson_id == lesson_id for entry in with_it.left_out):
        return True
    request = as_request(case)
    query = read_query(request, merged.project.settings)
    request.why_not = lesson_id
    why = merged.engine.answer(merged.index, request, query, merged.project).why_not
    return why is not UNSET and why.reason == "limit"


def label(case: Case) -> str:
    """Results are saved for good, where every reader sees them, so none quotes a trace."""
    if case.trace_id is not None:
        return f"The case from trace {case.trace_id}"
    return (case.input or case.command or ", ".join(case.files))[:300]
