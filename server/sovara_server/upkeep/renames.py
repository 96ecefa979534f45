"""The globs that take a dead one's place, once its files have been renamed."""

import re
from collections import Counter, defaultdict
from posixpath import splitext

from sovara_server.corpus import validation
from sovara_server.upkeep.dead_globs import Fates, matches
from sovara_wire.errors import Invalid
from sovara_wire.lessons import Triggers

MOST_SUCCESSORS = 8
_PLAIN_FOLDERS = re.compile(r"(?:[^*?\[{/]+(?:/|$))*")
_SPECIAL = re.compile(r"[*{}\\\n]|^[!\s]|\s$")


def successors(dead: dict[str, Fates], tracked: list[str]) -> dict[str, list[str] | None]:
    """Empty for a glob whose files were all deleted, and None where they can't be followed."""
    moves = {
        glob: {old: new for old, new in fates.items() if new is not None}
        for glob, fates in dead.items()
    }
    guesses = {
        glob: {new: _shifted(glob, old, new) for old, new in moved.items()}
        for glob, moved in moves.items()
    }
    reach: defaultdict[str, set[str]] = defaultdict(set)
    distinct = {guess for guessed in guesses.values() for guess in guessed.values()}
    for guess, path in matches(filter(_is_valid, distinct), tracked):
        reach[guess].add(path)
    return {glob: _chosen(guessed, reach) for glob, guessed in guesses.items()}


def _chosen(guessed: dict[str, str], reach: defaultdict[str, set[str]]) -> list[str] | None:
    """A guess that mostly matches other files would widen the trigger, so the files are named."""
    followed = Counter(guess for path, guess in guessed.items() if path in reach[guess])
    sound = {
        guess
        for guess, count in followed.items()
        if 2 * count >= len(reach[guess]) or count > MOST_SUCCESSORS
    }
    chosen = {
        guess if guess in sound and path in reach[guess] else _exactly(path)
        for path, guess in guessed.items()
    }
    return (
        sorted(chosen) if len(chosen) <= MOST_SUCCESSORS and all(map(_is_valid, chosen)) else None
    )


def _shifted(glob: str, old: str, new: str) -> str:
    """The glob, with the change of folder and of extension that one of its files had."""
    written = glob.strip().replace("\\", "/").removeprefix("./")
    (old_stem, old_extension), (new_stem, new_extension) = splitext(old), splitext(new)
    found = _PLAIN_FOLDERS.match(written)
    head = found[0].rstrip("/") if found else ""
    if head and not old.startswith(f"{head}/"):
        return _exactly(new)
    if old_extension and new_extension and written.endswith(old_extension):
        written = written.removesuffix(old_extension) + new_extension
    if not head:
        return written
    below = old_stem.removeprefix(head)
    folder = new_stem.removesuffix(below) if new_stem.endswith(below) else new.rpartition("/")[0]
    return _SPECIAL.sub("?", folder) + written.removeprefix(head) if folder else _exactly(new)


def _exactly(path: str) -> str:
    """With no slash, a glob would match at any depth."""
    return ("" if "/" in path else "./") + _SPECIAL.sub("?", path)


def _is_valid(glob: str) -> bool:
    try:
        validation.check_triggers(Triggers(files=(glob,)))
    except Invalid:
        return False
    return True
