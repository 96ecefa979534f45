"""What each tool takes. One definition checks a call and describes it to the model.

Fields are flat and never nullable, since some hosts refuse a schema with references or unions.
"""

from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeVar, cast

from msgspec import UNSET, Meta, UnsetType, defstruct, field, json

from sovara_wire.codec import Request
from sovara_wire.learning import Suggestion
from sovara_wire.lesson_fields import FIELDS_BY_NAME, INPUTS, TRIGGER_KINDS
from sovara_wire.plans import GivenPlan

T = TypeVar("T", bound="Writing")
LessonId = Annotated[str, Meta(description="A lesson's ID, or a unique prefix of it.")]
ProposalId = Annotated[str, Meta(description="A proposal's ID, or a unique prefix of it.")]
Folder = Annotated[str, Meta(description=FIELDS_BY_NAME["path"].mcp_help)]
Guard = Annotated[
    str,
    Meta(
        description="The revision_id at which you read the lesson. With `proposal`, it is that "
        "proposal's: read the lesson there."
    ),
]
TraceId = Annotated[str, Meta(description="The trace_id from import_session.")]


def _written_out(kind: type) -> dict[str, Any]:
    """Its JSON Schema without references, since not every host follows them."""
    definitions = json.schema(kind)["$defs"]

    def expand(part: Any) -> Any:
        if isinstance(part, list):
            return [expand(item) for item in part]
        if not isinstance(part, dict):
            return part
        if "$ref" in part:
            return expand(definitions[part["$ref"].rpartition("/")[2]])
        return {key: expand(value) for key, value in part.items()}

    return dict(expand(definitions[kind.__name__]))


_SUGGESTION = _written_out(Suggestion)
_TRIGGERS = {
    kind.name: {"type": "array", "items": {"type": "string"}, "description": kind.mcp_help}
    for kind in TRIGGER_KINDS
}
_MESSAGE = {
    "type": "object",
    "required": ["role", "content"],
    "properties": {"role": {"type": "string"}, "content": {"type": "string"}},
}
_RULE = {
    "type": "object",
    "required": ["lesson_id", "title", "when_to_use"],
    "properties": {
        "lesson_id": {"type": "string", "description": "As list_rules shows it."},
        "lines": {"type": "string", "description": "One line or range, such as 3 or 3-5."},
        "text": {"type": "string", "description": "In place of lines: its first words."},
        "until": {"type": "string", "description": "With text: its last words."},
        "title": {"type": "string"},
        "when_to_use": {"type": "string"},
        "triggers": {"type": "object", "properties": _TRIGGERS},
        "examples": {
            "type": "array",
            "items": {"type": "string"},
            "description": FIELDS_BY_NAME["examples"].mcp_help,
        },
        "enforce": {"type": "string", "enum": list(FIELDS_BY_NAME["enforce"].choices)},
        "always": {"type": "boolean"},
    },
}


class Arguments(Request, kw_only=True):
    project: Annotated[str, Meta(description="Default: this repository's.")] | UnsetType = UNSET


class Reading(Arguments, kw_only=True):
    part: Annotated[int, Meta(ge=1, description="Which part of a long result.")] = 1


class Retrieve(Reading, kw_only=True):
    text: Annotated[str, Meta(description="The task, question or error message.")] = ""
    messages: Annotated[
        list[Any],
        Meta(
            description='The last few turns, if the latest is a reply such as "yes please".',
            extra_json_schema={"items": _MESSAGE},
        ),
    ] = field(default_factory=list)
    files: Annotated[
        list[str], Meta(description="Files about to change, from the repository's root.")
    ] = field(default_factory=list)
    command: Annotated[str, Meta(description="A shell command about to run.")] = ""
    path: Folder = ""
    paths: Annotated[list[str], Meta(description="Several folders, to search together.")] = field(
        default_factory=list
    )
    limit: Annotated[int, Meta(ge=1, description="Most lessons to return.")] | UnsetType = UNSET
    min_score: (
        Annotated[float, Meta(ge=0, description="0 also finds weak matches.")] | UnsetType
    ) = UNSET
    why_not: Annotated[
        str, Meta(description="A lesson's ID: says why it is not returned, and how to mend that.")
    ] = ""


class Preview(Retrieve, kw_only=True):
    proposal: ProposalId
    content: Annotated[str, Meta(description="Text about to be written to `files`.")] = ""
    compact: Annotated[bool, Meta(description="List only titles, and what matched.")] = False


