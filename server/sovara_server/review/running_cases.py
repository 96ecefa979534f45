"""The test of a proposal: the project's cases, with it and without."""

from functools import partial
from typing import Literal, TypeVar

from msgspec import Struct

from sovara_server.access.call import ProjectCall
from sovara_server.background.jobs import Jobs, Progress
from sovara_server.corpus import patterns, validation
from sovara_server.corpus.ids import quoted, short
from sovara_server.indexing.engine import Engine
from sovara_server.language_model.context_window import require_fit
from sovara_server.language_model.gateway import Gateway
from sovara_server.proposals import guards, publishing
from sovara_server.proposals.merged_proposal import (
    MergedProposal,
    merge_into_production,
    unapplied_proposal_id,
)
from sovara_server.review.cases import may_read
from sovara_server.review.retrieval_diff import Replayed, label, replay
from sovara_server.review.reviewing import save_result
from sovara_server.services import serves
from sovara_server.store.sql import timestamp
from sovara_wire import endpoints
from sovara_wire.cases import Case, Question, Questions, RunTest
from sovara_wire.errors import StaleRevision
from sovara_wire.jobs import Job
from sovara_wire.plurals import counted
from sovara_wire.proposals import Action
from sovara_wire.retrieval import Answer
from sovara_wire.reviews import CaseOutcome, ModelUse, ProposalTest, TestVerdict

T = TypeVar("T")
_ANSWER_INSTRUCTIONS = """\
You are a team's AI agent. Put in `answer` your reply to `input`, a message from a user. It follows
the conversation in `messages`, and may come with the `files` and the `command` that you are about
to act on. `lessons` are your team's instructions to you: follow each one wherever it applies."""
_JUDGE_INSTRUCTIONS = """\
You grade an agent's `answer` to `input`, which follows the conversation in `messages`. Set `passed`
only if the answer meets `expectation`, and give the `reason` in one sentence."""


class AgentAnswer(Struct):
    answer: str


class Judgement(Struct):
    reason: str
    passed: bool


@serves(endpoints.LIST_QUESTIONS)
def list_questions(
    call: ProjectCall, engine: Engine, jobs: Jobs, proposal: str, request: Action
) -> Job:
    """Start listing what the caller's own agent must answer for a test."""
    key = unapplied_proposal_id(call, proposal, request.expected_revision)

    def work(progress: Progress) -> Questions:
        _, replayed = _replayed(call, engine, key, request.expected_revision, progress)
        answerable = [each for each in replayed if may_read(call.caller, each.case)]
        return Questions([question for _, question in _questions(answerable).values()])

    return jobs.start(call, "test", work)


@serves(endpoints.TEST)
def test(
    call: ProjectCall, engine: Engine, gateway: Gateway, jobs: Jobs, proposal: str, request: RunTest
) -> Job:
    """Start a test, whose result is saved with the proposal. The server never runs a command."""
    key = unapplied_proposal_id(call, proposal, request.expected_revision)
    return jobs.start(call, "test", partial(run_test, call, engine, gateway, key, request))


def run_test(
    call: ProjectCall,
    engine: Engine,
    gateway: Gateway,
    proposal_id: str,
    request: RunTest,
    progress: Progress,
) -> ProposalTest:
    merged, replayed = _replayed(call, engine, proposal_id, request.expected_revision, progress)
    result = run_cases(merged, replayed, gateway, progress, request)
    save_result(call, proposal_id, result, "tested", result.summary)
    return result


def run_cases(
    merged: MergedProposal,
    replayed: list[Replayed],
    gateway: Gateway,
    progress: Progress,
    request: RunTest,
    *,
    with_model: bool = True,
) -> ProposalTest:
    call = merged.call
    use = gateway.meter() if with_model and gateway.name is not None else None
    runnable = [each for each in replayed if use or _needs_no_model(each.case, request)]
    if request.answers is not None:
        # The caller's agent was not asked what the caller may not read.
        runnable = [
            each
            for each in runnable
            if may_read(call.caller, each.case) or not each.case.expects_answer
        ]
    questions = _questions(runnable)
    if request.answers is not None and questions.keys() - request.answers.keys():
        raise StaleRevision(
            "The proposal, production or the cases changed while the agent was answering.",
            hint="Run the test again.",
            **guards.current_revisions(merged.project, merged.proposal),
        )
    grade = partial(_grade, gateway, use, request.answers)
    grades = progress.each(grade, questions.values(), parallel=True)
    faults = dict(zip(questions, grades, strict=True))
    outcomes = [_outcome(each, faults) for each in runnable]
    passed_with = sum(outcome.passed_with for outcome in outcomes)
    passed_without = sum(outcome.passed_without for outcome in outcomes)
    skipped = len(replayed) - len(runnable)
    verdict, summary = _verdict(len(outcomes), passed_with, passed_without, skipped)
    answered_by: Literal["server", "publisher", "proposer"] = "server"
    if request.answers is not None and questions:
        answered_by = "publisher" if call.caller.has("publisher") else "proposer"
    used_model = use and questions and (request.answers is None or use.input_tokens)
    return ProposalTest(
        verdict=verdict,
        summary=summary,
        cases=len(outcomes),
        passed_with=passed_with,
        passed_without=passed_without,
        answers_passed=sum(
            outcome.passed_with and each.case.expects_answer
            for each, outcome in zip(runnable, outcomes, strict=True)
        ),
        skipped=skipped,
        changed=[outcome for outcome in outcomes if outcome.passed_with != outcome.passed_without],
        answered_by=answered_by,
        answerer_id=None if answered_by == "server" else call.caller.user_id,
        model=use if used_model else None,
        tested_at=timestamp(),
        **merged.versions(),
    )


