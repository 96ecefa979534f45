"""The feed, from which a local copy learns what has changed in a project."""

from typing import Annotated

from msgspec import Meta, Struct

from sovara_wire.codec import Request
from sovara_wire.lessons import Lesson
from sovara_wire.projects import Settings
from sovara_wire.retrieval import InheritedFrom, Name
from sovara_wire.trials import RunningTrial


class ReadFeed(Request, kw_only=True):
    """The caller holds the lessons as they were at `position`; with none, it holds nothing.

    With a `cursor` it holds only those of the pages so far, and `position` is the last page's.
    `model` is the ID of the caller's embedding model. With the ID of the running `trial`, the
    pages hold what that trial changes instead, and `position` is ignored.
    """

    position: Annotated[str, Meta(max_length=1_000)] | None = None
    cursor: Name | None = None
    model: Name | None = None
    trial: Name | None = None


class FeedHead(Struct, frozen=True, kw_only=True):
    """All that an answer depends on, beside the lessons."""

    project_id: str
    name: str
    revision_id: str
    inherited_from: list[InheritedFrom]
    settings: Settings
    ineffective: dict[str, str]
    """For each lesson that ranks lower, the hash of the wording that earned it, in base64."""
    trial: RunningTrial | None = None


class Feed(Struct, kw_only=True, omit_defaults=True):
    """When nothing is new, it holds only the position.

    With `starts_again`, the caller discards what it holds. `vectors` come if the caller's model
    is the server's: 16-bit floats in base64, under the hash of their passage in hex.
    """

    position: str
    head: FeedHead | None = None
    starts_again: bool = False
    lessons: list[Lesson] = []
    removed: list[str] = []
    vectors: dict[str, str] = {}
    next_cursor: str | None = None
