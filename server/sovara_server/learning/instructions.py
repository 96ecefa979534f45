"""What capture and reflection ask of a model. They share how to read a run and write a rule."""

from collections.abc import Callable

from sovara_server.language_model.gateway import Gateway
from sovara_server.learning.suggested_examples import WHAT_TO_WRITE

# With less room than this for the data, the advice would cost steps that matter more.
_ROOM_FOR_ADVICE = 12_000

_READING = """\
`policy` has the agent's system prompts, and `known_lessons` its team's lessons. A run's \
`delivered` says which of those it got, and when. In a tool step, `text` is the input.
First find what the agent did wrong, by the policy, `groundtruth` and the user's words. It is \
often a call that succeeded. Then give a `diagnosis` with a `cause`:
- `missing`: no known lesson covers it (the policy is not a lesson). Write a new rule.
- `not_retrieved`: the lesson `lesson_id` covers it, but had not been delivered. Its `edit` adds \
`examples` or `triggers` that would have found it, and corrects its text or `when_to_use` if wrong.
- `ignored`: it had been delivered, and was not followed or misled. Its `edit` puts `new_text` in \
place of `old_text` (a short passage, copied exactly) or has `added_text`; or sets `pause`, with a \
command or file trigger.
Leave unneeded fields empty. A rule covers one mistake, in general terms. It is true to the \
policy, invents nothing, repeats no known lesson, and has no name, ID, credential or other detail \
of one customer or run."""

_ADVICE = """\
To find the mistake:
- Check each call that changed something, and each promise, refusal or figure that the agent gave, \
against the policy's conditions and the facts in earlier results. Look also for a required step \
that was skipped. Nobody may have complained, and a user's pressure or claim changes no policy.
- An error that the agent could not have avoided, and a refusal that the policy demands, are no \
mistakes. A note says where something was left out; conclude nothing from its absence.
To write a change that can be published as it is:
- Say what to do or check, and when, as an instruction: "Before X, check Y. If Z, do W instead." \
An agent that had read it would not have made this mistake, and would still act rightly in the \
cases that the policy allows.
- Keep the policy's conditions, exceptions and figures exactly. Add no limit, step, tool or reason \
that the policy and the run don't give. Name a tool or a field where that helps.
- It must stand alone: don't mention the run, a step, "the policy above" or the ground truth.
- The title names the rule in a few words, such as "Check stock before promising a date". \
`when_to_use` is one sentence on the situation before the mistake, not a repeat of the rule.
- Give one change for each real mistake, and usually there is just one. Add nothing for what went \
well or for general good practice.
- Don't write a new rule for what a known lesson covers; edit that lesson, as little as will do. \
At least half of its words must stay.
- A lesson is found by comparing a request with its `when_to_use` and examples. If that \
`when_to_use` doesn't describe the situation of this mistake, give a new one that does, and that \
keeps any other situation in which the lesson is needed. Examples in an edit are made up, like a \
rule's: ordinary ways to ask for that same thing, not this user's wording.
- A keyword trigger delivers the lesson for every request that has it. So usually add none, and \
add only a term of the subject itself, such as "chargeback", never one user's turn of phrase. \
Command triggers (RE2), file triggers (globs) and `pause` work only for a coding assistant's shell \
commands and files.
- Saying an ignored lesson again, or more loudly, doesn't help. Give it what the agent lacked: the \
sign by which to recognise the case, the exact call to make, or the check before answering."""

_CAPTURE = """\
Draw lessons from this record of an AI agent's run, for other agents of the same team.
{shared}
Give a `summary` of at most {summary} characters, and at most {most} `candidates`, or none if \
nothing was learnt. A correction by the user, or a way round a failure, is worth one too. Each has:
- `rule`, of at most {rule} characters, a `title` and `when_to_use`, whatever its cause;
- `examples`: {examples};
- `evidence`: what happened, in at most {evidence} characters, and `steps`, the \
numbers that show it;
- `scope`: `personal` for one person's preference, `one_off` for a fact of this run alone, and \
otherwise `general`."""

_REFLECTION = """\
`runs` are records of an AI agent's work that went wrong.
{shared}
Give a short `summary`, and at most {most} `changes`, or none if no mistake is clear. Runs with \
the same mistake share one change. Put the commonest and most harmful first. An `action` is:
- `add`, for `missing`: a `rule` of at most {rule} characters (a longer one is discarded), a \
`title` of at most {title}, `when_to_use` of at most {when}, and `examples`: {examples};
- `edit`, for the other causes;
- `reword` (with a whole new `rule`) or `retire`, for a `learned` lesson that is wrong, by \
`lesson_id`.
Each cites in `runs` the `trace_id` and `step` of the mistake. Propose nothing for a mistake that \
an `always` lesson covers which was not delivered, since that is newer than the run. `earlier` has \
changes that await review or were rejected: repeat none, and heed the reasons."""

CHOOSING = """\
`drafts` are changes to an AI agent's lessons. They were written separately, from different failed \
runs, so several may address the same mistake. Put the `number` of every draft into exactly one of \
`groups`. Drafts share a group only if one of them would prevent the others' mistakes too, and \
that one comes first in its group. Order the groups by how many runs they explain, then by harm."""


def with_room(gateway: Gateway, write: Callable[..., str], reply: type) -> tuple[str, int]:
    """The fullest instructions that the model's context allows, and the room left for data."""
    text = write(with_advice=True)
    if gateway.data_room(text, reply) < _ROOM_FOR_ADVICE:
        text = write(with_advice=False)
    return text, gateway.data_room(text, reply)


def for_capture(*, with_advice: bool, **limits: int) -> str:
    return _CAPTURE.format(shared=_shared(with_advice), examples=WHAT_TO_WRITE, **limits)


def for_reflection(*, with_advice: bool, **limits: int) -> str:
    return _REFLECTION.format(shared=_shared(with_advice), examples=WHAT_TO_WRITE, **limits)


def _shared(with_advice: bool) -> str:
    return f"{_READING}\n{_ADVICE}" if with_advice else _READING
