"""When two spellings of a user's name are one name, and when they only look like one."""

import re
import unicodedata

from sovara_wire import limits

# Cyrillic and Greek letters whose small or capital form is drawn like a Latin one.
_AS_LATIN = str.maketrans(
    "авекмнорстухѕіјһӏԁԛԝүαβεζηικμνορτυχıɑɡ‐‑‒–−",
    "abekmhopctyxsijhldqwyabezhikmnoptyxiag-----",
)
# Printable by Unicode's tables, but drawn as nothing: fillers and variation selectors.
_UNSEEN = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\ufe00-\ufe0f\U000e0100-\U000e01ef]"
)


def name_key(name: str) -> str:
    """The same for spellings that differ in letter case, spacing, width or encoding."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return " ".join(unicodedata.normalize("NFKC", folded).split())


def with_ending(name: str, ending: str) -> str:
    """For a user whose name is another's already."""
    return f"{name[: limits.NAME - len(ending) - 1]}-{ending}"


def appearance(name: str) -> str:
    """The same for names that a reader could take for each other."""
    letters = unicodedata.normalize("NFD", name_key(name))
    return " ".join(_UNSEEN.sub("", letters).translate(_AS_LATIN).split())
