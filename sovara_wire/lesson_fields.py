"""The table of a lesson's fields.

Validation, merging, diffs, forms, flags, MCP arguments and the native file formats all read
`FIELDS`. CONTRIBUTING.md says how to add a field.
"""

from collections.abc import Mapping
from typing import Any, Literal, get_args

from msgspec import Struct

from sovara_wire import limits
from sovara_wire.errors import Invalid
from sovara_wire.lessons import Enforce, Lesson, LessonHead, Triggers

BLANK_LESSON = Lesson(lesson_id="", title="", when_to_use="", content="")
_YES = ("true", "yes", "on", "y", "x", "1")
_NO = ("false", "no", "off", "n", "0", "")


class Field(Struct, frozen=True, kw_only=True):
    """How one field of a lesson is checked, merged, shown and edited."""

    name: str
    label: str
    # Prose is compared word by word. A value is a short text, or None. A list holds texts.
    # A choice is one of `choices`, or None. A time is what `expiry` reads, or None.
    kind: Literal[
        "prose",
        "folder",
        "value",
        "choice",
        "time",
        "switch",
        "list",
        "triggers",
        "provenance",
        "rule_file",
    ]
    choices: tuple[str, ...] = ()
    required: bool = False
    # The most characters in its text, or in each of its items; and the most items.
    limit: int = 0
    most_items: int = 0
    # What an error calls one of its items.
    item: str = ""
    # How two changes to it combine. An update adds to a set, and replaces anything else.
    merge: Literal["whole", "lines", "set"] = "whole"
    # False if only sovara and files set it, so that it has no flag, input or MCP argument.
    editable: bool = True
    # Whether an import that updates a lesson keeps the old value when the file gives none.
    kept_if_omitted: bool = True

    flags: tuple[str, ...] = ()
    metavar: str | None = None
    flag_help: str = ""
    mcp_help: str = ""
    form_help: str = ""
    # The height of its input in a form.
    rows: int = 1

    @property
    def input_name(self) -> str:
        """Its name in a form, and as a spreadsheet's column."""
        return self.name

    @property
    def argument_name(self) -> str:
        """Its name among an MCP tool's arguments, and a command's."""
        return self.name

    @property
    def default(self) -> Any:
        return self.value_in(BLANK_LESSON)

    def value_in(self, lesson: LessonHead) -> Any:
        return getattr(lesson, self.name)

    def to_lines(self, value: Any) -> list[str]:
        """Each text that the value holds. Not for `triggers` as a whole, or for `provenance`."""
        if not value:
            return []
        if self.kind == "switch":
            return ["on"]
        return list(value) if self.kind == "list" else [value]

    def to_text(self, value: Any) -> str:
        """The value of one of `INPUTS`, as a form or a spreadsheet's cell holds it."""
        return "\n".join(self.to_lines(value))

    def from_text(self, text: str) -> Any:
        """The inverse of `to_text`. A list has one item on each line."""
        if self.kind == "switch":
            if text.lower() not in (*_YES, *_NO):
                raise Invalid(f"{self.name} is {text[:60]!r}; write yes or no", field=self.name)
            return text.lower() in _YES
        if self.kind == "choice" and text:
            if text.lower() not in self.choices:
                wanted = ", ".join(self.choices)
                raise Invalid(
                    f"{self.name} is {text[:60]!r}; write one of {wanted}", field=self.name
                )
            return text.lower()
        if self.kind == "list":
            return tuple(line for line in text.split("\n") if line.strip())
        return text or self.default


class TriggerKind(Field, frozen=True, kw_only=True):
    """One of the lists in `Triggers`. The row for `triggers` has the limits that they share."""

    singular: str
    # Its name in a form and a spreadsheet, beside the lesson's fields, so none of theirs.
    column: str

    @property
    def input_name(self) -> str:
        return self.column

    @property
    def argument_name(self) -> str:
        return f"trigger_{self.name}"

    def value_in(self, lesson: LessonHead) -> Any:
        return getattr(lesson.triggers, self.name)


