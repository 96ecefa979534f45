"""Having the model read the flagged runs, in as many calls as they need, and draft changes.

There is at most one call for each run, and one more that joins the drafts of the others.
"""

from collections.abc import Callable
from itertools import chain, zip_longest
from typing import Any, NamedTuple

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from sovara_server.background.jobs import Progress
from sovara_server.language_model.context_window import first_that_fit, json_size, require_fit
from sovara_server.language_model.gateway import Gateway
from sovara_server.learning import instructions
from sovara_server.learning.model_input import Reading, in_batches, model_input
from sovara_server.learning.reflected_changes import Suggested
from sovara_wire.reviews import ModelUse

_MOST_DRAFTS_A_CALL = 50
_EARLIER_SHARE = 0.12
_DRAFT_CHARACTERS = 600
_DRAFT_FIELDS_CHARACTERS = 150
_LEAST_DRAFT_CHARACTERS = 120


class Reflection(Struct):
    summary: str
    changes: list[Suggested]


class Choice(Struct):
    groups: list[list[int]]


class Drafts(NamedTuple):
    summary: str
    groups: list[list[Suggested]]
    """A group for each mistake, the most important first. Its best wording comes first."""


def draft_changes(
    gateway: Gateway,
    use: ModelUse,
    progress: Progress,
    write_instructions: Callable[..., str],
    readings: list[Reading],
    earlier: list[dict[str, Any]],
) -> Drafts:
    asked, room = instructions.with_room(gateway, write_instructions, Reflection)
    told = {"earlier": first_that_fit(earlier, int(room * _EARLIER_SHARE))}
    for_runs = room - json_size(told)
    # All are built before any is paid for, since one may not fit.
    prompts = [
        require_fit(model_input(batch, for_runs) | told, room)
        for batch in in_batches(readings, for_runs)
    ]
    replies = progress.each(
        lambda data: gateway.ask(asked, data, Reflection, use), prompts, parallel=True
    )
    summary = "\n".join(dict.fromkeys(reply.summary for reply in replies))
    lists = [reply.changes[:_MOST_DRAFTS_A_CALL] for reply in replies if reply.changes]
    drafts = [draft for draft in chain.from_iterable(zip_longest(*lists)) if draft]
    if len(lists) < 2:
        return Drafts(summary, [[draft] for draft in drafts])
    (groups,) = progress.each(lambda each: _grouped(gateway, use, each), [drafts])
    return Drafts(summary, groups)


def _grouped(gateway: Gateway, use: ModelUse, drafts: list[Suggested]) -> list[list[Suggested]]:
    """The model only sorts here. It can't write, since it no longer sees the policy or the runs."""
    room = gateway.data_room(instructions.CHOOSING, Choice) - json_size({"drafts": []})
    length = room // len(drafts) - _DRAFT_FIELDS_CHARACTERS
    length = min(max(length, _LEAST_DRAFT_CHARACTERS), _DRAFT_CHARACTERS)
    listed = first_that_fit((_listed(*each, length) for each in enumerate(drafts)), room)
    choice = gateway.ask(instructions.CHOOSING, {"drafts": listed}, Choice, use)

    waiting, groups = dict(enumerate(drafts)), []
    for numbers in choice.groups:
        group = [waiting.pop(number) for number in numbers if number in waiting]
        runs = [cited for draft in group for cited in draft.runs]
        groups.append([replace(draft, runs=[*draft.runs, *runs]) for draft in group])
    return [*filter(None, groups), *([draft] for draft in waiting.values())]


def _listed(number: int, draft: Suggested, length: int) -> dict[str, Any]:
    text = draft.rule
    if draft.diagnosis and draft.is_edit:
        text = str({part: new for part, new in to_builtins(draft.diagnosis.edit).items() if new})
    fields = {
        "action": draft.action,
        "lesson_id": draft.lesson_named,
        "title": draft.title[:length],
        "text": text[:length],
        "runs": len({cited.trace_id for cited in draft.runs}),
    }
    return {"number": number} | {name: value for name, value in fields.items() if value}
