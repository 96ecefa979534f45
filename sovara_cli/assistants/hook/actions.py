"""What a tool call is about to do to files, whichever tool it is."""

import os
from pathlib import PurePath

_PATCH_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")
_LARGEST_COMPARED_FILE = 1_000_000


class Actions:
    """Paths are absolute, or relative to the session's folder. A folder may end with a slash."""

    def __init__(self) -> None:
        self.changed: list[str] = []
        self.read: list[str] = []
        self.written: list[tuple[str, str]] = []
        """Each file, with text that goes into it."""
        self._rewritten: set[tuple[str, str]] = set()

    def search(self, path: str) -> None:
        is_file = os.path.isfile(path) or has_extension(path)  # noqa: PTH113
        self.read.append(path if is_file else f"{path.rstrip('/')}/")

    def write(self, file: str, text: str, *, is_rewrite: bool = False) -> None:
        """A rewrite's text repeats the lines that the file keeps."""
        self.changed.append(file)
        if text:
            self.written.append((file, text))
        if is_rewrite:
            self._rewritten.add((file, text))

    def leave_out_kept_lines(self) -> None:
        """Only before the call, while the files still have their old text."""
        for at, (file, text) in enumerate(self.written):
            if (file, text) in self._rewritten:
                self.written[at] = (file, new_lines(_text_of(file), text))


def new_lines(old: str, new: str) -> str:
    """The lines that are added or changed. Unlike difflib, it takes linear time."""
    if not old:
        return new
    old_lines, lines = old.splitlines(), new.splitlines()
    unclaimed: dict[str, int] = {}
    for line in old_lines:
        unclaimed[line] = unclaimed.get(line, 0) + 1
    # Of equal lines, those that follow the same line as before are taken for the old ones.
    old_pairs = set(zip(["", *old_lines], old_lines, strict=False))
    pairs = list(zip(["", *lines], lines, strict=False))
    added = []
    for at in sorted(range(len(lines)), key=lambda at: pairs[at] not in old_pairs):
        if unclaimed.get(lines[at]):
            unclaimed[lines[at]] -= 1
        else:
            added.append(at)
    return "\n".join(lines[at] for at in sorted(added))


def _text_of(file: str) -> str:
    """Empty if it can't be read, so that every line counts as new."""
    if not os.path.isfile(file):  # noqa: PTH113
        return ""
    try:
        with open(file, encoding="utf-8-sig", errors="replace") as opened:  # noqa: PTH123
            return opened.read(_LARGEST_COMPARED_FILE)
    except OSError:
        return ""


def has_extension(path: str) -> bool:
    return PurePath(path).suffix[1:2].isalpha()


def patched_files(patch: str) -> list[tuple[str, str]]:
    """The files of a unified diff or an `apply_patch` patch, each with the lines that it gains."""
    changes: dict[str, list[str]] = {}
    lines: list[str] = []
    previous = ""
    for line in patch.split("\n"):
        if line.startswith(_PATCH_HEADERS):
            lines = changes.setdefault(line.partition(": ")[2].strip(), [])
        elif line.startswith("+++ ") and previous.startswith("--- "):
            header = previous if line.startswith("+++ /dev/null") else line
            name = header[4:].partition("\t")[0].strip()
            lines = changes.setdefault(name[2:] if name.startswith(("a/", "b/")) else name, [])
        elif line.startswith(("+", "-")):
            lines.append(line)
        previous = line
    return [
        (file, new_lines(_marked("-", lines), _marked("+", lines)))
        for file, lines in changes.items()
    ]


def _marked(sign: str, lines: list[str]) -> str:
    return "\n".join(line[1:] for line in lines if line.startswith(sign))


def fixed_part(glob: str) -> str:
    """The folder in which all of a glob's matches lie, or the path itself if it is no glob."""
    wildcards = [glob.find(character) for character in "*?{" if character in glob]
    return glob[: glob.rfind("/", 0, min(wildcards)) + 1] if wildcards else glob
