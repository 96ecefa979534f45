"""A corpus in memory, for testing edits and merges without a database."""

from dataclasses import dataclass, field

from sovara_server.corpus import paths, validation


@dataclass(frozen=True)
class MemorySnapshot:
    by_id: dict = field(default_factory=dict)
    paths: frozenset = frozenset()
    moves: dict = field(default_factory=dict)

    def after(self, overlay):
        """The snapshot that publishing an overlay would give."""
        by_id = self.by_id | {key: edit.after for key, edit in overlay.lessons.items()}
        removed = overlay.removed_folders()
        return MemorySnapshot(
            {key: lesson for key, lesson in by_id.items() if lesson},
            self.paths.difference(removed).union(overlay.created_folders()),
            self.moves | {path: overlay.folders[path].moved_to for path in removed},
        )

    def tree(self):
        return sorted([*self.paths, *(one.path + one.title for one in self.by_id.values())])

    def lessons(self, lesson_ids):
        return {key: self.by_id[key] for key in lesson_ids if key in self.by_id}

    def lessons_under(self, path):
        return [lesson for lesson in self.by_id.values() if lesson.path.startswith(path)]

    def lessons_marked(self, marks):
        held = ((mark, one) for one in self.by_id.values() for mark in validation.marks(one))
        return {mark: lesson for mark, lesson in held if mark in marks}

    def folders(self, wanted):
        return set(wanted) & self.paths

    def folders_under(self, path):
        return sorted(found for found in self.paths if paths.parent(found).startswith(path))

    def moved_to(self, path):
        return self.moves.get(path)
