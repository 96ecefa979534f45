"""The paths that git tracks, and those that it once did."""

import os
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from sovara_cli.files.git import as_text, run_git
from sovara_wire import codec, limits
from sovara_wire.upkeep import RepositoryPaths

_DELETED_OR_RENAMED = ("-z", "--name-status", "--find-renames", "-l5000", "--diff-filter=DR")
# A merge counts as one change, so what only ever existed on a side branch was never here.
_MAIN_LINE = ("--first-parent", "-m", "--format=", "--no-show-signature")
_MOST_BYTES = limits.REQUEST_BYTES - limits.MIB
_UNCHECKED = "File triggers were not checked against the repository"


def repository_paths(folder: Path, notice: Callable[[str], None]) -> RepositoryPaths | None:
    """Of the whole repository that holds the folder. None, with a notice, if git can't say."""
    try:
        top = run_git(folder, "rev-parse", "--show-toplevel").stdout
        root = Path(os.fsdecode(top.removesuffix(b"\n")))
        paths = _read(root)
        shallow = run_git(root, "rev-parse", "--is-shallow-repository").stdout.strip() == b"true"
    except FileNotFoundError:
        notice(f"{_UNCHECKED}: git is not installed.")
        return None
    except subprocess.CalledProcessError as error:
        cause = as_text(error.stderr).strip().partition("\n")[0].removeprefix("fatal: ")
        notice(f"{_UNCHECKED}: {cause.rstrip('.')}.")
        return None
    if shallow:
        notice(
            "This clone is shallow, so triggers for files that were deleted before its first "
            "commit are not noticed. Fetch all history with `git fetch --unshallow`."
        )
    if len(codec.encode(paths)) > _MOST_BYTES:
        notice(
            f"{_UNCHECKED}: the repository's paths add up to more than "
            f"{_MOST_BYTES // limits.MIB} MiB."
        )
        return None
    return paths


def _read(root: Path) -> RepositoryPaths:
    tracked = {*run_git(root, "ls-files", "-z", "--recurse-submodules").stdout.split(b"\0")} - {b""}
    changes = run_git(root, "diff", "--cached", *_DELETED_OR_RENAMED).stdout
    newest = run_git(root, "rev-list", "--max-count=1", "--ignore-missing", "HEAD", "--")
    if head := newest.stdout.strip():
        changes += run_git(
            root, "log", *_MAIN_LINE, *_DELETED_OR_RENAMED, head.decode(), "--"
        ).stdout
    # Newest first. A name can be used again, so a rename follows its target's next change.
    ends_up_as: dict[bytes, bytes | None] = {}
    latest_name: dict[bytes, bytes | None] = {}
    for old, new in _old_and_new_names(changes):
        ends_up_as[old] = None if new is None else ends_up_as.get(new, new)
        latest_name.setdefault(old, ends_up_as[old])
    # A file that git has only stopped tracking, such as .env, can still be edited.
    tracked.update(
        old
        for old, new in latest_name.items()
        if new is None and os.path.lexists(root / os.fsdecode(old))
    )
    gone = {
        as_text(old): as_text(new) if new and new in tracked else None
        for old, new in latest_name.items()
        if old not in tracked
    }
    return RepositoryPaths(tracked=sorted(map(as_text, tracked)) if gone else [], gone=gone)


def _old_and_new_names(changes: bytes) -> Iterator[tuple[bytes, bytes | None]]:
    """Each old name with its new one, or with None if the file was deleted."""
    fields = iter(changes.split(b"\0")[:-1])
    for status in fields:
        old = next(fields)
        new = next(fields) if status.strip().startswith(b"R") else None
        yield old, new
