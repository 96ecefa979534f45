"""What a format declares about itself, and what its reader and writer are handed."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from sovara_wire.edits import ImportedLesson, Skipped
from sovara_wire.lessons import Lesson

WHOLE_FILE_KEY = "lesson"

NotCarried = Counter[str]
"""For each part of a lesson, how many lessons an export wrote without it."""

OnUnknownField = Callable[[str, str], None]
"""Is given the location and the name of a field that no lesson has."""


def unknown_field(name: str) -> str:
    return f"the field {name!r} is not a lesson's"


class SourceFile(Struct, kw_only=True):
    """A file that is being imported."""

    name: str
    """As the user would type it."""
    text: str
    """With plain newlines."""
    scope: str = ""
    """The folder of the repository that its rules apply to, with no trailing slash."""
    folder: str | None = None
    """Where its lessons go, unless they say otherwise."""
    is_installed: bool = False
    """It lies in a tool's folder, so that tool decides when it is used."""
    notice: Callable[[str], None]
    skipped: list[Skipped]
    references: list[tuple[int, str]] = []
    """The line and the path of each `@path` that the reader met."""

    def at(self, line: int) -> str:
        return f"{self.name}, line {line}"

    def skip(self, line: int, reason: str) -> None:
        self.skipped.append(Skipped(self.at(line), reason))

    def ignore_field(self, location: str, name: str) -> None:
        reason = f"{unknown_field(name)}, and is ignored."
        self.notice(f"{location}: {reason}")
        self.skipped.append(Skipped(location, reason))


class FilePerLesson(NamedTuple):
    """An export that writes a file for each lesson."""

    suffix: str
    render: Callable[[Lesson, str, NotCarried], str]
    """Is given the folder that the file goes in."""


class OneFile(NamedTuple):
    """An export that writes all lessons to one file."""

    name: str
    render: Callable[[Sequence[Lesson], NotCarried], str]


class Format(Struct, frozen=True, kw_only=True):
    name: str
    """What `export --format` takes."""
    description: str
    """How `import --help` lists it."""
    read: Callable[[SourceFile], Iterable[ImportedLesson]] | None = None
    export: FilePerLesson | OneFile | None = None

    detect: Callable[[Path], bool] | None = None
    """Whether a file is surely in this format, and so is imported with its folder."""
    detect_if_named: Callable[[Path], bool] | None = None
    """A looser test, for a file that the user named and that no format detects."""
    usual_names: tuple[str, ...] = ()
    """Whole names, or `*.suffix`. A link so named is reported if it can't be followed."""

    is_native: bool = False
    """sovara's own: it keeps all of a lesson, and one fault in a file refuses the import."""
    is_rule_file: bool = False
    """Another tool's rules, which `onboard` imports and an `@path` can lead to."""
    has_ids: bool = False
    """Its reader's keys tell lessons apart even among files that share one source."""
    tool_folders: tuple[str, ...] = ()
    """Such as `.cursor`. Rules within it are for the folder that holds it."""
    rules_own_folder: bool = False
    """Its rules are for the folder that the file lies in, whatever tool's folder is above that."""
