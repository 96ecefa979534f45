"""The record, kept beside exported files, of which ones export wrote."""

import msgspec

from sovara_cli.files.disk import NOT_A_FILE, Disk, digest
from sovara_cli.files.text import read_text
from sovara_cli.formats.folders.lesson_folder import MANIFEST
from sovara_wire import codec, limits
from sovara_wire.errors import Invalid

_REMEDY = "Restore it or delete it. Without it, export replaces no file that is already there."


class Origin(msgspec.Struct):
    """The project and the folder that an export was made from."""

    project_id: str
    path: str


class Manifest(msgspec.Struct, kw_only=True, omit_defaults=True):
    """The project, revision and path are those of the last Markdown export."""

    project_id: str | None = None
    revision_id: str | None = None
    path: str = ""
    files: dict[str, str]
    pending: dict[str, str] = {}
    """What an export that has not finished may have written."""
    origins: dict[str, Origin] = {}
    """That of the last export in each format."""


def load(disk: Disk) -> Manifest:
    found, file = disk.digest_of(MANIFEST), disk.root / MANIFEST
    if found is None:
        return Manifest(files={})
    if found == NOT_A_FILE:
        raise Invalid(f"{file} is not a plain file.", hint=_REMEDY)
    try:
        return codec.decode(read_text(file, limits.IMPORT_BYTES), Manifest, str(file))
    except Invalid as error:
        error.hint = _REMEDY
        raise


def save(disk: Disk, manifest: Manifest) -> None:
    data = msgspec.json.format(msgspec.json.encode(manifest, order="deterministic")) + b"\n"
    if disk.digest_of(MANIFEST) != digest(data):
        disk.write(MANIFEST, data)
