"""Bringing a folder's files up to date without harming any that are the user's."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NoReturn

from msgspec.structs import replace

from sovara_cli.files.disk import NOT_A_FILE, Disk, digest
from sovara_cli.formats.folders import file_names, manifest
from sovara_cli.formats.folders.manifest import Manifest
from sovara_wire.errors import Invalid
from sovara_wire.plurals import counted

_MOST_NAMED = 5
_EDITED = "was edited since it was exported"


@dataclass
class Update:
    """Of the files that are no longer wanted, `remove` are untouched and `keep` are edited."""

    wanted: dict[str, str]
    untouched: dict[str, str] = field(default_factory=dict)
    remove: list[str] = field(default_factory=list)
    keep: dict[str, str] = field(default_factory=dict)


def plan(
    disk: Disk, before: Manifest, files: dict[str, bytes], is_own: Callable[[str], bool]
) -> Update:
    """Refuses if any file is in the way. `is_own` says which recorded names to believe."""
    update = Update({name: digest(data) for name, data in files.items()})
    recorded = {
        name: checksum for name, checksum in (before.pending | before.files).items() if is_own(name)
    }
    # Where case is ignored, a file may be found under another spelling than was recorded.
    written: dict[str, set[str]] = defaultdict(set)
    for name, checksum in (*before.files.items(), *before.pending.items()):
        written[file_names.folded(name)].add(checksum)
    lessons = set(filter(None, map(file_names.id_and_suffix, files)))
    obstacles = {}
    for name in recorded | update.wanted:
        found, known = disk.digest_of(name), written[file_names.folded(name)]
        if found is None:
            continue
        if found == NOT_A_FILE:
            if name in files:
                obstacles[name] = "has a link, a folder or another file in its way"
        elif found in known or found == update.wanted.get(name):
            update.untouched[name] = found
            if name not in files:
                update.remove.append(name)
        # Beside its lesson's new file, an edited one would be a second file for one lesson.
        elif name in files or file_names.id_and_suffix(name) in lessons:
            obstacles[name] = _EDITED if known else "was not written by export"
        else:
            update.keep[name] = recorded[name]
    if obstacles:
        _refuse(obstacles, "Nothing was written")
    return update


def carry_out(
    disk: Disk,
    before: Manifest,
    files: dict[str, bytes],
    update: Update,
    is_own: Callable[[str], bool],
) -> tuple[Manifest, int]:
    """The manifest to save now, and how many files were written."""
    others, unfinished = (
        {name: checksum for name, checksum in record.items() if not is_own(name)}
        for record in (before.files, before.pending)
    )
    kept = others | update.keep
    changing = {
        name: checksum
        for name, checksum in update.wanted.items()
        if update.untouched.get(name) != checksum
    }
    if changing:
        # Recorded first, so that after an interruption both old and new files are known.
        manifest.save(
            disk, replace(before, files=kept | update.untouched, pending=unfinished | changing)
        )
    for name in update.remove:
        if disk.digest_of(name) == update.untouched[name]:
            disk.remove(name)
    written = 0
    for name, data in files.items():
        # Looked at again: a large export leaves time for an edit.
        if (found := disk.digest_of(name)) == update.wanted[name]:
            continue
        if found not in (None, update.untouched.get(name)):
            _refuse({name: "changed during the export"}, "The export is unfinished")
        disk.write(name, data)
        written += 1
    return replace(before, files=kept | update.wanted, pending=unfinished), written


def _refuse(obstacles: dict[str, str], outcome: str) -> NoReturn:
    reasons = [f"{name} {reason}" for name, reason in sorted(obstacles.items())]
    if len(reasons) > _MOST_NAMED:
        reasons[_MOST_NAMED:] = [f"and {counted(len(reasons) - _MOST_NAMED, 'more file')}"]
    raise Invalid(
        f"{outcome}: {'; '.join(reasons)}.",
        hint="Move or delete what is in the way, or export to another folder. "
        "To keep an edit, import the file first.",
        files=sorted(obstacles),
    )
