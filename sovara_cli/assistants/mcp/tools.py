"""The tools. None publishes: a person applies a proposal."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, get_type_hints

from msgspec import UNSET, to_builtins
from msgspec.structs import asdict

from sovara_cli.assistants.mcp import arguments
from sovara_cli.client.api import Client
from sovara_cli.client.reading import RetrieveOptions
from sovara_cli.files import findings
from sovara_cli.files.repository import path_in_repository
from sovara_wire.edits import Saved
from sovara_wire.errors import Invalid, Usage
from sovara_wire.lessons import INPUTS, Evidence, fields_from_inputs
from sovara_wire.retrieval import Answer

INSTRUCTIONS = """\
sovara holds this team's reviewed lessons.

Recall before you act. At the start of a task, and before you edit a file or run a command that \
changes something, call retrieve_lessons with the task, the files or the command, and follow what \
it returns. An empty answer is normal. After a failure, call it with the error's text.

Capture after a failure or a correction, if the next agent would make the same mistake:
1. Look at what went wrong, and confirm the truth with the user.
2. Look for a lesson on it with retrieve_lessons. If there is one, read it with get_lesson and use \
propose_update; if not, use propose_lesson. Say where it came from in trace_id or note. Never \
include a credential.
3. Check with preview_proposal that the situation would retrieve it.
4. Show the user its diff. No tool publishes: nothing changes until the user applies the proposal.\
"""
_LISTED = ("lesson_id", "title", "when_to_use", "path")
_ANSWER_CHARACTERS = 24_000


class Tool(NamedTuple):
    """Its function's name, docstring and type of arguments are what the model sees."""

    run: Callable[[Client, str, Any], object]
    title: str

    @property
    def takes(self) -> type[arguments.Arguments]:
        kind: type[arguments.Arguments] = get_type_hints(self.run)["given"]
        return kind


def retrieve_lessons(client: Client, project: str, given: arguments.Retrieve) -> str:
    """Find the team's published lessons that fit a task, files about to change, a command about
    to run, or an error. Call it before acting. Unrelated text gets none."""
    return _as_text(client.retrieve(project, given.text or None, **_query(given)))


def list_lessons(client: Client, project: str, given: arguments.ListLessons) -> object:
    """List a folder's lessons, without their content, and its child folders."""
    found = client.ls(
        project, given.path, recursive=given.recursive, proposal=given.proposal or None
    )
    lessons = [{name: getattr(lesson, name) for name in _LISTED} for lesson in found.lessons]
    return {"revision_id": found.revision_id, "folders": found.folders, "lessons": lessons}


def get_lesson(client: Client, project: str, given: arguments.Get) -> object:
    """Read a whole lesson, with the revision_id that an update or a removal needs."""
    return client.get(project, given.lesson_id, proposal=given.proposal or None)


def propose_lesson(client: Client, project: str, given: arguments.Create) -> object:
    """Propose a new lesson, once the user has confirmed it and retrieve_lessons shows that none
    covers it. Nothing is published."""
    return _next_step(client.create(project, **_lesson_fields(given)))


def propose_update(client: Client, project: str, given: arguments.Update) -> object:
    """Propose a change to a lesson that you have read with get_lesson. What you leave out is kept;
    triggers and provenance add. Refused if the lesson has changed since. Nothing is published."""
    if to_builtins(given).keys() <= {*arguments.Remove.__struct_fields__}:
        raise Usage("Nothing to change was given.", hint="Pass the fields that should change.")
    fields = _lesson_fields(given)
    fields |= {
        "remove_triggers": given.remove_triggers,
        "expected_revision": given.expected_revision,
    }
    return _next_step(client.update(project, given.lesson_id, **fields))


def propose_removal(client: Client, project: str, given: arguments.Remove) -> object:
    """Propose removing a wrong or outdated lesson that you have read with get_lesson. Refused if
    the lesson has changed since. Nothing is published."""
    saved = client.remove(
        project,
        lesson_ids=[given.lesson_id],
        proposal=given.proposal or None,
        expected_revision=given.expected_revision,
    )
    return _next_step(saved)


