"""The tools. None publishes: a person applies a proposal."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, get_type_hints

from msgspec import UNSET, to_builtins
from msgspec.structs import asdict

from sovara_cli.assistants.mcp import arguments
from sovara_cli.assistants.mcp.answers import as_text, why_not_lines
from sovara_cli.assistants.mcp.retrieval import published_lesson, retrieve_locally
from sovara_cli.assistants.tightening import listing, moving
from sovara_cli.assistants.transcripts.importing import import_transcript
from sovara_cli.assistants.transcripts.locations import newest_in_repository
from sovara_cli.client.api import Client
from sovara_cli.client.reading import RetrieveOptions
from sovara_cli.files import findings, plans
from sovara_cli.files.repository import path_in_repository
from sovara_wire import codec, limits
from sovara_wire.edits import Saved
from sovara_wire.errors import Invalid, Usage
from sovara_wire.lesson_fields import INPUTS, fields_from_inputs
from sovara_wire.lessons import Evidence
from sovara_wire.retrieval import Written
from sovara_wire.tightening import Rule

INSTRUCTIONS = """\
sovara holds this team's reviewed lessons.

Recall before you act. At the start of a task, and before you edit a file or run a command that \
changes something, call retrieve_lessons with the task, the files or the command, and follow what \
it returns. An empty answer is normal. After a failure, call it with the error's text.

Capture after a failure or a correction, if the next agent would make the same mistake:
1. Look at what went wrong, and confirm the truth with the user.
2. Look for a lesson on it with retrieve_lessons. If there is one, read it with get_lesson and use \
propose_update; if not, use propose_lesson, with three or four examples: requests as a user would \
type them, made up and not copied. Say where it came from in trace_id or note. Never include a \
credential.
3. Check with preview_proposal that the situation would retrieve it.
4. Show the user its diff. No tool publishes: nothing changes until the user applies the proposal.

If a tool call is paused with a lesson as the reason, follow the lesson; repeat the call if it is \
still right. To tighten the repository's rule files, start with read_tightening_guide.\
"""
_LISTED = ("lesson_id", "title", "when_to_use", "path")
_ANSWER_CHARACTERS = 24_000
_GUIDE = Path(__file__).parents[1] / "plugin/skills/sovara/tightening.md"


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
    query = _query(given)
    query["with_personal"] = True
    answer = retrieve_locally(client, project, given.text or None, **query)
    return as_text(answer, why_not_lines(answer, project))


def list_lessons(client: Client, project: str, given: arguments.ListLessons) -> object:
    """List a folder's lessons, without their content, and its child folders."""
    found = client.ls(
        project, given.path, recursive=given.recursive, proposal=given.proposal or None
    )
    lessons = [{name: getattr(lesson, name) for name in _LISTED} for lesson in found.lessons]
    return {"revision_id": found.revision_id, "folders": found.folders, "lessons": lessons}


def get_lesson(client: Client, project: str, given: arguments.Get) -> object:
    """Read a whole lesson, with the revision_id that an update or a removal needs."""
    if given.proposal:
        return client.get(project, given.lesson_id, proposal=given.proposal)
    return published_lesson(client, project, given.lesson_id)


def propose_lesson(client: Client, project: str, given: arguments.Create) -> object:
    """Propose a new lesson, once the user has confirmed it and retrieve_lessons shows that none
    covers it. Give it three or four examples, made up and not copied from the conversation.
    Nothing is published."""
    return _next_step(client.create(project, **_lesson_fields(given)))


