"""A service's error names a field as the API does. A form names it by its label."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from sovara_wire.errors import SovaraError
from sovara_wire.lesson_fields import FIELDS, TRIGGER_KINDS

_LESSON_LABELS = {
    **{field.name: field.label for field in FIELDS},
    **{f"triggers.{kind.name}": kind.label for kind in TRIGGER_KINDS},
}
_FIRST_NAME = re.compile(r"[a-z_.]+(?= )")


@contextmanager
def labelled(**labels: str) -> Iterator[None]:
    """Reword an error that starts with a field's name. `labels` add to those of a lesson."""
    try:
        yield
    except SovaraError as error:
        name = _FIRST_NAME.match(error.message)
        if name and (label := (_LESSON_LABELS | labels).get(name[0])):
            error.message = f"“{label}”{error.message[name.end() :]}"
        raise
