"""Discovering the files in a folder or a repository that hold lessons."""

import os
import subprocess
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from sovara_cli.files.git import run_git
from sovara_cli.files.repository import repository_root
from sovara_cli.formats import markdown, registry
from sovara_cli.formats.folders import lesson_folder
from sovara_cli.formats.shared.format import Format

Skip = Callable[[Path, str], None]
Detect = Callable[[Path], Format | None]
_NEVER_ENTERED = {".git", "node_modules", "site-packages", ".venv", "__pycache__"}
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


class Found(NamedTuple):
    file: Path
    format: Format
    export: Path | None = None
    """The exported folder that it lies in."""


class Tree:
    """A folder that is being imported. Nothing outside it is read."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.repository = repository_root(self.folder)

    def walk(self, skip: Skip, detect: Detect = registry.detect) -> Iterator[Found]:
        def unreadable(error: OSError) -> None:
            skip(Path(error.filename), f"it can't be read: {error.strerror}")

        exports: dict[Path, Path | None] = {}
        for walked, subfolders, names in os.walk(self.folder, onerror=unreadable, followlinks=True):
            place = Path(walked)
            export = place if lesson_folder.MANIFEST in names else exports.get(place.parent)
            exports[place] = export
            if export == place and (lessons := _exported_lessons(place, skip)):
                subfolders.clear()
                yield from lessons
                continue
            subfolders[:] = [
                name for name in sorted(subfolders) if self._enters(place / name, skip)
            ]
            real = place.resolve()
            files = [place / name for name in sorted(names) if real / name not in self._ignored]
            yield from self._detect_files(files, export, skip, detect)

    def why_not_followed(self, file: Path) -> str | None:
        """Why a link or an `@path` to the file is not followed."""
        target = Path(os.path.realpath(file))
        if reason := self._why_out_of_bounds(target):
            return reason
        return None if os.path.isfile(target) else "leads to no file"  # noqa: PTH113

    def _why_out_of_bounds(self, target: Path) -> str | None:
        if not target.is_relative_to(self.folder):
            return "leads out of the imported folder"
        if ".git" in target.relative_to(self.folder).parts:
            return "leads into .git"
        if self._ignored.intersection([target, *target.parents]):
            return "leads to a file that git ignores"
        return None

    def _detect_files(
        self,
        files: list[Path],
        export: Path | None,
        skip: Skip,
        detect: Detect,
    ) -> Iterator[Found]:
        others, has_lessons = [], False
        for file in files:
            if file.is_symlink() and (reason := self.why_not_followed(file)):
                if registry.has_usual_name(file):
                    skip(file, f"the link {reason}")
            elif detected := detect(file):
                if detected is markdown.FORMAT:
                    has_lessons = True
                yield Found(file, detected, export)
            elif lesson_folder.is_lesson_name(file.name):
                others.append(file)
        if has_lessons:
            for file in others:
                skip(file, "it has no when_to_use in its front matter; name the file to import it")

    def _enters(self, folder: Path, skip: Skip) -> bool:
        if folder.name in _NEVER_ENTERED or folder in self._ignored:
            return False
        if folder.is_symlink() and not self._follows_link(folder, skip):
            return False
        if os.path.lexists(folder / ".git"):
            skip(folder, "it is a repository of its own; name it to import it")
            return False
        return not any(os.path.lexists(folder / mark) for mark in _ENVIRONMENT_MARKS)

    def _follows_link(self, folder: Path, skip: Skip) -> bool:
        """Only among a tool's rules, where the tool follows it too."""
        if not registry.TOOL_FOLDERS.intersection(folder.relative_to(self.folder).parts):
            return False
        target = folder.resolve()
        reason = self._why_out_of_bounds(target)
        if any(above.resolve().is_relative_to(target) for above in folder.parents):
            reason = reason or "leads to a folder that holds it"
        if reason:
            skip(folder, f"the link {reason}")
        return reason is None

    @cached_property
    def _ignored(self) -> set[Path]:
        flags = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
        try:
            listed = run_git(self.folder, "ls-files", *flags).stdout
        except (OSError, subprocess.CalledProcessError):
            return set()
        # The folder itself was asked for, whatever git thinks of it.
        return {self.folder / name for name in os.fsdecode(listed).split("\0")} - {self.folder}


def _exported_lessons(folder: Path, skip: Skip) -> list[Found]:
    """All of a Markdown export, whatever its folders are called; none of another format's."""
    if (folder / ".git").exists():
        return []
    notices: list[str] = []
    files = [folder / name for name in lesson_folder.lesson_files(folder, notices.append)]
    if not any(registry.detect(file) is markdown.FORMAT for file in files):
        return []
    for notice in notices:
        skip(folder, notice)
    others = {file: registry.detect(file) for file in files if registry.detect_rule_file(file)}
    return [Found(file, others.get(file) or markdown.FORMAT, folder) for file in files]
