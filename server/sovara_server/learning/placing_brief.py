"""What is read before a candidate is placed: its related lessons, in full."""

from typing import Any

from sovara_server.access.call import ProjectCall
from sovara_server.corpus import validation
from sovara_server.corpus.small_edits import HOW_TO_EDIT
from sovara_server.indexing.engine import Engine
from sovara_server.learning import candidates as shown
from sovara_server.learning.candidate_plans import wording_for
from sovara_server.learning.placing_checks import revision_of
from sovara_server.learning.resemblance import Matcher, as_lesson
from sovara_server.learning.traces import expire
from sovara_server.services import serves
from sovara_server.store.candidates import CandidateRow
from sovara_wire import codec, endpoints, limits
from sovara_wire.errors import over_limit
from sovara_wire.learning import PlacingBrief, ReadRelated, RelatedLesson
from sovara_wire.lessons import Lesson

MOST_CANDIDATES = 50
_MOST_FOLDERS = 50
INSTRUCTIONS = f"""\
A candidate is a rule that a team has chosen to teach its AI agents. Read the related `lessons`, and
make a plan for it. Give your `reason` in one sentence, and one `action`:
- `covered`, if a lesson already says all that the candidate does. Give its `lesson_id`, and as
  `quote` the whole sentence of its content that says so, copied exactly. A lesson that differs in a
  number, a name, an order or a condition does not cover it.
- `edit`, if it corrects or completes a lesson for the same situation. Give that `lesson_id` and the
  smallest `edit`, which keeps all that is still true and says only what the candidate says. Edit an
  `inherited` lesson only to correct it, since this project then stops following its changes.
- `add` otherwise, and when in doubt. Give as `path` the one of `folders` that fits, if any does.
{HOW_TO_EDIT}
Lessons are kept for good, so write no name, credential or other detail of a run."""


@serves(endpoints.PLACING_BRIEF)
def placing_brief(call: ProjectCall, engine: Engine, request: ReadRelated) -> PlacingBrief:
    """Show candidates with their related lessons in full, for whoever will make their plans."""
    expire(call)
    typed = [key.strip() for key in request.candidates.split(",") if key.strip()]
    if len(typed) > MOST_CANDIDATES:
        raise over_limit("The request", len(typed), MOST_CANDIDATES, "candidates")
    with call.database.read() as connection:
        rows = (
            shown.to_decide(connection, call, typed)
            if typed
            else shown.unproposed(connection, call)
        )
    listed, related = rows[:MOST_CANDIDATES], RelatedLessons(call, engine)
    lessons = {row.candidate_id: related.of(row) for row in listed}
    distinct = list({each.lesson_id: each for found in lessons.values() for each in found}.values())
    return PlacingBrief(
        revision_id=related.revision,
        instructions=INSTRUCTIONS,
        candidates=shown.visible(call, listed),
        candidates_not_shown=len(rows) - len(listed),
        related={key: [each.lesson_id for each in found] for key, found in lessons.items()},
        lessons=distinct,
        folders=related.folders(distinct),
    )


class RelatedLessons:
    """Bound to one revision of production."""

    def __init__(self, call: ProjectCall, engine: Engine) -> None:
        self._caller, self._matcher = call.caller, Matcher(call, engine)
        self.revision = revision_of(self._matcher.stack)
        with call.read() as (connection, project):
            folders = project.snapshot(connection).folders_under("")
        self._folders = sorted(folders, key=lambda path: (path.count("/"), path))

    def of(self, row: CandidateRow) -> list[RelatedLesson]:
        """The lesson that its capture named comes first, then those that read most like it."""
        named = self._matcher.index.lesson(row.lesson_id or "")
        nearest = self._matcher.nearest(wording_for(self._caller, row))
        found = {lesson.lesson_id: lesson for lesson in (named, *nearest) if lesson}
        return list(map(_related, found.values()))

    def folders(self, lessons: list[RelatedLesson]) -> list[str]:
        """Those of the related lessons first, then the project's outermost ones."""
        every = validation.unite((lesson.path for lesson in lessons), self._folders)
        usable = [path for path in every if path and not path.startswith(limits.LEARNED_FOLDER)]
        return usable[:_MOST_FOLDERS]

    def for_model(self, row: CandidateRow, room: int) -> dict[str, Any]:
        """A lesson that doesn't fit is left out and not cut, since it must be judged whole.

        The model gets no evidence, so nothing of a run can reach a lesson through its edit.
        """
        lesson, related = as_lesson(wording_for(self._caller, row)), self.of(row)
        candidate = {
            "rule": lesson.content,
            "title": lesson.title,
            "when_to_use": lesson.when_to_use,
            "examples": lesson.examples,
        }
        data: dict[str, Any] = {"candidate": candidate, "lessons": [], "folders": []}
        room -= _size(data)
        for name, items in (("lessons", related), ("folders", self.folders(related))):
            for item in items:
                if (size := _size(item)) <= room:
                    data[name].append(item)
                    room -= size
        return data


def _related(lesson: Lesson) -> RelatedLesson:
    """Without its provenance, whose notes may retell a run."""
    fields = {name: getattr(lesson, name) for name in RelatedLesson.__struct_fields__}
    fields["inherited"] = bool(lesson.inherited)
    return RelatedLesson(**fields)


def _size(item: object) -> int:
    return len(codec.encode(item).decode()) + len(",")
