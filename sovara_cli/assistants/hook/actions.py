"""What a tool call is about to do to files, whichever tool it is."""

import os
from pathlib import PurePath

_PATCH_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")


class Actions:
    """Paths are absolute, or relative to the session's folder. A folder may end with a slash."""

    def __init__(self) -> None:
        self.changed: list[str] = []
        self.read: list[str] = []
        self.written: list[tuple[str, str]] = []
        """Each file, with text that goes into it."""

    def search(self, path: str) -> None:
        is_file = os.path.isfile(path) or has_extension(path)  # noqa: PTH113
        self.read.append(path if is_file else f"{path.rstrip('/')}/")

    def write(self, file: str, text: str) -> None:
        self.changed.append(file)
        if text:
            self.written.append((file, text))


def has_extension(path: str) -> bool:
    return PurePath(path).suffix[1:2].isalpha()


def patched_files(patch: str) -> list[tuple[str, str]]:
    """The files of a unified diff or an `apply_patch` patch, each with the lines that it gains."""
    added: dict[str, list[str]] = {}
    lines: list[str] = []
    previous = ""
    for line in patch.split("\n"):
        if line.startswith(_PATCH_HEADERS):
            lines = added.setdefault(line.partition(": ")[2].strip(), [])
        elif line.startswith("+++ ") and previous.startswith("--- "):
            header = previous if line.startswith("+++ /dev/null") else line
            name = header[4:].partition("\t")[0].strip()
            lines = added.setdefault(name[2:] if name.startswith(("a/", "b/")) else name, [])
        elif line.startswith("+"):
            lines.append(line[1:])
        previous = line
    return [(file, "\n".join(lines)) for file, lines in added.items()]


def fixed_part(glob: str) -> str:
    """The folder in which all of a glob's matches lie, or the path itself if it is no glob."""
    wildcards = [glob.find(character) for character in "*?{" if character in glob]
    return glob[: glob.rfind("/", 0, min(wildcards)) + 1] if wildcards else glob
