"""Folding two lessons into one."""

from sovara_server.access.call import ProjectCall
from sovara_server.corpus import edits
from sovara_server.corpus.ids import quoted
from sovara_server.corpus.updating import revised
from sovara_server.proposals import lookup
from sovara_server.proposals.saving import Draft, save
from sovara_server.services import serves
from sovara_server.store import drops
from sovara_server.store.snapshot import StoredSnapshot
from sovara_wire import endpoints
from sovara_wire.edits import Saved, UpdateLesson
from sovara_wire.errors import Invalid
from sovara_wire.lesson_fields import EDITABLE_FIELDS
from sovara_wire.lessons import Lesson
from sovara_wire.upkeep import MergeLessons


@serves(endpoints.MERGE_LESSONS)
def merge_lessons(call: ProjectCall, request: MergeLessons) -> Saved:
    """Propose removing one lesson, and giving its triggers, examples and provenance to another."""

    def produce(corpus: StoredSnapshot) -> Draft:
        loser, keeper = lookup.find_lessons(corpus, [request.loser, request.keeper])
        if loser.lesson_id == keeper.lesson_id:
            raise Invalid(
                "A lesson can't be merged into itself.", hint="Name two different lessons."
            )
        if loser.overrides or keeper.switches_off:
            # Its removal would bring the inherited lesson back, and a switch-off reaches no agent.
            raise Invalid(
                f"{quoted((loser if loser.overrides else keeper).title)} overrides an inherited "
                "lesson, so it can't be merged like this.",
                hint="Merge the other lesson into a replacement, or remove the override first.",
            )
        gains = _gains(loser)
        overlay = edits.put(corpus, keeper, revised(keeper, gains))
        overlay.lessons |= edits.remove_lessons([loser]).lessons
        summary = f"Merge {quoted(loser.title)} into {quoted(keeper.title)}"

        def note_merge(proposal_id: str | None) -> None:
            merged = drops.Origins(merged_into={loser.lesson_id: keeper.lesson_id})
            drops.add_origins(corpus.connection, proposal_id, merged)

        reply = {"lesson_id": keeper.lesson_id}
        return Draft(overlay, summary, reply, then=note_merge, reuses_provenance=True)

    return save(call, request, produce)


def _gains(loser: Lesson) -> UpdateLesson:
    """The keeper gains every item of the loser's sets, and each switch that it has on."""
    gained = {}
    for field in EDITABLE_FIELDS:
        value = field.value_in(loser)
        if field.merge == "set" or (field.kind == "switch" and value):
            gained[field.name] = value
    return UpdateLesson(**gained)