def propose_update(client: Client, project: str, given: arguments.Update) -> object:
    """Propose a change to a lesson that you have read with get_lesson. What you leave out is kept;
    triggers, examples and provenance add. Refused if the lesson has changed since. Nothing is
    published."""
    if to_builtins(given).keys() <= {*arguments.Remove.__struct_fields__}:
        raise Usage("Nothing to change was given.", hint="Pass the fields that should change.")
    fields = _lesson_fields(given)
    fields |= {
        "remove_triggers": given.remove_triggers,
        "remove_examples": given.remove_examples,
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


def drop_changes(client: Client, project: str, given: arguments.Drop) -> object:
    """Take the changes that the user doesn't want out of a proposal. Nothing is published."""
    saved = client.drop_changes(
        project, given.proposal, given.lesson_ids, expected_revision=given.expected_revision
    )
    return _next_step(saved)


def show_diff(client: Client, project: str, given: arguments.Diff) -> object:
    """Show what applying a proposal would change in production, and any conflicts."""
    return client.diff(project, given.proposal)


def preview_proposal(client: Client, project: str, given: arguments.Preview) -> str:
    """Show what retrieve_lessons would answer once a proposal is applied. Use it to check that a
    proposed lesson is found in the situation that it is for: a task, a file, a command, or text
    about to be written."""
    query = _query(given)
    if given.content:
        files = query["files"] or [""]
        query["written"] = [Written(file=file, text=given.content) for file in files]
    if not given.compact:
        answer = client.preview(project, given.proposal, given.text or None, **query)
        return as_text(answer, why_not_lines(answer, project, given.proposal))
    query |= {"compact": True, "prompt": False, "limit": given.limit or limits.MOST_LESSONS}
    answer = client.preview(project, given.proposal, given.text or None, **query)
    default = client.settings(project).enforce
    rows = [
        f"{hit.lesson_id[:8]} [{hit.enforce or default}] {hit.title} <- {', '.join(hit.matched)}"
        for hit in answer.lessons
        if "always" not in hit.matched
    ]
    why_not = why_not_lines(answer, project, given.proposal)
    return "\n".join([*(rows or ["Only always-on lessons fit."]), *answer.notices, *why_not])


def review_proposal(client: Client, project: str, given: arguments.Review) -> object:
    """Check a proposal for lost text, broad triggers, duplicates and contradictions, and count the
    tokens that a session starts with, before and after. No model is paid."""
    review = client.review(project, given.proposal, model=False)
    shown, room = [], _ANSWER_CHARACTERS
    for finding in review.findings:
        # The lessons that a finding compares can be read with get_lesson.
        finding.pair = []
        room -= len(codec.encode(finding))
        if room >= 0:
            shown.append(finding)
    return {
        "verdict": review.verdict,
        "start_tokens": review.start_tokens,
        "findings": shown,
        "findings_not_shown": len(review.findings) - len(shown),
    }


def read_tightening_guide(client: Client, project: str, given: arguments.Reading) -> str:
    """Read how to turn imported rule files into single rules with triggers. Call it first when
    asked to tighten, split or slim the repository's rules."""
    return _GUIDE.read_text(encoding="utf-8")


def list_rules(client: Client, project: str, given: arguments.ListRules) -> str:
    """List imported lessons with numbered lines, to name their text in propose_split."""
    found = client.ls(project, recursive=True, with_content=True, proposal=given.proposal or None)
    found.lessons = listing.chosen(found.lessons, given.file, imported_only=not given.all)
    return listing.numbered(found)


def propose_split(client: Client, project: str, given: arguments.Split) -> object:
    """Propose splitting lessons into single rules, word for word, each with its own triggers. Text
    that no rule takes keeps its reach. With `proposal`, a rule replaces the earlier ones whose
    text it shares. Nothing is published."""
    rules = codec.convert(given.rules, list[Rule], "The list of rules")
    moving.require_not_moved(rules)
    return _next_step(client.split(project, rules, proposal=given.proposal or None))


def move_rules_out(client: Client, project: str, given: arguments.MoveOut) -> object:
    """Take the rules that production has narrowed out of the repository's rule files, or put them
    back. It edits those files, so call it only once the user agrees."""
    if given.undo:
        return moving.move_back(dry_run=given.dry_run)
    return moving.move_out(client, project, dry_run=given.dry_run)


def import_session(client: Client, project: str, given: arguments.Arguments) -> object:
    """Upload this repository's newest Claude Code or Codex session as a trace, with credentials
    redacted. It returns the trace_id for read_trace."""
    return import_transcript(client, project, str(newest_in_repository(Path.cwd())))


def read_trace(client: Client, project: str, given: arguments.ReadTrace) -> object:
    """Read a recorded run's numbered steps, with what to look for in it. Call it before
    propose_findings, whose evidence must cite these numbers."""
    if given.step:
        return client.probe(project, given.trace_id, step=given.step)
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
            hint="Import it again with import_session, or use propose_lesson.",
        )
    step = (
        "Show the user these. For those that they choose, call read_candidates, and then "
        "propose_candidates with a plan for each. Those with one group_id read alike."
    )
    return {"candidates": result.candidates, "dropped": result.dropped, "next": step}


