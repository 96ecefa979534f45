"""The client's methods for reviews, cases and tests."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Unpack

from sovara_cli.client.jobs import OnProgress, Waiting
from sovara_cli.client.proposals import Guard, Guards, Proposing
from sovara_cli.client.transport import project_route
from sovara_wire.cases import (
    AddCases,
    AddedCases,
    Cases,
    NewCase,
    Question,
    Questions,
    RemoveCases,
    RunTest,
)
from sovara_wire.errors import GateStale, GateUntested
from sovara_wire.proposals import Action, Applied, Apply, RunReview
from sovara_wire.reviews import ProposalTest, Review

Agent = Callable[[Question], str]
_TESTS_BEFORE_GIVING_UP = 3


class Examining(Proposing, Waiting):
    def review(
        self,
        project: str,
        proposal_id: str,
        *,
        model: bool = True,
        on_progress: OnProgress | None = None,
        **guard: Unpack[Guard],
    ) -> Review:
        route = project_route(project, "proposals", proposal_id, "review")
        return self._run_job(project, route, RunReview(model=model, **guard), Review, on_progress)

    def test(
        self,
        project: str,
        proposal_id: str,
        *,
        agent: Agent | None = None,
        on_progress: OnProgress | None = None,
        **guard: Unpack[Guard],
    ) -> ProposalTest:
        """Run the cases with the proposal and without. `agent` answers in place of the model."""
        route, request = project_route(project, "proposals", proposal_id), RunTest(**guard)
        if agent is not None:
            asked = self._run_job(
                project, f"{route}/questions", Action(**guard), Questions
            ).questions
            request.answers = {}
            for question in asked:
                request.answers[question.question_id] = agent(question)
                if on_progress is not None:
                    on_progress(len(request.answers), len(asked))
        return self._run_job(project, f"{route}/test", request, ProposalTest, on_progress)

    def apply_if_passed(
        self,
        project: str,
        proposal_id: str,
        *,
        agent: Agent | None = None,
        on_progress: OnProgress | None = None,
        **guards: Unpack[Guards],
    ) -> Applied:
        """Publish only on a fresh, passed test, which is run first if there is none."""
        request = Apply(require_pass=True, **guards)
        # A saved result may be untested only for want of the agent that is now at hand.
        worth_a_test = (GateStale,) if agent is None else (GateStale, GateUntested)
        for _ in range(_TESTS_BEFORE_GIVING_UP):
            with suppress(*worth_a_test):
                return self._about(project, proposal_id, "apply", Applied, request)
            self.test(
                project,
                proposal_id,
                agent=agent,
                on_progress=on_progress,
                expected_revision=request.expected_revision,
            )
            worth_a_test = (GateStale,)
        return self._about(project, proposal_id, "apply", Applied, request)

    def cases(self, project: str) -> Cases:
        return self._send("GET", project_route(project, "cases"), Cases)

    def add_cases(
        self, project: str, cases: Sequence[NewCase], *, allow_secret: bool = False
    ) -> AddedCases:
        request = AddCases(cases=list(cases), allow_secret=allow_secret)
        return self._send("POST", project_route(project, "cases"), AddedCases, request)

    def remove_cases(self, project: str, case_ids: Sequence[str]) -> Cases:
        request = RemoveCases(case_ids=list(case_ids))
        return self._send("POST", project_route(project, "cases", "remove"), Cases, request)
