"""A proposal's page is one form, so that every button sends all that was typed or chosen."""

from sovara_server.web import conflicts, drafts, pins
from sovara_server.web.visit import Visit

QUESTION = ("question", "question_file", "question_command")
_TICK = "tick-"
_TEXTS = ("body", "reason", *QUESTION)


def typed(visit: Visit) -> dict[str, str]:
    """What the person entered. A text that the page had filled in counts only if it was changed."""
    found = {
        name: text
        for name, text in visit.form.items()
        if text and (name in _TEXTS or name.startswith((pins.ACCEPT, _TICK)))
    }
    for name, filled_in in (("new_title", "old_title"), ("share", "old_share")):
        if visit.form.get(name) not in (None, visit.form.get(filled_in)):
            found[name] = visit.form[name]
    return found | conflicts.typed(visit)


def ticked(visit: Visit) -> list[str]:
    """The IDs of the lessons that are ticked to be dropped."""
    return [name.removeprefix(_TICK) for name in visit.form if name.startswith(_TICK)]


def keep(visit: Visit, *used: str) -> str | None:
    """Keep all but the fields that the action uses up. This comes first, as it too can fail."""
    return drafts.keep(
        visit, {name: text for name, text in typed(visit).items() if name not in used}
    )
