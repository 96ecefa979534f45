"""The client's methods for capture, candidates, reflection and gaps."""

from collections.abc import Sequence
from typing import Literal, Unpack

from msgspec import to_builtins

from sovara_cli.client.editing import EditOptions
from sovara_cli.client.jobs import OnProgress, Waiting
from sovara_cli.client.transport import project_route
from sovara_wire import codec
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
    Findings,
    Flagged,
    Gaps,
    ListCandidates,
    ModeStatus,
    Placed,
    ProposeCandidates,
    Reflected,
)
from sovara_wire.projects import LearningMode
from sovara_wire.traces import OfTrace


class Learning(Waiting):
    def capture_brief(self, project: str, trace: str) -> Brief:
        """What to ask an agent, so that it can hand in findings of its own."""
        route = project_route(project, "traces", "brief")
        return self._send("GET", route, Brief, OfTrace(trace=trace))

    def capture(
        self,
        project: str,
        *traces: str,
        findings: Findings | None = None,
        step_count: int | None = None,
        skip_bad_citations: bool = False,
        on_progress: OnProgress | None = None,
    ) -> Captured:
        """Store an agent's `findings` on one trace, or have the server's model read several."""
        if findings is not None:
            findings = codec.convert(redact_all(to_builtins(findings)), Findings, "The findings")
        request = Capture(
            traces=list(traces),
            findings=findings,
            step_count=step_count,
            skip_bad_citations=skip_bad_citations,
        )
        return self._run_job(
            project, project_route(project, "capture"), request, Captured, on_progress
        )

    def candidates(
        self,
        project: str,
        *,
        state: CandidateState | Literal["all"] | None = None,
        trace: str | None = None,
    ) -> Candidates:
        request = ListCandidates(state=state, trace=trace)
        return self._send("GET", project_route(project, "candidates"), Candidates, request)

    def decide(self, project: str, decision: Decision, candidate_ids: Sequence[str]) -> Candidates:
        request = Decide(candidate_ids=list(candidate_ids), decision=decision)
        return self._send(
            "POST", project_route(project, "candidates", "decide"), Candidates, request
        )

    def propose_candidates(self, project: str, *, path: str = "captured") -> Placed:
        route = project_route(project, "candidates", "propose")
        return self._run_job(project, route, ProposeCandidates(path=path), Placed)

    def learning_mode(self, project: str, mode: LearningMode | None = None) -> ModeStatus:
        """Show the mode, or set it."""
        route = project_route(project, "learning", "mode")
        if mode is None:
            return self._send("GET", route, ModeStatus)
        return self._send("POST", route, ModeStatus, ChangeMode(mode=mode))

    def flagged(self, project: str) -> Flagged:
        return self._send("GET", project_route(project, "learning", "flagged"), Flagged)

    def reflect(self, project: str, *, on_progress: OnProgress | None = None) -> Reflected:
        route = project_route(project, "learning", "reflect")
        return self._run_job(project, route, None, Reflected, on_progress)

    def gaps(self, project: str) -> Gaps:
        return self._send("GET", project_route(project, "learning", "gaps"), Gaps)

    def draft_gap(
        self,
        project: str,
        gap_id: str,
        *,
        path: str = "",
        content: str | None = None,
        title: str | None = None,
        when_to_use: str | None = None,
        **options: Unpack[EditOptions],
    ) -> Saved:
        request = DraftGap(
            gap_id=gap_id,
            path=path,
            content=content,
            title=title,
            when_to_use=when_to_use,
            **options,
        )
        return self._send("POST", project_route(project, "learning", "gaps"), Saved, request)
