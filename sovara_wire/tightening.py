"""The messages that split lessons into single rules."""

from typing import Annotated

from msgspec import Meta, Struct

from sovara_wire.codec import Request
from sovara_wire.edits import Edit, Saved
from sovara_wire.lessons import Enforce, Triggers

MOST_RULES = 2_000


class Rule(Request, kw_only=True):
    """One piece of a lesson, named by `lines` or by `text`. With neither, it is all of it.

    Without `triggers` and `always`, it keeps those of its lesson. So it does without
    `examples`, and a rule that is all of its lesson adds its examples to the lesson's.
    """

    lesson_id: str
    lines: int | str | None = None
    """Such as 3, or "3-5"."""
    text: str | None = None
    """Its words. With `until`, only its first words."""
    until: str | None = None
    """Its last words."""
    title: str
    when_to_use: str
    triggers: Triggers | None = None
    examples: tuple[str, ...] = ()
    enforce: Enforce | None = None
    always: bool | None = None


class SplitLessons(Edit, kw_only=True):
    rules: Annotated[list[Rule], Meta(min_length=1, max_length=MOST_RULES)]


class SplitPiece(Struct):
    lesson_id: str
    split_from: str
    lines: str


class Split(Saved, kw_only=True):
    rules: list[SplitPiece]
    """In the order of the request."""
    rest: list[SplitPiece]
    """The text that no rule took, which keeps the reach that its lesson had."""
