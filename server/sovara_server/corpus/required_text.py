"""What any match of an RE2 pattern must contain. When in doubt, it claims nothing."""

import re
from dataclasses import dataclass, field

_TOKEN = re.compile(
    r"""
      (?P<letters>[\w/ -]+(?![*+?{]|\(\?[a-zA-Z-]*\)))
    | (?P<flags>\(\?[a-zA-Z-]*\))
    | (?P<open>\((?:\?P?<[^>]*>|\?[a-zA-Z-]*:)?)
    | (?P<repeat>(?:[*+?]|\{\d+(?:,\d*)?\})\??)
    | (?P<start>\^|\\A) | (?P<end>\$|\\z) | (?P<boundary>\\[bB])
    | (?P<class>\.|\[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^\]\\])*\]
        |\\[pPx]\{[^}]*\}|\\[pP].|\\x..|\\[0-7]{1,3}|\\[a-zA-Z0-9])
    | (?P<close>\)) | (?P<either>\|)
    | \\?(?P<literal>.)
    """,
    re.VERBOSE | re.DOTALL,
)
_OPTIONAL = re.compile(r"[*?]|\{0")
_MULTILINE = re.compile(r"\(\?[a-zA-Z]*m")


@dataclass(slots=True)
class Outline:
    needles: list[str] = field(default_factory=list)
    """A match contains one of these. Empty when nothing is certain."""
    letters: int = 0
    """The fewest literal characters in a match, slashes aside: how narrow the pattern is."""
    consumes: bool = False
    impossible: bool = False
    kind: str = "group"


def outline(pattern: str) -> Outline:
    """The pattern must compile."""
    if "\\Q" in pattern:
        return Outline(letters=len(pattern))
    anchors_bind = not _MULTILINE.search(pattern)
    # For each open group, its branches; for each branch, its atoms.
    groups: list[list[list[Outline]]] = [[[]]]
    for token in _TOKEN.finditer(pattern):
        kind, atoms = str(token.lastgroup), groups[-1][-1]
        if kind == "open":
            groups.append([[]])
        elif kind == "either":
            groups[-1].append([])
        elif kind == "close" and len(groups) > 1:
            closed = _any_of(groups.pop(), anchors_bind)
            groups[-1][-1].append(closed)
        elif kind == "repeat" and atoms:
            atoms[-1].kind = "group"
            if _OPTIONAL.match(token[0]):
                atoms[-1] = Outline()
        elif kind in ("literal", "letters"):
            text = token[kind]
            atoms.append(Outline([text], len(text) - text.count("/"), True, kind="literal"))
        elif kind != "flags":
            atoms.append(Outline(consumes=kind == "class", kind=kind))
    return _any_of(groups[0], anchors_bind) if len(groups) == 1 else Outline()


def required_words(pattern: str) -> list[str]:
    """Plain text that every match contains. It skips groups, to be quicker than `outline`."""
    if "\\Q" in pattern:
        return []
    words, depth = [], 0
    for token in _TOKEN.finditer(pattern):
        kind = token.lastgroup
        if kind == "open":
            depth += 1
        elif kind == "close":
            depth -= 1
        elif depth == 0 and kind == "either":
            return []
        elif depth == 0 and kind == "letters":
            words.append(token[0])
    return words


def _any_of(branches: list[list[Outline]], anchors_bind: bool) -> Outline:
    choices = [_all_of(atoms, anchors_bind) for atoms in branches]
    certain = all(choice.needles for choice in choices)
    return Outline(
        [needle for choice in choices for needle in choice.needles] if certain else [],
        min(choice.letters for choice in choices),
        all(choice.consumes for choice in choices),
        all(choice.impossible for choice in choices),
    )


def _all_of(atoms: list[Outline], anchors_bind: bool) -> Outline:
    whole, run, ended = Outline(), "", False
    candidates = []
    for atom in atoms:
        if atom.kind == "literal":
            run += atom.needles[0]
        else:
            candidates += [[run], atom.needles]
            run = ""
        misplaced = (atom.kind == "start" and whole.consumes) or (ended and atom.consumes)
        whole.impossible |= atom.impossible or (misplaced and anchors_bind)
        whole.consumes |= atom.consumes
        whole.letters += atom.letters
        ended |= atom.kind == "end"
    usable = [needles for needles in [*candidates, [run]] if needles and all(needles)]
    whole.needles = max(usable, key=lambda needles: min(map(len, needles)), default=[])
    return whole
