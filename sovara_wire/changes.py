"""Changes, conflicts and the publications that history is made of."""

from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType

from sovara_wire.codec import Request
from sovara_wire.lessons import Lesson, PageSize

ChangeKind = Literal["added", "updated", "moved", "removed"]
Side = Literal["production", "proposal"]


class LessonChange(Struct, tag_field="subject", tag="lesson"):
    kind: ChangeKind
    lesson_id: str
    before: Lesson | None
    after: Lesson | None
    inherited_content: str | UnsetType = UNSET
    """In an open proposal's diff: the content of the inherited lesson that a new one replaces."""


class Folder(Struct):
    path: str


class FolderChange(Struct, tag_field="subject", tag="folder"):
    kind: ChangeKind
    path: str
    before: Folder | None
    after: Folder | None


Change = LessonChange | FolderChange


class Conflict(Struct, kw_only=True):
    """A conflict over one field also has the value that taking each side gives that field."""

    lesson_id: str | UnsetType = UNSET
    path: str | UnsetType = UNSET
    file: str | UnsetType = UNSET
    field: str
    message: str
    base: Any
    production: Any
    proposal: Any
    take_production: Any = UNSET
    take_proposal: Any = UNSET

    @property
    def key(self) -> str:
        """What a resolutions file calls it."""
        return str(self.path if self.lesson_id is UNSET else self.lesson_id)

    def outcome(self, side: Side) -> Any:
        """What taking a side gives. In content, it keeps the other side's clean lines too."""
        merged = self.take_production if side == "production" else self.take_proposal
        return getattr(self, side) if merged is UNSET else merged


class Publication(Struct, kw_only=True):
    """`author` is who applied it."""

    revision_id: str
    proposal_id: str
    title: str
    author: str
    proposed_by: str
    published_at: str
    changes: int
    commit: str | None
    change: LessonChange | UnsetType = UNSET


class ListHistory(Request, kw_only=True):
    lesson_id: str | None = None
    before: str | None = None
    limit: PageSize = 1_000


class History(Struct):
    publications: list[Publication]
    next_cursor: str | None
