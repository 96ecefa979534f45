"""Lessons on their way in. Batches wait outside any proposal, so all are saved or none."""

from collections.abc import Iterator
from contextlib import contextmanager

from sovara_server.access.call import ProjectCall
from sovara_server.corpus import ids
from sovara_server.indexing.engine import Engine
from sovara_server.proposals.secret_scan import SecretCheck
from sovara_server.services import serves
from sovara_server.store import uploads
from sovara_server.store.uploads import UploadKey
from sovara_server.sync.import_plan import Incoming, as_new_lesson
from sovara_wire import codec, endpoints, limits
from sovara_wire.edits import Import, Upload, Uploaded
from sovara_wire.errors import Invalid, NotFound, over_limit
from sovara_wire.sync import Sync

# A batch also names each lesson's source and line, so it is larger than its file.
_UPLOAD_BYTES = 4 * limits.IMPORT_BYTES


@serves(endpoints.UPLOAD)
def upload(call: ProjectCall, engine: Engine, request: Upload) -> Uploaded:
    """Check, embed and hold one batch of a large import or sync."""
    body = codec.encode(_prepared(engine, request, SecretCheck(allowed=request.allow_secret)))
    key = _key(call, ids.new_id() if request.upload_id is None else request.upload_id)
    with call.write() as (connection, _):
        uploads.drop_abandoned(connection)
        batches, held = uploads.size(connection, key)
        if request.upload_id is not None and not batches:
            raise _no_upload()
        if held + len(body) > _UPLOAD_BYTES:
            raise over_limit("The import", held + len(body), _UPLOAD_BYTES, "bytes")
        uploads.add(connection, key, batches, body)
    return Uploaded(key.upload_id)


@contextmanager
def incoming(
    call: ProjectCall, engine: Engine, request: Import | Sync, check: SecretCheck
) -> Iterator[list[Incoming]]:
    """The request's lessons after those of its upload, which is dropped once they are used."""
    key = None if request.upload_id is None else _key(call, request.upload_id)
    held = _held(call, key) if key else []
    check.accept(lesson for _, lesson in held)
    yield held + _prepared(engine, request, check)
    if key is not None:
        with call.database.write() as connection:
            uploads.drop(connection, key)


def _prepared(
    engine: Engine, request: Upload | Import | Sync, check: SecretCheck
) -> list[Incoming]:
    """Scanned here, ahead of the save, so that a refusal names its file and nothing is held."""
    incoming = []
    for number, item in enumerate(request.lessons, 1):
        try:
            check.scan_message(item)
            incoming.append((item, as_new_lesson(item)))
        except Invalid as error:
            raise error.at(item.location or f"lesson {number}") from error
    check.accept(lesson for _, lesson in incoming)
    if not request.dry_run:
        engine.embed(lesson for _, lesson in incoming)
    return incoming


def _held(call: ProjectCall, key: UploadKey) -> list[Incoming]:
    with call.database.read() as connection:
        bodies = uploads.bodies(connection, key)
    if not bodies:
        raise _no_upload()
    return [pair for body in bodies for pair in codec.decode(body, list[Incoming], "The upload")]


def _key(call: ProjectCall, upload_id: str) -> UploadKey:
    if not ids.is_whole(upload_id):
        raise _no_upload()
    return UploadKey(upload_id, call.project.project_id, call.caller.user_id)


def _no_upload() -> NotFound:
    return NotFound("The upload is unknown or has expired.", hint="Start the import again.")
