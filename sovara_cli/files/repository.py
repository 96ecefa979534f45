"""Where a file is within its repository."""

import os
from pathlib import Path


def repository_root(start: Path) -> Path | None:
    """The nearest folder at or above `start` that git manages, or else that names a project."""
    folders = (start, *start.parents)
    roots = (f for marker in (".git", ".sovara.toml") for f in folders if (f / marker).exists())
    return next(roots, None)


def path_in_repository(file: Path) -> str:
    """From the root of the repository that we are in. It starts with `..` if it is outside."""
    here = Path.cwd().resolve()
    place = file.parent.resolve() / file.name
    return Path(os.path.relpath(place, repository_root(here) or here)).as_posix()


def source_name(place: Path) -> str:
    """A path within its git repository, which is the same in every clone; or else in full."""
    place = place.resolve()
    root = next((folder for folder in (place, *place.parents) if (folder / ".git").exists()), None)
    return (place if root is None else place.relative_to(root)).as_posix()
