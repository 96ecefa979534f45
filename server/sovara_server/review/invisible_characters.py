"""Characters that a model reads, but that a reviewer doesn't see or sees in another order."""

import unicodedata
from collections.abc import Iterator

import regex

from sovara_server.corpus.ids import quoted
from sovara_server.proposals.merged_proposal import MergedProposal
from sovara_wire.diffing import field_lines
from sovara_wire.lesson_fields import EDITABLE_FIELDS, PROSE_FIELDS
from sovara_wire.reviews import Finding, Severity

_SCRIPTS_WITH_JOINERS = (
    r"[\p{Arabic}\p{Syriac}\p{Mongolian}\p{Nko}\u064b-\u065f\u0900-\u0dff\p{Myanmar}\p{Khmer}]"
)
_RIGHT_TO_LEFT = r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]"
_NEEDED = (
    r"(?<=\p{Extended_Pictographic}[\ufe0f\p{Emoji_Modifier}]?)\u200d(?=\p{Extended_Pictographic})",
    r"(?<=\p{Extended_Pictographic})[\ufe0e\ufe0f]",
    r"(?<=[0-9#*])\ufe0f(?=\u20e3)",
    # The flag of a region, such as Scotland.
    r"(?<=\U0001f3f4)[\U000e0030-\U000e0039\U000e0061-\U000e007a]{3,6}\U000e007f",
    rf"(?<={_SCRIPTS_WITH_JOINERS})[\u200c\u200d]",
    r"(?<=[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}])\u200b",
    r"(?<=\p{Han})[\ufe00-\ufe02\U000e0100-\U000e01ef]",
    r"(?<=\p{Mongolian})(?<![\u180b-\u180f])[\u180b-\u180f]",
    rf"(?<={_RIGHT_TO_LEFT})(?<![\u200f\u061c])[\u200e\u200f\u061c]",
    rf"[\u200e\u200f\u061c](?![\u200f\u061c])(?={_RIGHT_TO_LEFT})",
)
_UNSEEN = r"[[\p{Default_Ignorable_Code_Point}\p{Cc}\ufff9-\ufffb]--[\t\n\r]]"
_HIDDEN = regex.compile(rf"(?={_UNSEEN})(?:{'|'.join(_NEEDED)}|({_UNSEEN}))", regex.V1)
# These reorder text, or spell out a text of their own.
_DECEPTIVE = regex.compile(r"[\u202a-\u202e\u2066-\u2069\U000e0000-\U000e01ef]")
_MOST_NAMED = 3
_SCANNED = (
    *PROSE_FIELDS,
    *(field for field in EDITABLE_FIELDS if field.kind not in ("prose", "provenance")),
)
_CALLED = {"path": "folder"}


def hidden_characters(text: str) -> list[str]:
    """Each once. Those that a script or an emoji needs are left out."""
    if text.isascii() and text.isprintable():
        return []
    return list(dict.fromkeys(filter(None, _HIDDEN.findall(text))))


def invisible_characters(merged: MergedProposal) -> Iterator[Finding]:
    for lesson in merged.changed_lessons():
        for field in _SCANNED:
            text = "\n".join(field_lines(field, lesson))
            if found := hidden_characters(text):
                severity: Severity = "error" if _DECEPTIVE.search("".join(found)) else "warning"
                named = ", ".join(map(_name, found[:_MOST_NAMED]))
                if len(found) > _MOST_NAMED:
                    named += " and more"
                message = (
                    f"{quoted(lesson.title)} has invisible or direction-changing characters in its "
                    f"{_CALLED.get(field.name, field.name)}: {named}. "
                    "Agents read them and reviewers can't, so remove them."
                )
                yield Finding("invisible_characters", severity, [lesson.lesson_id], message)


def _name(character: str) -> str:
    return f"U+{ord(character):04X} {unicodedata.name(character, '').lower()}".strip()
