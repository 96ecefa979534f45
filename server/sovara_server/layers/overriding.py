"""The lessons by which a project replaces or switches off one that it inherits."""

from msgspec.structs import replace

from sovara_server.corpus import edits, ids, validation
from sovara_wire import codec, limits
from sovara_wire.lessons import Lesson


def replacement(inherited: Lesson, wanted: Lesson) -> Lesson:
    """`wanted` is the inherited lesson as the project would have it."""
    own = replace(edits.copy_of(wanted, wanted.path), origin="written")
    return up_to_date(replace(own, replaces=inherited.lesson_id), inherited)


def switch_off(inherited: Lesson) -> Lesson:
    """Its text is for whoever reads the diff or the history. No agent gets it."""
    notice = Lesson(
        lesson_id=ids.new_id(),
        title=f"Switched off: {inherited.title}"[: limits.TITLE],
        content=f"Agents in this project don't get the lesson {ids.short(inherited.lesson_id)}, "
        f"which it inherits from {inherited.project}. Remove this entry to switch it on again.",
        when_to_use="Never. This entry is not delivered.",
        path=inherited.path,
        switches_off=inherited.lesson_id,
    )
    return up_to_date(validation.checked(notice), inherited)


def up_to_date(override: Lesson, inherited: Lesson) -> Lesson:
    """Records that it was saved with the inherited lesson as that now reads."""
    return replace(override, overridden_hash=inherited_hash(inherited))


def inherited_hash(lesson: Lesson) -> str:
    """Of what it says to agents, when it comes, and how it is enforced."""
    texts = lesson.title, lesson.content, lesson.when_to_use
    reach = codec.encode((lesson.triggers, lesson.always, lesson.enforce)).decode()
    return validation.digest(*texts, reach).hex()
