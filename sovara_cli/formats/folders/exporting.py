"""Exporting: from one revision's lessons to files in a folder."""

import time
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Unpack

from msgspec import Struct
from msgspec.structs import replace

from sovara_cli.client.api import Client
from sovara_cli.client.reading import ReadOptions
from sovara_cli.files.disk import Disk, digest, folder_of
from sovara_cli.formats import markdown, registry
from sovara_cli.formats.folders import file_names, manifest, updating
from sovara_cli.formats.shared.format import FilePerLesson, NotCarried, OneFile
from sovara_wire import expiry
from sovara_wire.errors import Invalid
from sovara_wire.lessons import Lesson, Listing
from sovara_wire.plurals import counted


class Exported(Struct, kw_only=True):
    revision_id: str
    directory: str
    format: str
    lessons: int
    written: int
    unchanged: int
    removed: int
    kept: list[str]
    not_carried: dict[str, int]


def export(
    client: Client,
    project: str,
    directory: str,
    format_name: str = "markdown",
    path: str = "",
    **read: Unpack[ReadOptions],
) -> Exported:
    disk, layout = _disk(directory), registry.EXPORTS[format_name]
    project_id = client.status(project).project.project_id  # type: ignore[union-attr]
    listing = client.ls(project, path, recursive=True, with_content=True, **read)
    lessons = [
        lesson.shown_as(Lesson, path=lesson.path.removeprefix(listing.path))
        for lesson in listing.lessons
    ]
    before, not_carried = manifest.load(disk), NotCarried(empty_folders=_empty_folders(listing))
    if not any(each.is_native for each in registry.FORMATS if each.name == format_name):
        # Another tool would go on following them.
        now = time.time()
        lessons = [each for each in lessons if expiry.state(each.expires_at, now) != "expired"]
        not_carried["expired_lessons"] = len(listing.lessons) - len(lessons)
        not_carried["switch_offs"] = sum(bool(each.switches_off) for each in lessons)
        lessons = [each for each in lessons if not each.switches_off]
    is_own = partial(could_write, layout)
    earlier = [name for name in before.files if is_own(name)]
    files = {name: text.encode() for name, text in _render(layout, lessons, earlier, not_carried)}
    update = updating.plan(disk, before, files, is_own)
    origin = manifest.Origin(project_id, listing.path)
    previous = before.origins.get(format_name, origin)
    if previous != origin and (lost := _lost(disk, layout, files, update.remove)):
        other = f"the folder {previous.path or '/'}"
        if previous.project_id != project_id:
            other = "another project"
        raise Invalid(
            f"{directory} holds an export of {other}, and would lose "
            f"{counted(len(lost), 'file')} of it, such as {min(lost)}. Nothing was written.",
            hint="Export to another folder, or delete the earlier export's files first.",
        )
    after, written = updating.carry_out(disk, before, files, update, is_own)
    after = replace(after, origins={**before.origins, format_name: origin})
    # Sync reads Markdown alone, and needs to know which revision the files show.
    if format_name == markdown.FORMAT.name:
        after = replace(
            after, project_id=project_id, revision_id=listing.revision_id, path=listing.path
        )
    manifest.save(disk, after)
    return Exported(
        revision_id=listing.revision_id,
        directory=directory,
        format=format_name,
        lessons=len(lessons),
        written=written,
        unchanged=len(files) - written,
        removed=len(update.remove),
        kept=sorted(update.keep),
        not_carried={part: count for part, count in sorted(not_carried.items()) if count},
    )


def _lost(
    disk: Disk, layout: FilePerLesson | OneFile, files: dict[str, bytes], removed: Iterable[str]
) -> list[str]:
    """The files that an export removes, or the one file of all lessons if it gets other text."""
    if isinstance(layout, OneFile):
        is_kept = disk.digest_of(layout.name) in (None, digest(files[layout.name]))
        return [] if is_kept else [layout.name]
    return [name for name in removed if disk.digest_of(name) is not None]


def could_write(layout: FilePerLesson | OneFile, name: str) -> bool:
    """Whether an export could have given a file this name. A manifest may list any other."""
    if isinstance(layout, OneFile):
        return name == layout.name
    found = file_names.id_and_suffix(name)
    return found is not None and found[1] == layout.suffix and file_names.is_safe(name)


def _render(
    layout: FilePerLesson | OneFile,
    lessons: list[Lesson],
    earlier: list[str],
    not_carried: NotCarried,
) -> Iterator[tuple[str, str]]:
    """The name and the text of each file."""
    if isinstance(layout, OneFile):
        yield layout.name, layout.render(lessons, not_carried)
        return
    names = file_names.for_lessons(lessons, layout.suffix, earlier)
    for lesson, name in zip(lessons, names, strict=True):
        yield name, layout.render(lesson, folder_of(name), not_carried)


def _disk(directory: str) -> Disk:
    # Path("") is the working directory, so an unset shell variable would fill that.
    if not directory:
        raise Invalid("The name of the folder to export to is blank.")
    folder = Path(directory)
    if folder.exists() and not folder.is_dir():
        raise Invalid(f"{directory} is not a folder.", hint="Name a folder for the files to go in.")
    return Disk(folder)


def _empty_folders(listing: Listing) -> int:
    paths = {lesson.path for lesson in listing.lessons}
    return len(
        set(listing.folders)
        - {above for path in paths for above in file_names.folder_and_parents(path)}
    )
