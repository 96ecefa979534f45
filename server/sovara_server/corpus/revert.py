"""The inverse of a publication, laid over later work."""

from collections.abc import Collection

from msgspec.structs import replace

from sovara_server.corpus import edits
from sovara_server.corpus.merge_lesson import merge_lesson
from sovara_server.corpus.overlay import FolderEdit, LessonEdit, Overlay, Snapshot
from sovara_server.corpus.settlement import Settlement
from sovara_wire.errors import MergeConflict


def inverse(corpus: Snapshot, publication: Overlay, proposed: Collection[str]) -> Overlay:
    """Undo what the publication did and keep what came after.

    Where later work clashes, the entry starts from what was published, so the clash
    stays a conflict of the proposal. That is impossible for lessons which the proposal
    already changes (`proposed`), and a clash with one of those is refused.
    """
    current = corpus.lessons(publication.lessons)
    overlay = Overlay()
    for lesson_id, (earlier, published) in publication.lessons.items():
        now, settlement = current.get(lesson_id), Settlement()
        merged = merge_lesson(
            base=published, production=now, proposed=earlier, settlement=settlement
        )
        if settlement.open and lesson_id in proposed:
            raise MergeConflict(
                f"The revert conflicts with this proposal's own change to lesson {lesson_id}.",
                hint="Leave out --proposal, so that the revert gets a proposal of its own.",
                conflicts=settlement.open,
            )
        if settlement.open:
            clashes = {conflict.field: conflict.base for conflict in settlement.open}
            start = published if now is None or "lesson" in clashes else replace(now, **clashes)
            if merged is not None and "content" in clashes and earlier is not None:
                # Later lines join at each merge. Saved here, they would pass for the revert's own.
                merged = replace(merged, content=earlier.content)
            overlay.lessons[lesson_id] = LessonEdit(start, merged)
        elif merged != now:
            overlay.lessons[lesson_id] = LessonEdit(now, merged)

    needed = {*publication.removed_folders(), *(lesson.path for lesson in overlay.results())}
    edits.add_folders(corpus, overlay, needed)
    created = corpus.folders(publication.created_folders())
    origins = {edit.moved_to: path for path, edit in publication.folders.items()}
    for path in edits.left_empty(corpus, overlay, created, needed):
        overlay.folders[path] = FolderEdit(True, False, origins.get(path))
    return overlay
