"""A golden case from a trace: its conversation up to one step."""

from msgspec.structs import replace

from sovara_cli.client.sending import Sender
from sovara_cli.client.tracing import probe
from sovara_wire import limits
from sovara_wire.cases import NewCase
from sovara_wire.conversation import Message, recent_turns
from sovara_wire.errors import Invalid, NotFound
from sovara_wire.traces import Step


async def case_from_trace(
    sender: Sender,
    project: str,
    trace: str,
    *,
    step: str | None = None,
    case: NewCase | None = None,
) -> NewCase:
    """Make a golden case from a trace, with the expectations of `case`. `add_cases` saves it."""
    run = await probe(sender, project, trace)
    numbers = [each.step for each in run.steps]
    if step is not None and step not in numbers:
        raise NotFound(f"The trace has no step {step!r}.", hint="`sovara probe` shows its steps.")
    judged = _judged_position(run.steps)
    asked = _question_position(run.steps, judged if step is None else numbers.index(step))
    case = replace(case or NewCase(), trace_id=run.trace_id)
    if asked is not None:
        case.input = case.input or run.steps[asked].text
        case.messages = _conversation_before(run.steps, asked)
    elif not (case.input or case.files or case.command):
        raise Invalid(
            "The user has said nothing by that step.", hint="Give a later --step, or the input."
        )
    if run.groundtruth and not case.expects_answer:
        if asked == _question_position(run.steps, judged):
            case.judge = f"It agrees with this: {run.groundtruth}"[: limits.NOTE]
        elif not (case.must_retrieve or case.must_not_retrieve or case.retrieves_nothing):
            raise Invalid(
                f"The trace's ground truth is for step {numbers[judged]}, so a case for step "
                f"{step} would expect nothing.",
                hint="Say what it expects, as with --judge, --contains or --must-retrieve.",
            )
    return case


def _judged_position(steps: list[Step]) -> int:
    """What a ground truth speaks of: the first step marked down, or else the agent's last."""
    marked_down = [at for at, step in enumerate(steps) if step.feedback == "down"]
    by_agent = [at for at, step in enumerate(steps) if step.kind in ("assistant", "tool")]
    if marked_down:
        return marked_down[0]
    return by_agent[-1] if by_agent else len(steps) - 1


def _question_position(steps: list[Step], position: int) -> int | None:
    """The user's last message by then. One inside another step is an agent's, to a subagent."""
    asked = [at for at, step in enumerate(steps[: position + 1]) if step.kind == "user"]
    return max(asked, key=lambda at: (-steps[at].depth, at), default=None)


def _conversation_before(steps: list[Step], position: int) -> list[Message]:
    deepest = steps[position].depth
    spoken = [Message(step.kind, step.text) for step in steps[:position] if step.depth <= deepest]
    return recent_turns([turn for turn in spoken if turn.role in ("user", "assistant")])
