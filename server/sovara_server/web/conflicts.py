"""The fields that settle conflicts, read as resolutions."""

from typing import Any, cast

import msgspec

from sovara_server.corpus import validation
from sovara_server.web import diffs, line_breaks
from sovara_server.web.visit import Visit
from sovara_wire.changes import Conflict, Side

_PREFIX, _TEXT, _PREFILL = "conflict-", "-text", "-was"


class Choices:
    """One page of conflicts, and what was chosen on the others."""

    def __init__(self, visit: Visit, typed: dict[str, str], conflicts: list[Conflict]) -> None:
        self.page = visit.paged(conflicts, "conflicts")
        elsewhere = set(map(self.name, conflicts)) - set(map(self.name, self.page.items))
        self.on_other_pages = {
            name: text for name, text in typed.items() if name.removesuffix(_TEXT) in elsewhere
        }

    @staticmethod
    def name(conflict: Conflict) -> str:
        """By subject and not by position, so a choice keeps its meaning when the list changes."""
        return _PREFIX + validation.digest(conflict.key, conflict.field).hex()

    @staticmethod
    def prefill_mark(conflict: Conflict) -> str:
        return validation.digest_id(line_breaks.in_textarea(conflict.outcome("proposal")))


def typed(visit: Visit) -> dict[str, str]:
    """A text that was left as the page filled it in is not kept, so it follows the merge."""
    found = {}
    for name, text in visit.form.items():
        is_ours = name.startswith(_PREFIX) and not name.endswith(_PREFILL)
        prefill = visit.form.get(name.removesuffix(_TEXT) + _PREFILL)
        if (is_ours and validation.digest_id(text) != prefill) or (name == "take" and text):
            found[name] = text
    return found


def chosen(visit: Visit, conflicts: list[Conflict]) -> dict[str, dict[str, Any]]:
    resolutions: dict[str, dict[str, Any]] = {}
    entered = typed(visit)
    for conflict in conflicts:
        name = Choices.name(conflict)
        choice = entered.get(name)
        if choice == "own" and diffs.can_be_rewritten(conflict):
            prefill = conflict.outcome("proposal")
            value: Any = prefill
            if name + _TEXT in entered:
                value = line_breaks.as_meant(entered[name + _TEXT], prefill)
        elif choice in ("production", "proposal"):
            whole = conflict.field in ("lesson", "folder")
            value = choice if whole else msgspec.to_builtins(conflict.outcome(cast(Side, choice)))
        else:
            continue
        resolutions.setdefault(conflict.key, {})[conflict.field] = value
    return resolutions


def unplaced(entered: dict[str, str], conflicts: list[Conflict]) -> dict[str, str]:
    """Texts that were written for conflicts which have gone."""
    listed = {Choices.name(conflict) + _TEXT for conflict in conflicts}
    return {
        name: text for name, text in entered.items() if name.endswith(_TEXT) and name not in listed
    }
