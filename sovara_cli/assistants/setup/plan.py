"""Every change to a folder's files, worked out before the first is written."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from msgspec import Struct
from tomlkit.exceptions import TOMLKitError

from sovara_cli.assistants.setup.originals import Originals
from sovara_cli.assistants.setup.parts import FileParts
from sovara_cli.assistants.setup.supported import Assistant
from sovara_cli.files.disk import Disk
from sovara_cli.files.repository import repository_root
from sovara_wire.errors import Invalid
from sovara_wire.home import Home


class FileChange(Struct):
    file: str
    action: Literal["create", "update", "delete"]


def working_root() -> Path:
    """A `.git` or `.sovara.toml` in the home folder doesn't make every folder part of it."""
    here = Path.cwd().resolve()
    root = repository_root(here)
    return here if root is None or root == Path.home().resolve() else root


class Plan:
    def __init__(self, root: Path, home: Home, *, confined: bool = True) -> None:
        """A repository's files are `confined` to it. The user's own may be linked to anywhere."""
        self._confined = confined
        self._disk, self._originals = Disk(root), Originals(home)
        # By where links lead, so that a file with two names is changed once. None is no file.
        self._before: dict[Path, str | None] = {}
        self._after: dict[Path, str | None] = {}
        self._restoring: set[Path] = set()

    def add(self, parts: FileParts) -> None:
        for name, part in parts:
            with _errors_naming(name):
                file = self._load(name)
                self._after[file] = _edited(self._after[file] or "", part.added_to)

    def remove(self, parts: FileParts, *, keeping: FileParts) -> None:
        kept = {self._target(name) for name, _ in keeping}
        for name, part in parts:
            # Nothing was ever written through such a link.
            if self._target(name) in kept or not self._is_inside(self._target(name)):
                continue
            with _errors_naming(name):
                file = self._load(name)
                if file not in self._restoring:
                    self._restoring.add(file)
                    self._after[file] = self._originals.of(file, self._before[file])
                if text := self._after[file]:
                    self._after[file] = _edited(text, part.taken_from) or None

    def has_hooks(self, assistant: Assistant, hook_file: str | None = None) -> bool:
        name = hook_file or assistant.hook_file
        with _errors_naming(name):
            text = self._before[self._load(name)] or ""
            return assistant.hooks.are_in(text.removeprefix("\ufeff"))

    def changes(self) -> list[FileChange]:
        changes = []
        for file, text in self._changed().items():
            if text is None:
                changes.append(FileChange(self._name(file), "delete"))
            elif self._before[file] is None:
                changes.append(FileChange(self._name(file), "create"))
            else:
                changes.append(FileChange(self._name(file), "update"))
        return changes

    def write(self) -> None:
        """All of it, or none."""
        # A running assistant rewrites its settings, perhaps while the user is being asked.
        for file in self._changed():
            with _errors_naming(self._name(file)):
                if _text_of(file) != self._before[file]:
                    raise ValueError("another program changed it just now")
        written: list[Path] = []
        try:
            for file, text in self._changed().items():
                if text is not None and file not in self._restoring:
                    self._originals.keep(file, self._before[file], text)
                self._put(file, text)
                written.append(file)
        except BaseException:
            for file in written:
                self._put(file, self._before[file])
            raise
        for file in self._restoring:
            self._originals.forget(file)

    def _changed(self) -> dict[Path, str | None]:
        return {file: text for file, text in self._after.items() if text != self._before[file]}

    def _put(self, file: Path, text: str | None) -> None:
        disk = self._disk if file.is_relative_to(self._disk.root) else Disk(file.parent)
        name = file.relative_to(disk.root).as_posix()
        if text is None:
            disk.remove(name)
        elif self._confined and not file.exists():
            disk.write(name, text.encode())
        else:
            # It may be private, so its replacement is too until it has the same mode.
            # An assistant may later keep secrets in the user's settings, so new ones stay private.
            mode = file.stat().st_mode if file.exists() else 0o600
            mask = os.umask(0o077)
            try:
                disk.write(name, text.encode())
            finally:
                os.umask(mask)
            file.chmod(mode)

    def _load(self, name: str) -> Path:
        file = self._target(name)
        if not self._is_inside(file):
            raise ValueError(f"a link leads it out of {self._disk.root}, or into .git")
        if file not in self._before:
            if os.path.lexists(file) and not file.is_file():
                raise ValueError("it is not a file")
            self._after[file] = self._before[file] = _text_of(file)
        return file

    def _target(self, name: str) -> Path:
        return Path(os.path.realpath(self._disk.root / name))

    def _is_inside(self, file: Path) -> bool:
        if not self._confined:
            return True
        inside = file.is_relative_to(self._disk.root)
        return inside and ".git" not in self._name(file).lower().split("/")

    def _name(self, file: Path) -> str:
        inside = file.is_relative_to(self._disk.root)
        return (file.relative_to(self._disk.root) if inside else file).as_posix()


def _text_of(file: Path) -> str | None:
    try:
        return file.read_bytes().decode()
    except FileNotFoundError:
        return None
    except UnicodeDecodeError as error:
        raise ValueError("it is not saved as UTF-8") from error


def _edited(text: str, edit: Callable[[str], str]) -> str:
    """It keeps a byte-order mark, and Windows' line endings."""
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    ending = "\r\n" if text.count("\r\n") == text.count("\n") > 0 else "\n"
    return mark + edit(text.removeprefix(mark).replace(ending, "\n")).replace("\n", ending)


@contextmanager
def _errors_naming(name: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TOMLKitError, RecursionError, OSError) as error:
        raise Invalid(
            f"{name} can't be used: {str(error).rstrip('.')}.",
            hint="Repair or move that file, and try again. Nothing was changed.",
        ) from error