def _replayed(
    call: ProjectCall, engine: Engine, proposal_id: str, expected: str | None, progress: Progress
) -> tuple[MergedProposal, list[Replayed]]:
    merged = merge_into_production(call, engine, proposal_id, expected)
    publishing.without_conflicts(
        merged.merge, merged.project, merged.proposal, "nothing was tested"
    )
    return merged, replay(merged, progress)


def _needs_no_model(case: Case, request: RunTest) -> bool:
    return not case.expects_answer or (request.answers is not None and case.judge is None)


def _question(case: Case, side: Answer) -> Question:
    """Named by what the agent reads, so that chance can't tell two equal sides apart."""
    texts = (f"{hit.title}\n{hit.when_to_use}\n{hit.content}" for hit in side.lessons)
    key = validation.digest(case.case_id, *texts).hex()
    return Question(key, case.input, case.files, case.command, side.lessons, case.messages)


def _questions(replayed: list[Replayed]) -> dict[str, tuple[Case, Question]]:
    questions = {}
    for case, without, with_it in replayed:
        if case.expects_answer:
            for question in (_question(case, without), _question(case, with_it)):
                questions[question.question_id] = case, question
    return questions


def _grade(
    gateway: Gateway,
    use: ModelUse | None,
    answers: dict[str, str] | None,
    asked: tuple[Case, Question],
) -> str | None:
    """What is wrong with the answer to a question, if anything."""
    case, question = asked
    if answers is None:
        assert use is not None
        lessons = [
            {"title": hit.title, "when_to_use": hit.when_to_use, "content": hit.content}
            for hit in question.lessons
        ]
        data = {
            "messages": case.messages,
            "input": case.input,
            "files": case.files,
            "command": case.command,
            "lessons": lessons,
        }
        answer = _ask_whole(gateway, _ANSWER_INSTRUCTIONS, data, AgentAnswer, use, acts=True).answer
    else:
        answer = answers[question.question_id]
    for text in case.contains:
        if text.casefold() not in answer.casefold():
            return f"the answer lacks {quoted(text)}"
    if case.pattern is not None and not patterns.compiled(case.pattern).search(answer):
        return f"the answer doesn't match {quoted(case.pattern)}"
    if case.judge is not None:
        assert use is not None
        graded = {
            "messages": case.messages,
            "input": case.input,
            "answer": answer,
            "expectation": case.judge,
        }
        judgement = _ask_whole(gateway, _JUDGE_INSTRUCTIONS, graded, Judgement, use)
        if not judgement.passed and case.trace_id is not None:
            # The reason could quote the trace, and is saved where every reader sees it.
            return "the judge rejects the answer"
        if not judgement.passed:
            return f"the judge says {quoted(judgement.reason, 300)}"
    return None


def _ask_whole(
    gateway: Gateway,
    instructions: str,
    data: object,
    reply: type[T],
    use: ModelUse,
    *,
    acts: bool = False,
) -> T:
    """Nothing is cut to fit, since that would test something other than the proposal."""
    whole = require_fit(data, gateway.data_room(instructions, reply))
    return gateway.ask(instructions, whole, reply, use, acts_on_data=acts)


def _outcome(replayed: Replayed, faults: dict[str, str | None]) -> CaseOutcome:
    case, *sides = replayed

    def fault(side: Answer) -> str | None:
        # A replacement stands for the inherited lesson, as an edit of an own lesson keeps its ID.
        retrieved = {key for hit in side.lessons for key in (hit.lesson_id, hit.replaces)}
        for key in case.must_retrieve:
            if key not in retrieved:
                return f"lesson {short(key)} is not retrieved"
        for hit in side.lessons:
            is_unwanted = any(
                key in case.must_not_retrieve for key in (hit.lesson_id, hit.replaces)
            )
            if is_unwanted or (case.retrieves_nothing and not hit.always):
                return f"{quoted(hit.title)} is retrieved"
        return faults[_question(case, side).question_id] if case.expects_answer else None

    without, with_it = map(fault, sides)
    reason = ""
    if with_it:
        reason = f"With it, {with_it}."
    elif without:
        reason = f"Without it, {without}."
    return CaseOutcome(case.case_id, label(case), with_it is None, without is None, reason)


def _verdict(cases: int, with_it: int, without: int, skipped: int) -> tuple[TestVerdict, str]:
    comparison = f"{with_it:,} of {cases:,} with it, {without:,} without"
    if with_it < without or (cases and not with_it):
        return "failed", f"failed: {comparison}"
    if skipped:
        cause = f"{counted(skipped, 'case')} could not run without a model or --run"
        return "untested", f"untested: {cause}" + (f"; of the rest, {comparison}" if cases else "")
    if not cases:
        return "untested", "untested: the project has no cases"
    return "passed", f"passed: {comparison}"
