"""What a check says of a sync's plan, beyond its changes. No proposal is made or changed."""

from sovara_server.access.call import Caller, ProjectCall
from sovara_server.background.jobs import Progress
from sovara_server.corpus.overlay import Overlay
from sovara_server.indexing.engine import Engine
from sovara_server.language_model.gateway import Gateway
from sovara_server.layers.stack import Stack
from sovara_server.proposals.merged_proposal import merge_unsaved
from sovara_server.protection.coverage import touched_folders
from sovara_server.review.retrieval_diff import replay
from sovara_server.review.reviewing import review_of
from sovara_server.review.running_cases import run_cases
from sovara_server.store.database import Connection
from sovara_server.store.projects import ProjectRow
from sovara_server.store.proposals import ProposalRow
from sovara_wire import codec, limits
from sovara_wire.cases import RunTest
from sovara_wire.errors import ModelFailed, NotAllowed
from sovara_wire.sync import Behaviour, Protected

_MOST_FOR_A_READER = 2 * limits.MIB


def protected_folders(
    connection: Connection, project: ProjectRow, overlay: Overlay
) -> list[Protected]:
    touched = touched_folders(connection, Stack.read(connection, project), overlay)
    return [
        Protected(folder, None if owner.project_id == project.project_id else owner.name)
        for owner, folder, _ in touched
    ]


def require_small_enough(caller: Caller, overlay: Overlay) -> None:
    """A review embeds and indexes the plan, and a reader must not be able to fill the server."""
    if not caller.has("proposer") and len(codec.encode(overlay.results())) > _MOST_FOR_A_READER:
        raise NotAllowed(
            f"With a reader's token, you can have at most {_MOST_FOR_A_READER // limits.MIB} MiB "
            "of changed lessons reviewed, and this sync changes more.",
            hint="Use a proposer's token, or leave out --review.",
        )


def behaviour(
    call: ProjectCall,
    engine: Engine,
    gateway: Gateway,
    stand_in: ProposalRow,
    overlay: Overlay,
    with_model: bool,
    progress: Progress,
) -> Behaviour:
    """The review and the golden cases, as if `stand_in` held the overlay."""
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
