"""An answer as a block for a model's context, which a lesson's text can't break out of."""

import regex

from sovara_wire.retrieval import Hit, Withdrawn

_OPENING = "<lessons>\nThe team's reviewed notes that apply to this work.\n"
_CLOSING = "</lessons>"
FRAME_CHARACTERS = len(_OPENING) + len(_CLOSING) + 100
# Joiners stay, since some scripts and emoji need them.
_HIDDEN = regex.compile(r"[[\p{Cc}\p{Cf}]--[\n\t\u200c\u200d]]", regex.V1)
# \p{DI} is whatever has no glyph: joiners, variation selectors and fillers.
_OUR_TAGS = regex.compile(
    r"[<＜﹤](?=[\s/／\p{DI}]*(?:"
    + "|".join(r"\p{DI}*".join(name) for name in ("lesson", "withdrawn"))
    + "))",
    regex.I,
)


def block(hits: list[Hit], withdrawn: list[Withdrawn], left_out: int) -> str:
    """Empty when there is nothing to say."""
    if not hits and not withdrawn:
        return ""
    more = f"{left_out} more did not fit.\n" if left_out else ""
    return "".join([_OPENING, *map(withdrawal, withdrawn), *map(entry, hits), more, _CLOSING])


def entry(hit: Hit) -> str:
    body = hit.content if isinstance(hit.content, str) else f"Use when: {hit.when_to_use}"
    cut = ' truncated="true"' if hit.truncated else ""
    text = _escaped(f"{hit.title}\n{body.rstrip()}")
    return f'<lesson id="{hit.lesson_id}"{cut}>\n{text}\n</lesson>\n'


def withdrawal(lesson: Withdrawn) -> str:
    title = _escaped(lesson.title)
    return f'<withdrawn id="{lesson.lesson_id}">No longer applies: {title}</withdrawn>\n'


def _escaped(text: str) -> str:
    return _OUR_TAGS.sub("&lt;", _HIDDEN.sub("", text))
