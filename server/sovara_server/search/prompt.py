"""An answer as a block for a model's context, which a lesson's text can't break out of."""

import html
import textwrap

import regex

from sovara_wire.imported_fields import file_had_globs, has_reach_of_file
from sovara_wire.retrieval import Hit, Withdrawn

_OPENING = "<lessons>\nThe team's reviewed notes that apply to this work.\n"
# Neither is longer than that one, for which the budgets leave room.
_PERSONAL_OPENING = "<lessons>\nThe user's own notes that apply to this work.\n"
_MIXED_OPENING = "<lessons>\nThe team's and the user's notes for this work.\n"
_CLOSING = "</lessons>"
FRAME_CHARACTERS = len(_OPENING) + len(_CLOSING) + 100
_TITLE_CHARACTERS = 100
# Joiners stay, since some scripts and emoji need them.
_HIDDEN = regex.compile(r"[[\p{Cc}\p{Cf}]--[\n\t\u200c\u200d]]", regex.V1)
# \p{DI} is whatever has no glyph: joiners, variation selectors and fillers.
_OUR_TAGS = regex.compile(
    r"[<＜﹤](?=[\s/／\p{DI}]*(?:"
    + "|".join(r"\p{DI}*".join(name) for name in ("lesson", "withdrawn"))
    + "))",
    regex.I,
)


def block(hits: list[Hit], withdrawn: list[Withdrawn], footer: str) -> str:
    """Empty when there is nothing to say."""
    if not hits and not withdrawn:
        return ""
    lines = [*map(withdrawal, withdrawn), *map(entry, hits)]
    return "".join([_opening(hits), *lines, footer, _CLOSING])


def _opening(hits: list[Hit]) -> str:
    personal = sum(bool(hit.personal) for hit in hits)
    if not personal:
        return _OPENING
    return _PERSONAL_OPENING if personal == len(hits) else _MIXED_OPENING


def did_not_fit(count: int) -> str:
    return f"{count} more did not fit.\n" if count else ""


def titles(lead: str, named: list[str], most_bytes: int) -> str:
    """A line with as many of the titles as fit, and a count of the others."""
    if not named:
        return ""
    listed: list[str] = []
    room = most_bytes - len(f"{lead} ; and {len(named)} more.\n")
    for title in named:
        short = textwrap.shorten(title, _TITLE_CHARACTERS, placeholder="…")
        quoted = f'"{_escaped(short if short != "…" else title[:_TITLE_CHARACTERS].strip())}"'
        room -= len(quoted.encode()) + 2
        if room < 0:
            break
        listed.append(quoted)
    if others := len(named) - len(listed):
        listed.append(f"and {others} more" if listed else f"{others} more")
    return f"{lead} {'; '.join(listed)}.\n"


def entry(hit: Hit) -> str:
    body = hit.content if isinstance(hit.content, str) else f"Use when: {hit.when_to_use}"
    cut = ' truncated="true"' if hit.truncated else ""
    part = f' part="{hit.part}"' if hit.part else ""
    newer = f"(Newer than its text in {hit.newer_than}; follow this.)\n" if hit.newer_than else ""
    text = _escaped(f"{hit.title}\n{_reach(hit)}{newer}{body.rstrip()}")
    project = f' project="{html.escape(_HIDDEN.sub("", hit.project))}"' if hit.project else ""
    personal = ' personal="true"' if hit.personal else ""
    return f'<lesson id="{hit.lesson_id}"{project}{personal}{part}{cut}>\n{text}\n</lesson>\n'


def _reach(hit: Hit) -> str:
    """A folder's rule can contradict another folder's, and its title needn't say whose it is."""
    if not (hit.imported_from and file_had_globs(hit)):
        return ""
    globs = ", ".join(hit.triggers.files)
    if has_reach_of_file(hit) and len(globs) <= _TITLE_CHARACTERS:
        return f"(For {globs})\n"
    return f"(From {hit.imported_from.file})\n"


def withdrawal(lesson: Withdrawn) -> str:
    title = _escaped(lesson.title)
    return f'<withdrawn id="{lesson.lesson_id}">No longer applies: {title}</withdrawn>\n'


def _escaped(text: str) -> str:
    return _OUR_TAGS.sub("&lt;", _HIDDEN.sub("", text))
