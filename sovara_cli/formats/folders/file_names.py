"""File and folder names that are safe and distinct on Linux, macOS and Windows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from sovara_cli.files.disk import folder_of
from sovara_wire.lessons import Lesson

# In bytes. A whole name stays within 200, which leaves DIR room under Windows' 260.
_LONGEST_TITLE = 46
_LONGEST_FOLDER = 80
_LONGEST_PATH = 120
# "~1" is how Windows abbreviates some other folder's name.
_FORBIDDEN = re.compile(r'[<>:"\\|?*]|~(?=\d)|^[. ]|[. ]$')
_DEVICE = re.compile(r"^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³])(?= *(\.|$))", re.I)
_ID_AND_SUFFIX = re.compile(r"-([0-9a-f]{8})(?:[0-9a-f]{8})?(\.[a-z.]+)\Z")


def for_lessons(lessons: Sequence[Lesson], suffix: str, earlier: Iterable[str] = ()) -> list[str]:
    """Such as support/refund-window-3f9a1c07.md. The ID makes a name its lesson's alone.

    Folders that some system can't tell apart become one, spelt as in the `earlier` names.
    """
    folders = _folders({lesson.path for lesson in lessons}, earlier)
    stems = [f"{folders[lesson.path]}{slug(lesson.title)}-" for lesson in lessons]
    short = [stem + lesson.lesson_id[:8] for stem, lesson in zip(stems, lessons, strict=True)]
    uses = Counter(map(folded, short))
    names = []
    for lesson, stem, name in zip(lessons, stems, short, strict=True):
        if uses[folded(name)] == 1:
            names.append(name + suffix)
        else:
            names.append(stem + lesson.lesson_id + suffix)
    return names


def id_and_suffix(name: str) -> tuple[str, str] | None:
    """The short ID and the suffix in a name that `for_lessons` could have given."""
    found = _ID_AND_SUFFIX.search(name)
    return (found[1], found[2]) if found else None


def is_safe(name: str) -> bool:
    """Whether a name can only mean a visible file inside the folder, on any system."""
    return name.isprintable() and all(
        part and not _FORBIDDEN.search(part) and not _DEVICE.match(part) for part in name.split("/")
    )


def can_spell(path: str) -> bool:
    """Whether folders on any system can be named just as this path of lessons is."""
    return _safe_folders(path) == path


def folded(name: str) -> str:
    """The same for any two names that some file system takes for one."""
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).upper().casefold())


def slug(title: str) -> str:
    # Marks are part of a word in many scripts.
    letters = (c if unicodedata.category(c)[0] in "LMN" else " " for c in title.lower())
    words = unicodedata.normalize("NFC", "-".join("".join(letters).split()))
    return _cut(words, _LONGEST_TITLE).rstrip("-") or "lesson"


def _folders(paths: Iterable[str], earlier: Iterable[str]) -> dict[str, str]:
    safe = {path: _safe_folders(path) for path in paths}
    used = {
        above for folder in set(map(folder_of, earlier)) for above in folder_and_parents(folder)
    }
    wanted = {above for folder in safe.values() for above in folder_and_parents(folder)}
    spellings = {"": ""}
    # Parents come before their children, and a spelling in use before its rivals.
    for folder in sorted(wanted, key=lambda name: (name.count("/"), name not in used, name)):
        parent = folder_of(folder[:-1])
        spellings.setdefault(folded(folder), spellings[folded(parent)] + folder[len(parent) :])
    return {path: spellings[folded(folder)] for path, folder in safe.items()}


def _safe_folders(path: str) -> str:
    """As much of the path as there is room for."""
    folder = ""
    for part in path.split("/")[:-1]:
        deeper = f"{folder}{_safe_folder(part)}/"
        if len(deeper.encode()) > _LONGEST_PATH:
            break
        folder = deeper
    return folder


def _safe_folder(name: str) -> str:
    visible = "".join(
        letter if letter.isprintable() else "_" for letter in _cut(name, _LONGEST_FOLDER)
    )
    safe = _DEVICE.sub(r"\g<0>_", _FORBIDDEN.sub("_", visible))
    return f"{safe}_" if id_and_suffix(folded(safe)) else safe


def folder_and_parents(folder: str) -> list[str]:
    return [folder[: slash.end()] for slash in re.finditer("/", folder)]


def _cut(text: str, most_bytes: int) -> str:
    return text.encode()[:most_bytes].decode(errors="ignore")
