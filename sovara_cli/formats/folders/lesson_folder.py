"""A folder of sovara's own Markdown files."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

# What `export` writes beside the lessons: {"project_id", "revision_id", "files": {name: hash}}.
MANIFEST = ".sovara-export.json"


def lesson_files(folder: Path, notice: Callable[[str], None]) -> Iterator[str]:
    """Names relative to the folder, in order. Hidden files and READMEs are no lessons."""

    def fail(error: OSError) -> None:
        # A folder that can't be read must not pass for one whose files were deleted.
        raise error

    root = folder.resolve()
    for place, subfolders, names in os.walk(root, onerror=fail):
        prefix = "" if place == str(root) else f"{Path(place).relative_to(root).as_posix()}/"
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for name in (name for name in subfolders if Path(place, name).is_symlink()):
            notice(f"{prefix}{name} is a link to a folder, and is skipped.")
        for name in sorted(names):
            if not is_lesson_name(name):
                continue
            file = f"{place}{os.sep}{name}"
            if os.path.islink(file) and not Path(file).resolve().is_relative_to(root):  # noqa: PTH114
                notice(f"{prefix}{name} is a link out of the folder, and is skipped.")
            else:
                yield prefix + name


def is_lesson_name(name: str) -> bool:
    return name[-3:].lower() == ".md" and name[0] != "." and name.lower() != "readme.md"
