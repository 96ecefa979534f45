"""A synced folder's files, as the server remembers them."""

from typing import NamedTuple

from sovara_wire.lessons import Lesson


class File(NamedTuple):
    name: str
    hash: str
    given_id: str | None
    """The ID that the file states, which may be another project's."""
    lesson: Lesson


BaseChanges = dict[str, File | None]
"""By lesson ID: its file from now on, or None once it has none."""
