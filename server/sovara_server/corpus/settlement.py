"""How conflicts get settled during a merge, and which of them remain."""

from collections.abc import Iterable
from typing import Any, get_args, get_type_hints

from msgspec import UNSET

from sovara_server.corpus import paths, validation
from sovara_server.corpus.ids import quoted
from sovara_wire import codec
from sovara_wire.changes import Conflict, Side
from sovara_wire.errors import Invalid
from sovara_wire.lesson_fields import FIELDS_BY_NAME
from sovara_wire.lessons import Lesson

_FIELD_TYPES = get_type_hints(Lesson)
Resolutions = dict[str, dict[str, Any]]


class Settlement:
    """The user's choices. A conflict that they don't cover goes into `open`.

    An open conflict is merged the proposal's way, so that a diff can still show it.
    Resolutions are looked up as conflicts arise, since settling one can uncover another.
    """

    def __init__(self, take: Side | None = None, resolutions: Resolutions | None = None) -> None:
        self.take = take
        self.open: list[Conflict] = []
        self._met: list[Conflict] = []
        self._resolutions = resolutions or {}
        self._choices = {
            (paths.normalise(typed) if field == "folder" else typed, field): value
            for typed, values in self._resolutions.items()
            for field, value in values.items()
        }

    def side(self, conflict: Conflict) -> Side | None:
        """Settle a conflict over a whole lesson or folder. None leaves it open."""
        self._met.append(conflict)
        chosen = self._chosen(conflict, _whole(conflict))
        side: Side | None = self.take if chosen is UNSET else chosen
        if side is None:
            self.open.append(conflict)
        return side

    def value(self, conflict: Conflict) -> Any:
        """Settle a conflict over one field."""
        chosen = self._chosen(conflict, conflict.field)
        if chosen is not UNSET:
            self._met.append(conflict)
            return chosen
        return conflict.outcome(self.side(conflict) or "proposal")

    def check_names(self, listed: Iterable[Conflict]) -> None:
        """After the merge: each resolution must name a conflict that was listed or was met."""
        fields: dict[str, set[str]] = {}
        for conflict in (*listed, *self._met):
            fields.setdefault(conflict.key, {_whole(conflict)}).add(conflict.field)
        for typed, values in self._resolutions.items():
            key = _key(typed, fields)
            for field, value in values.items():
                if field not in fields[key]:
                    raise Invalid(
                        f"{key} has no conflict in {quoted(field)}.",
                        hint="Its resolution can name these fields: "
                        f"{', '.join(sorted(fields[key]))}.",
                    )
                _value(key, field, value)

    def _chosen(self, conflict: Conflict, field: str) -> Any:
        """The user's resolution, or UNSET. Any prefix of its ID may name a lesson."""
        key = conflict.key
        names = [key] if field == "folder" else [key[:end] for end in range(len(key), 0, -1)]
        for name in names:
            if (name, field) in self._choices:
                return _value(key, field, self._choices[name, field])
        return UNSET


def _whole(conflict: Conflict) -> str:
    return "folder" if conflict.field == "folder" else "lesson"


def _key(typed: str, known: dict[str, set[str]]) -> str:
    if typed in known:
        return typed
    folder = paths.normalise(typed)
    lessons = [key for key in known if typed and key.startswith(typed) and not key.endswith("/")]
    if folder in known:
        return folder
    if len(lessons) == 1:
        return lessons[0]
    raise Invalid(
        f"{quoted(typed)} does not name one conflict.",
        hint="Use the lesson IDs and folder paths that `sovara lessons proposals conflicts` lists.",
    )


def _value(key: str, field: str, value: Any) -> Any:
    if field in ("lesson", "folder"):
        if value not in get_args(Side):
            raise Invalid(f'The {field} of {key} must be "production" or "proposal".')
        return value
    typed = codec.convert(value, _FIELD_TYPES[field], f"The {field} of {key}")
    return validation.check_field(FIELDS_BY_NAME[field], typed)
