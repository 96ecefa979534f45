"""A language model's opinion of each changed lesson."""

from collections.abc import Iterator

from msgspec import Struct, structs

from sovara_server.background.jobs import Progress
from sovara_server.corpus.ids import quoted
from sovara_server.language_model.context_window import shortened
from sovara_server.language_model.gateway import NOT_CONFIGURED, Gateway
from sovara_server.proposals.merged_proposal import MergedProposal
from sovara_wire.credentials import redact
from sovara_wire.errors import ModelFailed
from sovara_wire.lessons import Lesson
from sovara_wire.plurals import counted
from sovara_wire.reviews import Feedback, Finding, ModelReview

# A large import must not run up a bill by itself.
MOST_LESSONS = 50
_NEIGHBOURS = 3
# A neighbour gets a sixth of what the lesson itself does.
_LESSON_CHARACTERS = 12_000
_NEIGHBOUR_SHARE = 6
_INSTRUCTIONS = """\
You review one `lesson`, a short rule or fact that AI agents are given when it fits their task.
Decide whether it is:
- actionable: an agent can tell what to do, or to do differently;
- self_contained: it makes sense without the conversation that it came from, and has no
  customer's name, address or other personal detail;
- well_scoped: it is one point, and `when_to_use` says when it applies and no more;
- consistent: it contradicts none of its `neighbours`.
In `feedback`, say in at most two sentences what to change, or that nothing needs to."""


class Opinion(Struct):
    actionable: bool
    self_contained: bool
    well_scoped: bool
    consistent: bool
    feedback: str


def model_review(
    merged: MergedProposal, gateway: Gateway, progress: Progress, wanted: bool
) -> ModelReview:
    if not wanted:
        return ModelReview("skipped", "The model's review was skipped.")
    if gateway.name is None:
        return ModelReview("not_configured", f"The model's review did not run. {NOT_CONFIGURED}")
    use, changed = gateway.meter(), merged.changed_lessons()

    def ask(lesson: Lesson) -> Feedback:
        others = merged.engine.nearest(merged.index, lesson, _NEIGHBOURS)

        def build(length: int) -> dict[str, object]:
            neighbours = [for_model(other, length // _NEIGHBOUR_SHARE) for other in others]
            return {"lesson": for_model(lesson, length), "neighbours": neighbours}

        data = shortened(build, _LESSON_CHARACTERS, gateway.data_room(_INSTRUCTIONS, Opinion))
        opinion = gateway.ask(_INSTRUCTIONS, data, Opinion, use)
        opinion.feedback = opinion.feedback[:1_000]
        return Feedback(lesson.lesson_id, *structs.astuple(opinion))

    try:
        feedback = progress.each(ask, changed[:MOST_LESSONS], parallel=True)
    except ModelFailed as error:
        return ModelReview("failed", f"{error.message} {error.hint or ''}".strip(), use)
    message = f"The model read {len(feedback):,} of {counted(len(changed), 'changed lesson')}."
    return ModelReview("ran", message, use, feedback)


def model_findings(merged: MergedProposal, review: ModelReview) -> Iterator[Finding]:
    if review.status == "failed":
        yield Finding("model_failed", "error", [], review.message)
    for entry in review.feedback:
        qualities = [name for name in Opinion.__struct_fields__ if getattr(entry, name) is False]
        if qualities and (lesson := merged.index.lesson(entry.lesson_id)):
            lacking = " or ".join(quality.replace("_", "-") for quality in qualities)
            message = f"The model finds {quoted(lesson.title)} not {lacking}: {entry.feedback}"
            yield Finding("model_review", "warning", [entry.lesson_id], message)


def for_model(lesson: Lesson, most: int) -> dict[str, str]:
    # Redacted before it is cut, since half a credential can't be recognised.
    content = redact(lesson.content)[:most]
    when_to_use = redact(lesson.when_to_use)[:most]
    return {"title": lesson.title, "when_to_use": when_to_use, "content": content}
