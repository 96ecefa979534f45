"""The review and the golden cases, run on a sync's plan. No proposal is made or changed."""

from sovara_server.access.call import ProjectCall
from sovara_server.background.jobs import Progress
from sovara_server.corpus.overlay import Overlay
from sovara_server.indexing.engine import Engine
from sovara_server.language_model.gateway import Gateway
from sovara_server.proposals.merged_proposal import merge_unsaved
from sovara_server.review.retrieval_diff import replay
from sovara_server.review.reviewing import review_of
from sovara_server.review.running_cases import run_cases
from sovara_server.store.proposals import ProposalRow
from sovara_wire.cases import RunTest
from sovara_wire.errors import ModelFailed
from sovara_wire.sync import Behaviour


def check_behaviour(
    call: ProjectCall,
    engine: Engine,
    gateway: Gateway,
    stand_in: ProposalRow,
    overlay: Overlay,
    with_model: bool,
    progress: Progress,
) -> Behaviour:
    merged = merge_unsaved(call, engine, stand_in, overlay)
    replayed = replay(merged, progress)
    review = review_of(merged, replayed, gateway, progress, with_model)
    if review.model_review.status == "failed":
        raise ModelFailed(review.model_review.message, hint="Retry, or leave out --model.")
    return Behaviour(
        review=review,
        test=run_cases(merged, replayed, gateway, progress, RunTest(), with_model=with_model),
        withheld_cases=len(merged.all_cases) - len(merged.cases),
    )
