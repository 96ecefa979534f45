"""A lesson, and the messages that read lessons. `lesson_fields` describes each of its fields."""

from hashlib import blake2b
from typing import Annotated, Any, Literal, TypeVar

from msgspec import UNSET, Meta, Struct, UnsetType, structs

from sovara_wire.codec import Request

Origin = Literal["written", "imported", "taught", "captured", "reflected"]
Enforce = Literal["pause", "inform", "block"]
PageSize = Annotated[int, Meta(ge=1, le=10_000)]
Shown = TypeVar("Shown", bound="LessonHead")


class Triggers(Struct, frozen=True, gc=False, forbid_unknown_fields=True):
    files: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()
    content: tuple[str, ...] = ()


class Evidence(Struct, frozen=True, gc=False, forbid_unknown_fields=True):
    trace_id: str | None = None
    step: str | None = None
    note: str | None = None


class ImportedFrom(Struct, frozen=True, gc=False, forbid_unknown_fields=True):
    """The section of a repository's rule file that a lesson came from."""

    repository: str
    file: str
    section: str
    content_hash: str
    """Of the lesson's content when it last agreed with the file."""
    field_hashes: str = ""
    """Of each thing that the file then said of the section, such as its title and its globs."""


def content_hash(content: str) -> str:
    return blake2b(content.encode(), digest_size=8).hexdigest()


class LessonHead(Struct, frozen=True, gc=False, kw_only=True):
    """All of a lesson but its content."""

    lesson_id: str
    title: str
    when_to_use: str
    path: str = ""
    triggers: Triggers = Triggers()
    examples: tuple[str, ...] = ()
    """Requests that should find it. They are searched, and never sent to an agent."""
    always: bool = False
    # None leaves it to the project's setting.
    enforce: Enforce | None = None
    # In UTC, as `expiry.stored` writes it.
    expires_at: str | None = None
    origin: Origin = "written"
    source: str | None = None
    source_key: str | None = None
    imported_from: ImportedFrom | None = None
    provenance: tuple[Evidence, ...] = ()
    replaces: str | None = None
    """The ID of an inherited lesson that agents get this one in place of."""
    switches_off: str | None = None
    """The ID of an inherited lesson that agents don't get. They don't get this one either."""
    overridden_hash: str | None = None
    """Of that inherited lesson when this one was last saved, to tell if it has changed since."""
    # These two are set as lessons are read for a project that has parents. No edit sets them.
    project: str | UnsetType = UNSET
    inherited: bool | UnsetType = UNSET
    personal: bool | UnsetType = UNSET
    """Set in an answer, with `project`, on a lesson of the asker's personal project."""

    @property
    def overrides(self) -> str | None:
        return self.switches_off or self.replaces

    @property
    def inherited_from(self) -> str | None:
        """Its project's name, if it is inherited."""
        return self.project if self.inherited and self.project else None

    def shown_as(self, kind: type[Shown], **fields: Any) -> Shown:
        return kind(**structs.asdict(self) | fields)


class Lesson(LessonHead, frozen=True, kw_only=True):
    content: str

    @property
    def differs_from_file(self) -> bool:
        """Whether its content was changed on the server since it was imported from a rule file."""
        source = self.imported_from
        return source is not None and source.content_hash != content_hash(self.content)


class ListedLesson(LessonHead, frozen=True, kw_only=True):
    content: str | UnsetType = UNSET


class LessonAtRevision(Lesson, frozen=True, kw_only=True):
    revision_id: str


class Read(Request, kw_only=True):
    """Production by default; or a proposal; or a past revision."""

    proposal: str | None = None
    at: str | None = None


class ListLessons(Read, kw_only=True):
    path: str = ""
    recursive: bool = False
    with_content: bool = False
    inherited: bool = False
    """List what the project inherits at or below the path, in place of its own lessons."""
    limit: PageSize = 1_000
    cursor: str | None = None


class LookUp(Read, kw_only=True):
    lesson_ids: list[str]


class Lessons(Struct):
    revision_id: str
    lessons: list[Lesson]


class Listing(Struct):
    revision_id: str
    folders: list[str]
    lessons: list[ListedLesson]
    next_cursor: str | None = None
    path: str = ""