class Review(Arguments, kw_only=True):
    proposal: ProposalId


class Diff(Reading, kw_only=True):
    proposal: ProposalId


class Browsing(Reading, kw_only=True):
    proposal: Annotated[str, Meta(description="Read this proposal, not production.")] = ""


class ListLessons(Browsing, kw_only=True):
    path: Folder = ""
    recursive: Annotated[bool, Meta(description="Include every folder below it.")] = False


class ListRules(Browsing, kw_only=True):
    file: Annotated[str, Meta(description="A rule file's path, or the start of one.")] = ""
    all: Annotated[bool, Meta(description="Also the lessons that were not imported.")] = False


class Get(Browsing, kw_only=True):
    lesson_id: LessonId


class Editing(Arguments, kw_only=True):
    proposal: Annotated[str, Meta(description="Add to this proposal, not to a new one.")] = ""


class Writing(Editing, kw_only=True):
    trace_id: Annotated[str, Meta(description="The run or session that taught this.")] = ""
    step: Annotated[str, Meta(description="The step of that run, such as 3 or 6.3.1.")] = ""
    note: Annotated[str, Meta(description="What happened, and who confirmed the lesson.")] = ""


def _with_lesson_fields(*, is_update: bool) -> Callable[[type[T]], type[T]]:
    """Adds an argument for each of a lesson's `INPUTS`."""
    added: list[Any] = []
    for each in INPUTS:
        kind: Any = {"switch": bool, "list": tuple[str, ...]}.get(each.kind, str)
        if each.choices:
            kind = Literal[each.choices]
        described = Annotated[kind, Meta(description=each.mcp_help)]
        if each.required and not is_update:
            added.append((each.argument_name, described))
        elif each.default is None or (is_update and each.kind != "list"):
            added.append((each.argument_name, described | UnsetType, UNSET))
        else:
            added.append((each.argument_name, described, each.default))

    def extend(base: type[T]) -> type[T]:
        return cast(type[T], defstruct(base.__name__, added, bases=(base,), kw_only=True))

    return extend


@_with_lesson_fields(is_update=False)
class Create(Writing, kw_only=True):
    pass


@_with_lesson_fields(is_update=True)
class Update(Writing, kw_only=True):
    lesson_id: LessonId
    expected_revision: Guard
    remove_triggers: Annotated[tuple[str, ...], Meta(description="Triggers to drop.")] = ()
    remove_examples: Annotated[tuple[str, ...], Meta(description="Examples to drop.")] = ()


class Remove(Editing, kw_only=True):
    lesson_id: LessonId
    expected_revision: Guard


class Drop(Arguments, kw_only=True):
    proposal: ProposalId
    lesson_ids: Annotated[list[str], Meta(description="The lessons whose changes are dropped.")]
    expected_revision: Annotated[str, Meta(description="The revision_id of the diff you read.")]


class Split(Editing, kw_only=True):
    rules: Annotated[
        list[dict[str, Any]],
        Meta(description="As read_tightening_guide describes.", extra_json_schema={"items": _RULE}),
    ]


class MoveOut(Arguments, kw_only=True):
    dry_run: Annotated[bool, Meta(description="Say what would change, and write nothing.")] = False
    undo: Annotated[bool, Meta(description="Put every moved rule back.")] = False


class ReadTrace(Reading, kw_only=True):
    trace_id: TraceId
    step: Annotated[str, Meta(description="Show only this step, in full.")] = ""


class ReadCandidates(Reading, kw_only=True):
    candidate_ids: Annotated[
        list[str], Meta(description="Default: the chosen and the undecided ones.")
    ] = field(default_factory=list)


class Choose(Arguments, kw_only=True):
    plans: Annotated[
        list[dict[str, Any]],
        Meta(
            description="One for each candidate that the user chose, as read_candidates describes.",
            extra_json_schema={"items": _written_out(GivenPlan)},
        ),
    ] = field(default_factory=list)
    candidate_ids: Annotated[
        list[str],
        Meta(description="Chosen ones that keep their plan, or are added if they have none."),
    ] = field(default_factory=list)


class HandIn(Arguments, kw_only=True):
    trace_id: TraceId
    summary: Annotated[str, Meta(description="What the run did, and what went wrong.")]
    candidates: Annotated[
        list[dict[str, Any]],
        Meta(
            description="As read_trace describes. May be empty.",
            extra_json_schema={"items": _SUGGESTION},
        ),
    ]