def show_diff(client: Client, project: str, given: arguments.Diff) -> object:
    """Show what applying a proposal would change in production, and any conflicts."""
    return client.diff(project, given.proposal)


def preview_proposal(client: Client, project: str, given: arguments.Preview) -> str:
    """Show what retrieve_lessons would answer once a proposal is applied. Use it to check that a
    proposed lesson is found in the situation that it is for."""
    return _as_text(client.preview(project, given.proposal, given.text or None, **_query(given)))


def read_trace(client: Client, project: str, given: arguments.ReadTrace) -> object:
    """Read a recorded run's numbered steps, with what to look for in it. Call it before
    propose_findings, whose evidence must cite these numbers."""
    brief = client.capture_brief(project, given.trace_id)
    return {"is_captured": brief.is_captured, "instructions": brief.instructions, **brief.trace}


def propose_findings(client: Client, project: str, given: arguments.HandIn) -> object:
    """Hand in what your own run taught, as candidate lessons for the user to choose from. Leave out
    personal preferences and one-off facts. No model is paid, and nothing is published."""
    found = findings.convert({"summary": given.summary, "candidates": given.candidates}, "The call")
    result = client.capture(project, given.trace_id, findings=found)
    if result.unchanged:
        raise Invalid(
            "The trace has not grown since its last capture, so these were not stored.",
            hint="Import it again with `sovara traces import --last`, or use propose_lesson.",
        )
    step = (
        "Show the user these. They choose with `sovara candidates use ID`, then `propose`. Those "
        "with one group_id read alike, and `sovara candidates part ID` parts them. If one corrects "
        "the lesson that it resembles, propose an update of that lesson instead."
    )
    return {"candidates": result.candidates, "dropped": result.dropped, "next": step}


TOOLS = {
    tool.run.__name__: tool
    for tool in (
        Tool(retrieve_lessons, "Retrieve lessons"),
        Tool(list_lessons, "List lessons"),
        Tool(get_lesson, "Read a lesson"),
        Tool(propose_lesson, "Propose a new lesson"),
        Tool(propose_update, "Propose an update"),
        Tool(propose_removal, "Propose a removal"),
        Tool(show_diff, "Show a proposal's diff"),
        Tool(preview_proposal, "Preview a proposal"),
        Tool(read_trace, "Read a trace"),
        Tool(propose_findings, "Hand in candidate lessons"),
    )
}


def _query(given: arguments.Retrieve) -> RetrieveOptions:
    return {
        "files": [path_in_repository(Path(f)) if Path(f).is_absolute() else f for f in given.files],
        "command": given.command or None,
        "path": given.path or None,
        "limit": given.limit or None,
        "max_characters": _ANSWER_CHARACTERS,
        "prompt": True,
    }


def _as_text(answer: Answer) -> str:
    """The server's block, which a lesson's text can't break out of."""
    lessons = answer.prompt or "No lesson fits."
    return "\n".join([lessons, *answer.notices, f"revision_id: {answer.revision_id}"])


def _lesson_fields(given: arguments.Writing) -> dict[str, Any]:
    values = {field: getattr(given, field.argument_name) for field in INPUTS}
    # A list that was left out arrives as (), which must not empty the lesson's.
    fields = fields_from_inputs(
        {field: value for field, value in values.items() if value not in (UNSET, ())}
    )
    evidence = Evidence(given.trace_id or None, given.step or None, given.note or None)
    if evidence != Evidence():
        fields["provenance"] = (evidence,)
    return fields | {"proposal": given.proposal or None}


def _next_step(saved: Saved) -> object:
    step = (
        "Production is unchanged. Check the proposal with preview_proposal, then show the user its "
        f"diff. They publish it with `sovara lessons proposals apply {saved.proposal_id}`."
    )
    return {name: value for name, value in asdict(saved).items() if value} | {"next": step}
