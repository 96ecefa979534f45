"""The form that settles conflicts, read as resolutions."""

from typing import Any, cast

import msgspec

from sovara_server.corpus import validation
from sovara_server.web import diffs, line_breaks
from sovara_server.web.visit import Visit
from sovara_wire.changes import Conflict, Side

_TEXT = "-text"


def field_name(conflict: Conflict) -> str:
    """By subject and not by position, so a choice keeps its meaning when the list changes."""
    return "conflict-" + validation.digest(conflict.key, conflict.field).hex()


def chosen(visit: Visit, conflicts: list[Conflict]) -> dict[str, dict[str, Any]]:
    resolutions: dict[str, dict[str, Any]] = {}
    for conflict in conflicts:
        name = field_name(conflict)
        choice = visit.form.get(name)
        if choice == "own" and diffs.can_be_rewritten(conflict):
            value: Any = line_breaks.as_meant(
                visit.field(name + _TEXT), conflict.outcome("proposal")
            )
        elif choice in ("production", "proposal"):
            whole = conflict.field in ("lesson", "folder")
            value = choice if whole else msgspec.to_builtins(conflict.outcome(cast(Side, choice)))
        else:
            continue
        resolutions.setdefault(conflict.key, {})[conflict.field] = value
    return resolutions


def unplaced(visit: Visit, conflicts: list[Conflict]) -> list[str]:
    """What a refused form held for conflicts that are no longer on the page."""
    shown = set(map(field_name, visit.paged(conflicts, "conflicts").items))
    own = (name for name, choice in visit.form.items() if choice == "own" and name not in shown)
    return [visit.form[name + _TEXT] for name in own if name + _TEXT in visit.form]