def read_candidates(client: Client, project: str, given: arguments.ReadCandidates) -> object:
    """Read candidates with their related lessons in full, to plan for each whether to add it, to
    edit a lesson, or that a lesson covers it. Call it before propose_candidates."""
    step = (
        "Tell the user each plan with its reason, and its quote or edit. Pass those that they "
        "accept to propose_candidates, each with its candidate_id, and with this revision_id as "
        "expected_revision. To keep a plan that a candidate has, pass only its ID."
    )
    return asdict(client.placing_brief(project, given.candidate_ids)) | {"next": step}


def propose_candidates(client: Client, project: str, given: arguments.Choose) -> object:
    """Put the candidates that the user chose into one proposal, each by its plan. If a plan fails
    the check, nothing is saved and the error says why. Nothing is published."""
    if not (given.plans or given.candidate_ids):
        raise Usage("No candidate was given.", hint="Pass plans, candidate_ids or both.")
    if given.plans:
        client.place_candidates(project, plans=plans.convert(given.plans, "The list of plans"))
    if given.candidate_ids:
        client.decide(project, "use", given.candidate_ids)
    step = (
        "Show the user each placement, and the proposal's diff if there is one. To overrule a "
        "covered one, call this again with another plan. To overrule any other, first take its "
        "lesson out with drop_changes."
    )
    return asdict(client.propose_candidates(project)) | {"next": step}


TOOLS = {
    tool.run.__name__: tool
    for tool in (
        Tool(retrieve_lessons, "Retrieve lessons"),
        Tool(list_lessons, "List lessons"),
        Tool(get_lesson, "Read a lesson"),
        Tool(propose_lesson, "Propose a new lesson"),
        Tool(propose_update, "Propose an update"),
        Tool(propose_removal, "Propose a removal"),
        Tool(drop_changes, "Drop changes from a proposal"),
        Tool(show_diff, "Show a proposal's diff"),
        Tool(preview_proposal, "Preview a proposal"),
        Tool(review_proposal, "Review a proposal"),
        Tool(read_tightening_guide, "Read the guide to tightening rules"),
        Tool(list_rules, "List imported rules"),
        Tool(propose_split, "Propose splitting lessons"),
        Tool(move_rules_out, "Move rules out of their files"),
        Tool(import_session, "Import this session"),
        Tool(read_trace, "Read a trace"),
        Tool(propose_findings, "Hand in candidate lessons"),
        Tool(read_candidates, "Read candidates and related lessons"),
        Tool(propose_candidates, "Propose chosen candidates"),
    )
}


def _query(given: arguments.Retrieve) -> RetrieveOptions:
    files = [path_in_repository(Path(f)) if Path(f).is_absolute() else f for f in given.files]
    return {
        "messages": given.messages,
        "files": files,
        "command": given.command or None,
        "path": given.path or None,
        "paths": given.paths,
        "limit": given.limit or None,
        "min_score": None if given.min_score is UNSET else given.min_score,
        "max_characters": _ANSWER_CHARACTERS,
        "why_not": given.why_not or None,
        "prompt": True,
    }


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
