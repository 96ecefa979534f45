"""The client's methods that edit lessons. Each saves to a proposal."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypedDict, Unpack

from sovara_cli.client.transport import Transport, project_route
from sovara_wire import codec, limits
from sovara_wire.edits import (
    CreateLesson,
    Import,
    Imported,
    ImportedLesson,
    MakeFolder,
    Revert,
    Saved,
    Selection,
    Transfer,
    UpdateLesson,
    Upload,
    Uploaded,
)
from sovara_wire.lessons import Evidence, Triggers

# Small enough that a progress bar moves while the server embeds.
BATCH_LESSONS = 200
BATCH_BYTES = 8 * limits.MIB


class EditOptions(TypedDict, total=False):
    proposal: str | None
    expected_revision: str | None
    allow_secret: bool


class LessonOptions(EditOptions, total=False):
    triggers: Triggers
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
    patch: list[dict[str, Any]] | None


class SelectionOptions(EditOptions, total=False):
    path: str | None
    lesson_ids: list[str] | None


class Editing(Transport):
    def create(
        self,
        project: str,
        *,
        title: str,
        content: str,
        when_to_use: str,
        **options: Unpack[CreateOptions],
    ) -> Saved:
        request = CreateLesson(title=title, content=content, when_to_use=when_to_use, **options)
        return self._send("POST", project_route(project, "lessons"), Saved, request)

    def update(self, project: str, lesson_id: str, **options: Unpack[UpdateOptions]) -> Saved:
        """Omitted fields are kept. Triggers and provenance add to those that the lesson has."""
        route = project_route(project, "lessons", lesson_id)
        return self._send("PATCH", route, Saved, UpdateLesson(**options))

    def mkdir(self, project: str, path: str, **options: Unpack[EditOptions]) -> Saved:
        request = MakeFolder(path=path, **options)
        return self._send("POST", project_route(project, "folders"), Saved, request)

    def move(self, project: str, *, to: str, **what: Unpack[SelectionOptions]) -> Saved:
        """Move the folder `path`, or the lessons `lesson_ids`."""
        request = Transfer(destination=to, **what)
        return self._send("POST", project_route(project, "move"), Saved, request)

    def copy(self, project: str, *, to: str, **what: Unpack[SelectionOptions]) -> Saved:
        """Copy the folder `path`, or the lessons `lesson_ids`."""
        request = Transfer(destination=to, **what)
        return self._send("POST", project_route(project, "copy"), Saved, request)

    def remove(self, project: str, **what: Unpack[SelectionOptions]) -> Saved:
        """Remove the folder `path` with all that is in it, or the lessons `lesson_ids`."""
        return self._send("POST", project_route(project, "remove"), Saved, Selection(**what))

    def revert(
        self,
        project: str,
        revision: str,
        *,
        lesson_id: str | None = None,
        **options: Unpack[EditOptions],
    ) -> Saved:
        request = Revert(revision=revision, lesson_id=lesson_id, **options)
        return self._send("POST", project_route(project, "revert"), Saved, request)

    def import_lessons(
        self,
        project: str,
        lessons: Sequence[ImportedLesson],
        *,
        dry_run: bool = False,
        renamed: Sequence[tuple[str, str]] = (),
        separate: bool = False,
        on_progress: Callable[[int], None] = lambda sent: None,
        **options: Unpack[EditOptions],
    ) -> Imported:
        """Any number of lessons into one proposal, whole or not at all."""
        allowed = options.get("allow_secret", False)
        upload_id, last = self._upload(project, lessons, on_progress, allowed, dry_run)
        request = Import(
            lessons=last,
            upload_id=upload_id,
            dry_run=dry_run,
            renamed=tuple(renamed),
            separate=separate,
            **options,
        )
        imported = self._send("POST", project_route(project, "import"), Imported, request)
        on_progress(len(last))
        return imported

    def _upload(
        self,
        project: str,
        lessons: Sequence[ImportedLesson],
        on_progress: Callable[[int], None],
        allow_secret: bool,
        dry_run: bool = False,
    ) -> tuple[str | None, list[ImportedLesson]]:
        """Send all but the last batch, which goes with the request that uses them."""
        *earlier, last = _batches(lessons)
        upload = Upload(lessons=[], allow_secret=allow_secret, dry_run=dry_run)
        for upload.lessons in earlier:
            held = self._send("POST", project_route(project, "uploads"), Uploaded, upload)
            upload.upload_id = held.upload_id
            on_progress(len(upload.lessons))
        return upload.upload_id, last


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
