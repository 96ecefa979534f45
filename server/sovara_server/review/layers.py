"""What a proposal means for the projects that extend this one.

Whoever can read this project reads the findings, so they name those projects and say nothing of
their lessons.
"""

from collections.abc import Iterator

from sovara_server.corpus import validation
from sovara_server.corpus.changes import lesson_change
from sovara_server.corpus.ids import quoted
from sovara_server.layers.stack import live_descendants
from sovara_server.proposals.merged_proposal import MergedProposal
from sovara_wire.plurals import counted
from sovara_wire.reviews import Finding


def affected_projects(merged: MergedProposal) -> Iterator[Finding]:
    edits = merged.merge.overlay.lessons
    if not edits:
        return
    changed = {
        key: lesson
        for key, edit in edits.items()
        if (lesson := edit.before) and lesson_change(key, edit).kind != "moved"
    }
    # For the descendants, a new override changes the lesson that it hides.
    for _, new in edits.values():
        if new and new.overrides and (hidden := merged.production.lesson(new.overrides)):
            changed[hidden.lesson_id] = hidden
    # To override a lesson is also to override what replaces it here.
    targets = {*changed, *(lesson.replaces for lesson in changed.values() if lesson.replaces)}
    marks = [validation.override_mark(key) for key in targets]
    overriders: dict[str, list[str]] = {}
    with merged.call.database.read() as connection:
        descendants = live_descendants(connection, merged.project)
        for project in descendants:
            for override in project.snapshot(connection).lessons_marked(marks).values():
                overriders.setdefault(override.overrides or "", []).append(quoted(project.name))
    if descendants:
        names = ", ".join(quoted(project.name) for project in descendants)
        message = (
            f"This also affects the agents of {counted(len(descendants), 'project')} that "
            f"inherit{'s' if len(descendants) == 1 else ''} from this one: {names}."
        )
        yield Finding("affects_projects", "info", [], message)
    for key, lesson in changed.items():
        if found := overriders.get(key, []) + overriders.get(lesson.replaces or "", []):
            message = (
                f"{quoted(lesson.title)} is replaced or switched off in "
                f"{', '.join(found)}, so this change to it won't reach agents there."
            )
            yield Finding("overridden", "info", [key], message)
