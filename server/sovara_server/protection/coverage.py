"""Which protected folders an overlay touches, and by which of its changes."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from sovara_server.corpus import paths, validation
from sovara_server.corpus.overlay import Overlay
from sovara_server.layers.stack import Stack
from sovara_server.store.database import Connection
from sovara_server.store.projects import ProjectRow
from sovara_wire import codec
from sovara_wire.lessons import Lesson
from sovara_wire.protection import ProtectedFolder


class Touched(NamedTuple):
    project: ProjectRow
    """Whose folder it is: the project that the overlay changes, or one of its ancestors."""
    folder: ProtectedFolder
    change_marks: set[bytes]


def change_marks(overlay: Overlay) -> dict[str, bytes]:
    """A hash of each change, by its lesson's ID or its folder's path."""
    marks = {
        key: validation.digest(key, codec.encode(edit).decode())
        for key, edit in overlay.lessons.items()
    }
    for path, folder in overlay.folders.items():
        marks[path] = validation.digest(path, "created" if folder.after else "removed")
    return marks


def touched_folders(connection: Connection, stack: Stack, overlay: Overlay) -> list[Touched]:
    """A change counts both where a lesson was and where it goes, and in every folder above."""
    own_id = stack.project.project_id
    # For each project and folder, the keys of the changes that bear on it.
    places: dict[tuple[str, str], set[str]] = defaultdict(set)
    for path in overlay.folders:
        places[own_id, path].add(path)
    for key, edit in overlay.lessons.items():
        for lesson in filter(None, edit):
            places[own_id, lesson.path].add(key)
    if stack.ancestors:
        for project_id, path, key in _inherited_places(connection, stack, overlay):
            places[project_id, path].add(key)

    # Letter case is ignored, so that Billing/ is no way around billing/.
    keys_under: dict[tuple[str, str], set[str]] = defaultdict(set)
    for (project_id, path), keys in places.items():
        for above in ("", *paths.lineage(path.casefold())):
            keys_under[project_id, above] |= keys
    marks, touched = change_marks(overlay), []
    for layer in stack.layers:
        for folder in layer.protected_folders:
            if keys := keys_under[layer.project_id, folder.path.casefold()]:
                touched.append(Touched(layer, folder, {marks[key] for key in keys}))
    return touched


def _inherited_places(
    connection: Connection, stack: Stack, overlay: Overlay
) -> Iterator[tuple[str, str, str]]:
    """An override also counts in the folder of the lesson that it hides, wherever it is filed.

    Ancestors have a say in a new or changed override, but not in the return of their own lesson.
    """
    own_id = stack.project.project_id
    old = {key: edit.before for key, edit in overlay.lessons.items() if edit.before}
    new = {key: edit.after for key, edit in overlay.lessons.items() if edit.after}
    for key, _, hidden in _hidden_by(connection, stack, old):
        yield own_id, hidden.path, key
    for key, owner_id, hidden in _hidden_by(connection, stack, new):
        yield own_id, hidden.path, key
        for layer in stack.ancestors:
            if owner_id == layer.project_id or owner_id in stack.above(layer):
                yield layer.project_id, hidden.path, key


def _hidden_by(
    connection: Connection, stack: Stack, lessons: dict[str, Lesson]
) -> Iterator[tuple[str, str, Lesson]]:
    """Each lesson's ID, with the project and the inherited lesson that it keeps from agents.

    A lesson hides the one that it overrides, one with its own ID, and whatever those replaced.
    """
    waiting = {(key, key) for key in lessons}
    waiting |= {(key, lesson.overrides) for key, lesson in lessons.items() if lesson.overrides}
    seen = set(waiting)
    while waiting:
        further = set()
        for layer in stack.ancestors:
            found = layer.snapshot(connection).lessons({target for _, target in waiting})
            for key, target in waiting:
                if hidden := found.get(target):
                    yield key, layer.project_id, hidden
                    if hidden.replaces:
                        further.add((key, hidden.replaces))
        waiting = further - seen
        seen |= further
