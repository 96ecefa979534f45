"""Operations for reviews, cases and tests."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Unpack

from sovara_cli.client.jobs import OnProgress, run_job
from sovara_cli.client.proposals import Guard, Guards
from sovara_cli.client.sending import Sender
from sovara_wire import endpoints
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


async def review(
    sender: Sender,
    project: str,
    proposal_id: str,
    *,
    model: bool = True,
    on_progress: OnProgress | None = None,
    **guard: Unpack[Guard],
) -> Review:
    """Run the checks on a proposal, and wait for the result."""
    return await run_job(
        sender,
        endpoints.REVIEW,
        RunReview(model=model, **guard),
        Review,
        on_progress,
        project=project,
        proposal=proposal_id,
    )


async def test(
    sender: Sender,
    project: str,
    proposal_id: str,
    *,
    agent: Agent | None = None,
    on_progress: OnProgress | None = None,
    **guard: Unpack[Guard],
) -> ProposalTest:
    """Run the cases with the proposal and without. `agent` answers in place of the model."""
    request = RunTest(**guard)
    if agent is not None:
        listed = await run_job(
            sender,
            endpoints.LIST_QUESTIONS,
            Action(**guard),
            Questions,
            project=project,
            proposal=proposal_id,
        )
        request.answers = {}
        for question in listed.questions:
            answer = await sender.transport.work(partial(agent, question))
            request.answers[question.question_id] = answer
            if on_progress is not None:
                on_progress(len(request.answers), len(listed.questions))
    return await run_job(
        sender,
        endpoints.TEST,
        request,
        ProposalTest,
        on_progress,
        project=project,
        proposal=proposal_id,
    )


async def apply_if_passed(
    sender: Sender,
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
            return await sender.send(
                endpoints.APPLY, request, project=project, proposal=proposal_id
            )
        await test(
            sender,
            project,
            proposal_id,
            agent=agent,
            on_progress=on_progress,
            expected_revision=request.expected_revision,
        )
        worth_a_test = (GateStale,)
    return await sender.send(endpoints.APPLY, request, project=project, proposal=proposal_id)


async def cases(sender: Sender, project: str) -> Cases:
    """List the project's golden cases, oldest first."""
    return await sender.send(endpoints.LIST_CASES, project=project)


async def add_cases(
    sender: Sender, project: str, cases: Sequence[NewCase], *, allow_secret: bool = False
) -> AddedCases:
    """Add golden cases, all of them or none. A case that exists is not added again."""
    request = AddCases(cases=list(cases), allow_secret=allow_secret)
    return await sender.send(endpoints.ADD_CASES, request, project=project)


async def remove_cases(sender: Sender, project: str, case_ids: Sequence[str]) -> Cases:
    """Remove golden cases, and return them."""
    request = RemoveCases(case_ids=list(case_ids))
    return await sender.send(endpoints.REMOVE_CASES, request, project=project)
