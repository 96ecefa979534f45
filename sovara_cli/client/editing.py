"""Operations that edit lessons. Each saves to a proposal."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypedDict, Unpack

from sovara_cli.client.sending import Sender
from sovara_wire import codec, endpoints, limits
from sovara_wire.edits import (
    CreateLesson,
    Import,
    Imported,
    ImportedCheckout,
    ImportedLesson,
    MakeFolder,
    Revert,
    Saved,
    Selection,
    Transfer,
    UpdateLesson,
    Upload,
)
from sovara_wire.lessons import Enforce, Evidence, Triggers

# Small enough that a progress bar moves while the server embeds.
BATCH_LESSONS = 200
BATCH_BYTES = 8 * limits.MIB


class EditOptions(TypedDict, total=False):
    proposal: str | None
    expected_revision: str | None
    allow_secret: bool


class LessonOptions(EditOptions, total=False):
    triggers: Triggers
    examples: tuple[str, ...]
    enforce: Enforce | None
    expires_at: str | None
    provenance: tuple[Evidence, ...]


class CreateOptions(LessonOptions, total=False):
    path: str
    always: bool


class UpdateOptions(LessonOptions, total=False):
    title: str | None
    content: str | None
    when_to_use: str | None
    path: str | None
    always: bool | None
    remove_triggers: tuple[str, ...]
    remove_examples: tuple[str, ...]
    patch: list[dict[str, Any]] | None


class SelectionOptions(EditOptions, total=False):
    path: str | None
    lesson_ids: list[str] | None


async def create(
    sender: Sender,
    project: str,
    *,
    title: str,
    content: str,
    when_to_use: str,
    **options: Unpack[CreateOptions],
) -> Saved:
    """Propose a new lesson."""
    request = CreateLesson(title=title, content=content, when_to_use=when_to_use, **options)
    return await sender.send(endpoints.CREATE_LESSON, request, project=project)


async def update(
    sender: Sender, project: str, lesson_id: str, **options: Unpack[UpdateOptions]
) -> Saved:
    """Propose a change to a lesson. Omitted fields are kept, and triggers, examples and
    provenance are added to those that the lesson has."""
    return await sender.send(
        endpoints.UPDATE_LESSON, UpdateLesson(**options), project=project, lesson=lesson_id
    )


async def mkdir(sender: Sender, project: str, path: str, **options: Unpack[EditOptions]) -> Saved:
    """Propose a folder."""
    request = MakeFolder(path=path, **options)
    return await sender.send(endpoints.MAKE_FOLDER, request, project=project)


async def move(sender: Sender, project: str, *, to: str, **what: Unpack[SelectionOptions]) -> Saved:
    """Move the folder `path`, or the lessons `lesson_ids`."""
    request = Transfer(destination=to, **what)
    return await sender.send(endpoints.MOVE, request, project=project)


async def copy(sender: Sender, project: str, *, to: str, **what: Unpack[SelectionOptions]) -> Saved:
    """Copy the folder `path`, or the lessons `lesson_ids`."""
    request = Transfer(destination=to, **what)
    return await sender.send(endpoints.COPY, request, project=project)


async def remove(sender: Sender, project: str, **what: Unpack[SelectionOptions]) -> Saved:
    """Remove the folder `path` with all that is in it, or the lessons `lesson_ids`."""
    return await sender.send(endpoints.REMOVE, Selection(**what), project=project)


async def revert(
    sender: Sender,
    project: str,
    revision: str,
    *,
    lesson_id: str | None = None,
    **options: Unpack[EditOptions],
) -> Saved:
    """Propose undoing one publication, or its change to one lesson. Later work is kept."""
    request = Revert(revision=revision, lesson_id=lesson_id, **options)
    return await sender.send(endpoints.REVERT, request, project=project)


async def import_lessons(
    sender: Sender,
    project: str,
    lessons: Sequence[ImportedLesson],
    *,
    dry_run: bool = False,
    renamed: Sequence[tuple[str, str]] = (),
    separate: bool = False,
    include_dropped: bool = False,
    checkouts: Sequence[ImportedCheckout] = (),
    on_progress: Callable[[int], None] = lambda sent: None,
    **options: Unpack[EditOptions],
) -> Imported:
    """Import any number of lessons into one proposal. Either all are saved or none is."""
    allowed = options.get("allow_secret", False)
    upload_id, last = await upload_batches(sender, project, lessons, on_progress, allowed, dry_run)
    request = Import(
        lessons=last,
        upload_id=upload_id,
        dry_run=dry_run,
        renamed=tuple(renamed),
        separate=separate,
        include_dropped=include_dropped,
        checkouts=tuple(checkouts),
        **options,
    )
    imported = await sender.send(endpoints.IMPORT_LESSONS, request, project=project)
    on_progress(len(last))
    return imported


async def upload_batches(
    sender: Sender,
    project: str,
    lessons: Sequence[ImportedLesson],
    on_progress: Callable[[int], None],
    allow_secret: bool,
    dry_run: bool = False,
) -> tuple[str | None, list[ImportedLesson]]:
    """Send all but the last batch, which goes with the request that uses them."""
    *earlier, last = _batches(lessons)
    upload_id = None
    for batch in earlier:
        upload = Upload(
            lessons=batch, upload_id=upload_id, allow_secret=allow_secret, dry_run=dry_run
        )
        held = await sender.send(endpoints.UPLOAD, upload, project=project)
        upload_id = held.upload_id
        on_progress(len(batch))
    return upload_id, last


def _batches(lessons: Iterable[ImportedLesson]) -> Iterator[list[ImportedLesson]]:
    batch: list[ImportedLesson] = []
    size = 0
    for lesson in lessons:
        if len(batch) == BATCH_LESSONS or size > BATCH_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(lesson)
        size += len(codec.encode(lesson))
    yield batch
