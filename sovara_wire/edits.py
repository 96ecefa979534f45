"""The messages that edit lessons. Each saves to a proposal."""

import re
from typing import Any

from msgspec import UNSET, Struct, UnsetType

from sovara_wire.codec import Request
from sovara_wire.lesson_fields import EDITABLE_FIELDS, FIELDS_BY_NAME
from sovara_wire.lessons import Enforce, Evidence, ImportedFrom, Origin, Triggers

WHOLE_ID = re.compile("[0-9a-f]{16}")


class Edit(Request, kw_only=True):
    proposal: str | None = None
    expected_revision: str | None = None
    allow_secret: bool = False


class NewLesson(Edit, kw_only=True):
    """The optional fields of a lesson that is created or taught."""

    path: str = ""
    triggers: Triggers = Triggers()
    examples: tuple[str, ...] = ()
    always: bool = False
    enforce: Enforce | None = None
    expires_at: str | None = None
    provenance: tuple[Evidence, ...] = ()

    def lesson_fields(self) -> dict[str, Any]:
        fields = {field.name: getattr(self, field.name) for field in EDITABLE_FIELDS}
        if self.expires_at is None:
            return fields
        # Imported here, since few edits set an expiry.
        from sovara_wire import expiry

        return fields | {"expires_at": expiry.counted_from_now(self.expires_at)}


class CreateLesson(NewLesson, kw_only=True):
    title: str
    content: str
    when_to_use: str


class UpdateLesson(Edit, kw_only=True):
    """Omitted fields are kept. Triggers, examples and provenance add. The patch applies last."""

    title: str | None = None
    content: str | None = None
    when_to_use: str | None = None
    path: str | None = None
    triggers: Triggers = Triggers()
    remove_triggers: tuple[str, ...] = ()
    examples: tuple[str, ...] = ()
    remove_examples: tuple[str, ...] = ()
    always: bool | None = None
    enforce: Enforce | None = None
    expires_at: str | None = None
    """A date, a time, a span such as 90d, or `never` to clear it."""
    provenance: tuple[Evidence, ...] = ()
    patch: list[dict[str, Any]] | None = None


class MakeFolder(Edit, kw_only=True):
    path: str


class Selection(Edit, kw_only=True):
    """Either a folder with all that is in it, or some lessons."""

    path: str | None = None
    lesson_ids: list[str] | None = None


class Transfer(Selection, kw_only=True):
    destination: str


class Revert(Edit, kw_only=True):
    revision: str
    lesson_id: str | None = None


class ImportedLesson(Request, kw_only=True):
    """A lesson from a file. When it updates one, the fields that it omits are kept."""

    title: str
    content: str
    when_to_use: str
    path: str | None = None
    triggers: Triggers | None = None
    examples: tuple[str, ...] | None = None
    always: bool | None = None
    # Here None is a value: it leaves the choice to the project, or says that it never expires.
    enforce: Enforce | UnsetType | None = UNSET
    expires_at: str | UnsetType | None = UNSET
    origin: Origin | None = None
    provenance: tuple[Evidence, ...] = ()
    source: str | None = None
    source_key: str | None = None
    imported_from: ImportedFrom | None = None
    replaces: str | None = None
    switches_off: str | None = None
    overridden_hash: str | None = None
    lesson_id: str | None = None
    location: str | None = None
    drop_bad_triggers: bool = False
    from_rule_file: bool = False
    earlier_source_key: str | None = None
    """The lesson with this key is updated, if none has its `source_key`."""
    has_description: bool = False
    """Whether a rule file gave its `when_to_use`, which is otherwise made from headings."""

    def omits(self, name: str) -> bool:
        value = getattr(self, name)
        return value is UNSET or (
            value is None and FIELDS_BY_NAME[name].kind not in ("choice", "time")
        )

    @property
    def exported_id(self) -> str | None:
        """An ID that sovara gave. Any other `lesson_id` serves as the `source_key`."""
        return self.lesson_id if WHOLE_ID.fullmatch(self.lesson_id or "") else None


# What a file may say of a lesson; the rest is for its reader to say.
FILE_FIELDS = {*ImportedLesson.__struct_fields__} - {
    "location",
    "drop_bad_triggers",
    "from_rule_file",
    "has_description",
    "earlier_source_key",
}


class Upload(Request, kw_only=True):
    """One batch of a large import, held until the import names its upload."""

    lessons: list[ImportedLesson]
    upload_id: str | None = None
    allow_secret: bool = False
    dry_run: bool = False


class Uploaded(Struct):
    upload_id: str


class ImportedCheckout(Request, kw_only=True):
    """What an import saw of one repository. Files are named from its root."""

    repository: str
    earlier_identities: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    """Those that were read, or found deleted. Their lessons that the import lacks are removed."""
    missing_files: tuple[str, ...] = ()
    """Those that once gave lessons and no longer exist. They may have been renamed."""
    moved_lessons: tuple[str, ...] = ()
    """The IDs in its `.sovara-moved`."""


class Import(Edit, kw_only=True):
    lessons: list[ImportedLesson]
    upload_id: str | None = None
    dry_run: bool = False
    renamed: tuple[tuple[str, str], ...] = ()
    """The old and the new source of each file or folder that was renamed."""
    separate: bool = False
    include_dropped: bool = False
    """Whether to offer again what was dropped from an earlier import's proposal."""
    checkouts: tuple[ImportedCheckout, ...] = ()


class Saved(Struct, kw_only=True):
    """`proposal_id` is null when there was nothing to save."""

    proposal_id: str | None
    revision_id: str
    summary: str
    lesson_id: str | UnsetType = UNSET
    lesson_ids: list[str] | UnsetType = UNSET


class Skipped(Struct):
    location: str | None
    reason: str
    lesson_id: str | None = None


class Imported(Saved, kw_only=True):
    added: int
    updated: int
    unchanged: int
    skipped: list[Skipped]
    dry_run: bool
    removed: int = 0
    changed_files: list[str] = []
    """The rule files whose lessons were added, updated or removed."""
    clashes: list[Skipped] = []
    """Lessons that keep their text, since both their file and the server have changed them."""
    dropped_before: int = 0
    """How many of `skipped` are changes that were dropped from an earlier import."""
    kept_by_drop: list[str] = []
    """The IDs of lessons whose update or removal is skipped, since it was dropped before."""