# Every stored field of `Lesson` but its ID, in the order in which they are checked and merged.
FIELDS = (
    Field(
        name="title",
        label="Title",
        kind="prose",
        required=True,
        limit=limits.TITLE,
        flags=("--title",),
        flag_help="A short name for the lesson.",
        mcp_help="A short name for the lesson.",
    ),
    Field(
        name="content",
        label="Content",
        kind="prose",
        required=True,
        limit=limits.CONTENT,
        merge="lines",
        flags=("--content",),
        flag_help="The rule or fact.",
        mcp_help="The whole rule or fact, with its reason.",
        form_help="Markdown works",
        rows=10,
    ),
    Field(
        name="when_to_use",
        label="When to use",
        kind="prose",
        required=True,
        limit=limits.WHEN_TO_USE,
        flags=("--when-to-use",),
        flag_help="The situation, in the words that an agent would see.",
        mcp_help="The situation, in the words that an agent would see.",
        form_help="the situation, in the words that an agent would meet",
        rows=2,
    ),
    Field(
        name="path",
        label="Folder",
        kind="folder",
        flags=("-p", "--path"),
        flag_help="The lesson's folder. Missing folders are created.",
        mcp_help="A folder of lessons, such as support/refunds.",
        form_help="such as billing/refunds",
    ),
    Field(
        name="triggers",
        label="Triggers",
        kind="triggers",
        limit=limits.PATTERN,
        most_items=limits.TRIGGERS,
        item="A trigger",
        merge="set",
    ),
    Field(
        name="examples",
        label="Examples",
        kind="list",
        limit=limits.EXAMPLE,
        most_items=limits.EXAMPLES,
        item="An example",
        merge="set",
        flags=("--example",),
        flag_help="A request that should find the lesson. Examples are searched, but never sent to "
        "an agent.",
        mcp_help="Three or four requests that should find it, each in other words, as a user "
        "would type them. They are never delivered.",
        form_help="requests that should find it, one a line; they are never delivered",
        rows=3,
    ),
    Field(
        name="always",
        label="Always on",
        kind="switch",
        flags=("--always",),
        flag_help="Deliver the lesson with every answer.",
        mcp_help="Deliver it with every answer. Rarely right.",
        form_help="comes with every answer",
    ),
    Field(
        name="enforce",
        label="Enforce",
        kind="choice",
        choices=get_args(Enforce),
        flags=("--enforce",),
        flag_help="What happens to a tool call that fires a trigger: pause refuses it once, inform "
        "lets it run, and block refuses it every time.",
        mcp_help="What a call that fires a trigger gets. pause refuses it once, inform never, and "
        "block each time. Leave it out for the project's default.",
        form_help="pause refuses a call once, inform never, and block each time",
    ),
    Field(
        name="expires_at",
        label="Expires",
        kind="time",
        flags=("--expires",),
        metavar="DATE|90d|never",
        flag_help="When to stop delivering the lesson. Give its last day in UTC, an exact time, or "
        "a length of time from now.",
        mcp_help="Only for what is temporary: its last day, such as 2030-03-31, or a span such as "
        "90d. never clears it.",
        form_help="its last day in UTC, such as 2030-03-31, or a span such as 90d; empty for never",
    ),
    Field(name="origin", label="Origin", kind="value", limit=limits.NAME, editable=False),
    Field(
        name="source",
        label="Source",
        kind="value",
        limit=limits.REFERENCE,
        editable=False,
        kept_if_omitted=False,
    ),
    Field(
        name="source_key",
        label="Source key",
        kind="value",
        limit=limits.REFERENCE,
        editable=False,
        kept_if_omitted=False,
    ),
    Field(
        name="imported_from",
        label="Rule file",
        kind="rule_file",
        limit=limits.REFERENCE,
        editable=False,
    ),
    Field(
        name="provenance",
        label="Evidence",
        kind="provenance",
        limit=limits.NOTE,
        most_items=limits.PROVENANCE,
        merge="set",
    ),
    Field(name="replaces", label="Replaces", kind="value", limit=limits.NAME, editable=False),
    Field(
        name="switches_off", label="Switches off", kind="value", limit=limits.NAME, editable=False
    ),
    Field(
        name="overridden_hash",
        label="Inherited version",
        kind="value",
        limit=limits.NAME,
        editable=False,
    ),
)

TRIGGER_KINDS = (
    TriggerKind(
        name="files",
        singular="file",
        column="files",
        label="Files",
        kind="list",
        flags=("--trigger-file",),
        metavar="GLOB",
        flag_help="Deliver the lesson for files that match this glob.",
        mcp_help="Globs of files that call for it, such as db/**/*.sql.",
        form_help="one glob a line",
        rows=3,
    ),
    TriggerKind(
        name="commands",
        singular="command",
        column="commands",
        label="Commands",
        kind="list",
        flags=("--trigger-cmd",),
        metavar="RE",
        flag_help="Deliver the lesson for commands that match this RE2 pattern.",
        mcp_help="RE2 patterns of commands that call for it.",
        form_help="one pattern a line",
        rows=3,
    ),
    TriggerKind(
        name="keywords",
        singular="keyword",
        column="keywords",
        label="Keywords",
        kind="list",
        flags=("--trigger-kw",),
        metavar="PHRASE",
        flag_help="Deliver the lesson when the request contains this phrase.",
        mcp_help="Phrases that call for it.",
        form_help="lines or commas",
        rows=3,
    ),
    TriggerKind(
        name="content",
        singular="content",
        column="content_triggers",
        label="Written text",
        kind="list",
        flags=("--trigger-content",),
        metavar="RE",
        flag_help="Deliver the lesson when text that is about to be written matches this RE2 "
        "pattern.",
        mcp_help="RE2 patterns of text about to be written that calls for it. With file triggers, "
        "only in those files.",
        form_help="one pattern a line",
        rows=3,
    ),
)

FIELDS_BY_NAME = {field.name: field for field in FIELDS}
EDITABLE_FIELDS = tuple(field for field in FIELDS if field.editable)
# What a lesson says and when it applies, without the evidence for it.
RULE_FIELDS = tuple(field for field in EDITABLE_FIELDS if field.kind != "provenance")


def _inputs() -> tuple[Field, ...]:
    found: list[Field] = []
    for field in RULE_FIELDS:
        if field.kind == "triggers":
            found += TRIGGER_KINDS
        else:
            found.append(field)
    return tuple(found)


# What one flag, input of a form, cell of a spreadsheet or MCP argument can hold.
INPUTS = _inputs()

# What a lesson's page and `lessons get` list beside its text and folder. Switches come first.
DETAILS = (
    *(field for field in INPUTS if field.kind == "switch"),
    *(field for field in INPUTS if field.kind not in ("switch", "folder") and not field.required),
)
# Content is long, so it follows the other prose in a form and in a diff.
PROSE_FIELDS = (
    *(field for field in FIELDS if field.kind == "prose" and field.name != "content"),
    FIELDS_BY_NAME["content"],
)


def fields_from_inputs(values: Mapping[Field, Any]) -> dict[str, Any]:
    """Values of some `INPUTS`, by the names of a lesson's fields. Triggers are put together."""
    fields, triggers = {}, {}
    for field, value in values.items():
        if isinstance(field, TriggerKind):
            triggers[field.name] = value
        else:
            fields[field.name] = value
    if triggers:
        fields["triggers"] = Triggers(**triggers)
    return fields
