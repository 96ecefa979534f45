"""Operations for capture, candidates, reflection and gaps."""

from collections.abc import Sequence
from typing import Literal, Unpack

from msgspec import to_builtins

from sovara_cli.client.editing import EditOptions
from sovara_cli.client.jobs import OnProgress, run_job
from sovara_cli.client.sending import Sender
from sovara_wire import codec, endpoints
from sovara_wire.credentials import redact_all
from sovara_wire.edits import Saved
from sovara_wire.learning import (
    Brief,
    Candidates,
    CandidateState,
    Capture,
    Captured,
    ChangeMode,
    Decide,
    Decision,
    DraftGap,
    Flagged,
    Gaps,
    ListCandidates,
    ModeStatus,
    PlaceCandidates,
    PlacedCandidates,
    PlacingBrief,
    ProposeCandidates,
    ProposedCandidates,
    ReadRelated,
    Reflected,
    TraceFindings,
)
from sovara_wire.limits import GAPS_FOLDER
from sovara_wire.plans import GivenPlan
from sovara_wire.projects import LearningMode
from sovara_wire.traces import OfTrace


async def capture_brief(sender: Sender, project: str, trace: str) -> Brief:
    """Say what to ask an agent, so that it can hand in findings of its own."""
    return await sender.send(endpoints.CAPTURE_BRIEF, OfTrace(trace=trace), project=project)


async def capture(
    sender: Sender,
    project: str,
    *traces: str,
    findings: TraceFindings | None = None,
    step_count: int | None = None,
    skip_bad_citations: bool = False,
    on_progress: OnProgress | None = None,
) -> Captured:
    """Store an agent's `findings` on one trace, or have the server's model read several."""
    if findings is not None:
        findings = codec.convert(redact_all(to_builtins(findings)), TraceFindings, "The findings")
    request = Capture(
        traces=list(traces),
        findings=findings,
        step_count=step_count,
        skip_bad_citations=skip_bad_citations,
    )
    return await run_job(sender, endpoints.CAPTURE, request, Captured, on_progress, project=project)


async def candidates(
    sender: Sender,
    project: str,
    *,
    state: CandidateState | Literal["all"] | None = None,
    trace: str | None = None,
) -> Candidates:
    """List candidate lessons, those with the most evidence first."""
    request = ListCandidates(state=state, trace=trace)
    return await sender.send(endpoints.LIST_CANDIDATES, request, project=project)


async def decide(
    sender: Sender,
    project: str,
    decision: Decision,
    candidate_ids: Sequence[str],
    *,
    path: str = "",
) -> Candidates:
    """Choose or dismiss candidates, or undo that decision."""
    request = Decide(candidate_ids=list(candidate_ids), decision=decision, path=path)
    return await sender.send(endpoints.DECIDE, request, project=project)


async def placing_brief(
    sender: Sender, project: str, candidate_ids: Sequence[str] = ()
) -> PlacingBrief:
    """Read candidates with their related lessons in full, for whoever will make their plans."""
    request = ReadRelated(candidates=",".join(candidate_ids))
    return await sender.send(endpoints.PLACING_BRIEF, request, project=project)


async def place_candidates(
    sender: Sender,
    project: str,
    candidate_ids: Sequence[str] = (),
    *,
    plans: Sequence[GivenPlan] | None = None,
    on_progress: OnProgress | None = None,
) -> PlacedCandidates:
    """Store your own `plans` for candidates, or have the server's language model make them."""
    request = PlaceCandidates(
        plans=None if plans is None else list(plans), candidate_ids=list(candidate_ids)
    )
    return await run_job(
        sender, endpoints.PLACE_CANDIDATES, request, PlacedCandidates, on_progress, project=project
    )


async def propose_candidates(
    sender: Sender, project: str, *, path: str = "captured"
) -> ProposedCandidates:
    """Turn the chosen candidates into one proposal."""
    return await run_job(
        sender,
        endpoints.PROPOSE_CANDIDATES,
        ProposeCandidates(path=path),
        ProposedCandidates,
        project=project,
    )


async def learning_mode(
    sender: Sender, project: str, mode: LearningMode | None = None
) -> ModeStatus:
    """Show the project's learning mode, or set it."""
    if mode is None:
        return await sender.send(endpoints.SHOW_MODE, project=project)
    return await sender.send(endpoints.CHANGE_MODE, ChangeMode(mode=mode), project=project)


async def flagged(sender: Sender, project: str) -> Flagged:
    """List recent runs that errored, went unresolved or were marked down."""
    return await sender.send(endpoints.LIST_FLAGGED, project=project)


async def reflect(
    sender: Sender, project: str, *, on_progress: OnProgress | None = None
) -> Reflected:
    """Have the language model learn rules from the flagged runs, and wait for the result."""
    return await run_job(sender, endpoints.REFLECT, None, Reflected, on_progress, project=project)


async def gaps(sender: Sender, project: str) -> Gaps:
    """List answers that people liked and that no lesson supported."""
    return await sender.send(endpoints.LIST_GAPS, project=project)


async def draft_gap(
    sender: Sender,
    project: str,
    gap_id: str,
    *,
    path: str = GAPS_FOLDER,
    content: str | None = None,
    title: str | None = None,
    when_to_use: str | None = None,
    **options: Unpack[EditOptions],
) -> Saved:
    """Propose a gap's answer as a lesson."""
    request = DraftGap(
        gap_id=gap_id,
        path=path,
        content=content,
        title=title,
        when_to_use=when_to_use,
        **options,
    )
    return await sender.send(endpoints.DRAFT_GAP, request, project=project)
