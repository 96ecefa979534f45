"""Globs whose files have all gone, and the globs that replace them after a rename.

A glob that never had a match is not dead: it may be for files to come.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from posixpath import splitext

from sovara_server.corpus import patterns, validation
from sovara_server.corpus.ids import quoted
from sovara_server.search.long_text import LongText
from sovara_server.search.triggers import TriggerIndex
from sovara_wire.errors import Invalid
from sovara_wire.lessons import Lesson, Triggers
from sovara_wire.reviews import Finding
from sovara_wire.upkeep import RepositoryPaths

GoneFiles = dict[str, str | None]
"""Paths that have gone, each with where it is now unless it was deleted."""

MOST_SUCCESSORS = 8
_PLAIN_FOLDERS = re.compile(r"(?:[^*?\[{/]+(?:/|$))*")
_SPECIAL = re.compile(r"[*{}\\\n]|^[!\s]|\s$")


def dead_globs(lessons: Iterable[Lesson], paths: RepositoryPaths) -> dict[str, GoneFiles]:
    suspects: defaultdict[str, GoneFiles] = defaultdict(dict)
    globs = {glob for lesson in lessons for glob in lesson.triggers.files}
    for glob, path in matches(globs, paths.gone):
        suspects[glob][path] = paths.gone[path]
    alive = {glob for glob, _ in matches(suspects, paths.tracked)}
    return {glob: gone for glob, gone in suspects.items() if glob not in alive}


def matches(globs: Collection[str], paths: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each glob with each path that it matches, as retrieval would, without trying every pair."""
    listed, index = _with_words_in(globs, paths), TriggerIndex("files")
    for number, glob in enumerate(listed):
        index.add(number, [glob])
    if not listed:
        return
    for path in paths:
        fired = index.fired(["/" + unicodedata.normalize("NFC", path)])
        for number in {number for number, _ in fired}:
            yield listed[number], path


def _with_words_in(globs: Collection[str], paths: Collection[str]) -> list[str]:
    """To translate a glob is slow, and most have a word that none of the paths has."""
    if not globs or not paths:
        return []
    may_occur = cache(LongText(unicodedata.normalize("NFC", "\n".join(paths))).may_contain)
    return [glob for glob in globs if all(map(may_occur, patterns.glob_words(glob)))]


def dead_glob_finding(lesson: Lesson, glob: str, gone: GoneFiles) -> Finding:
    renamed = [path for path in gone if gone[path]]
    old = renamed[0] if renamed else next(iter(gone))
    new = gone[old]
    fate = f"is now {quoted(new)}" if new else "was deleted"
    message = (
        f"The file trigger {quoted(glob)} of {quoted(lesson.title)} no longer matches any file: "
        f"{quoted(old)} {fate}."
    )
    return Finding("dead_glob", "error", [lesson.lesson_id], message)


def successors(dead: dict[str, GoneFiles], tracked: list[str]) -> dict[str, list[str] | None]:
    """Empty for a glob whose files were all deleted, and None where they can't be followed."""
    moves = {
        glob: {old: new for old, new in gone.items() if new is not None}
        for glob, gone in dead.items()
    }
    guesses = {
        glob: {new: _follow_rename(glob, old, new) for old, new in moved.items()}
        for glob, moved in moves.items()
    }
    matched_files: defaultdict[str, set[str]] = defaultdict(set)
    distinct = {guess for guessed in guesses.values() for guess in guessed.values()}
    for guess, path in matches(list(filter(_is_valid, distinct)), tracked):
        matched_files[guess].add(path)
    return {glob: _choose_globs(guessed, matched_files) for glob, guessed in guesses.items()}


def _choose_globs(
    guessed: dict[str, str], matched_files: defaultdict[str, set[str]]
) -> list[str] | None:
    """A guess that mostly matches other files would widen the trigger, so the files are named."""
    followed = Counter(guess for path, guess in guessed.items() if path in matched_files[guess])
    narrow_enough = {
        guess
        for guess, count in followed.items()
        if 2 * count >= len(matched_files[guess]) or count > MOST_SUCCESSORS
    }
    chosen = {
        guess
        if guess in narrow_enough and path in matched_files[guess]
        else _glob_for_one_file(path)
        for path, guess in guessed.items()
    }
    if len(chosen) > MOST_SUCCESSORS or not all(map(_is_valid, chosen)):
        return None
    return sorted(chosen)


def _follow_rename(glob: str, old: str, new: str) -> str:
    """The glob, with the change of folder and of extension that one of its files had."""
    written = glob.strip().replace("\\", "/").removeprefix("./")
    (old_stem, old_extension), (new_stem, new_extension) = splitext(old), splitext(new)
    found = _PLAIN_FOLDERS.match(written)
    head = found[0].rstrip("/") if found else ""
    if head and not old.startswith(f"{head}/"):
        return _glob_for_one_file(new)
    if old_extension and new_extension and written.endswith(old_extension):
        written = written.removesuffix(old_extension) + new_extension
    if not head:
        return written
    below = old_stem.removeprefix(head)
    folder = new_stem.removesuffix(below) if new_stem.endswith(below) else new.rpartition("/")[0]
    return (
        _SPECIAL.sub("?", folder) + written.removeprefix(head)
        if folder
        else _glob_for_one_file(new)
    )


def _glob_for_one_file(path: str) -> str:
    """With no slash, a glob would match at any depth."""
    return ("" if "/" in path else "./") + _SPECIAL.sub("?", path)


def _is_valid(glob: str) -> bool:
    try:
        validation.check_triggers(Triggers(files=(glob,)))
    except Invalid:
        return False
    return True
