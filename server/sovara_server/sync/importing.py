"""Importing lessons into a proposal."""

from functools import partial

from msgspec import structs

from sovara_server.access.call import ProjectCall
from sovara_server.indexing.engine import Engine
from sovara_server.proposals.saving import Draft, save
from sovara_server.proposals.secret_scan import SecretCheck
from sovara_server.services import serves
from sovara_server.store import drops, history, overlays
from sovara_server.store.snapshot import StoredSnapshot
from sovara_server.sync import uploading
from sovara_server.sync.exported_rules import Checkouts, refuse_waiting_import
from sovara_server.sync.import_plan import (
    Dropped,
    ImportPlan,
    dropped_triggers,
    ids_in_export,
    plan_import,
    refuse_renamed_files,
)
from sovara_server.sync.rule_plan import changed_files
from sovara_wire import endpoints
from sovara_wire.edits import Import, Imported
from sovara_wire.plurals import counted


@serves(endpoints.IMPORT_LESSONS)
def import_lessons(call: ProjectCall, engine: Engine, request: Import) -> Imported:
    """Propose the lessons of an upload and of this request, updating those imported before."""
    plan = ImportPlan()

    def produce(corpus: StoredSnapshot) -> Draft:
        nonlocal plan
        versions = partial(history.versions, corpus.connection, corpus.project_id)
        dropped = drops.dropped(corpus.connection, corpus.project_id)
        plan = plan_import(corpus, incoming, request, versions, dropped)
        _refuse_rules_that_wait(corpus, plan, ids_in_export(incoming), request.checkouts)
        sources = {item.source for item, _ in incoming}
        source = f" from {sources.pop()}" if len(sources) == 1 and None not in sources else ""
        summary = _summary(plan, source)
        return Draft(plan.overlay, summary, then=partial(_record_sources, corpus, plan, dropped))

    check = SecretCheck(allowed=request.allow_secret)
    with uploading.incoming(call, engine, request, check) as incoming:
        if not request.separate:
            # It may read every lesson, so it stays outside the transaction that saves.
            with call.read() as (connection, project):
                dropped = drops.dropped(connection, project.project_id)
                corpus = project.snapshot(connection)
                refuse_renamed_files(corpus, incoming, request.renamed, dropped)
        saved = save(
            call, request, produce, unless_empty=True, dry_run=request.dry_run, secrets=check
        )
    added = len(plan.overlay.added())
    removed = _count_removed(plan)
    return Imported(
        **structs.asdict(saved),
        added=added,
        updated=len(plan.overlay.lessons) - added - removed,
        removed=removed,
        changed_files=changed_files(plan.overlay),
        clashes=plan.clashes,
        unchanged=plan.unchanged,
        skipped=dropped_triggers(incoming) + plan.skipped,
        dry_run=request.dry_run,
        dropped_before=len(plan.withheld),
        kept_by_drop=[old.lesson_id for old, _ in plan.withheld.values() if old],
    )


def _count_removed(plan: ImportPlan) -> int:
    return sum(edit.after is None for edit in plan.overlay.lessons.values())


def _summary(plan: ImportPlan, source: str) -> str:
    """A reviewer may read only the title, so a removal is never counted as a lesson imported."""
    removed = _count_removed(plan)
    imported = len(plan.overlay.lessons) - removed
    if removed and not imported:
        return f"Remove {counted(removed, 'imported lesson')}"
    summary = f"Import {counted(imported, 'lesson')}{source}"
    return f"{summary}, and remove {removed}" if removed else summary


def _refuse_rules_that_wait(
    corpus: StoredSnapshot, plan: ImportPlan, exported: set[str], checkouts: Checkouts
) -> None:
    if arriving := plan.exported_rules(exported):
        added = overlays.added_from_rule_files(corpus.connection, corpus.project_id)
        others = (
            (proposal_id, lesson)
            for proposal_id, lesson in added
            if proposal_id != corpus.proposal_id and lesson.lesson_id not in exported
        )
        refuse_waiting_import(arriving, others, checkouts)


def _record_sources(
    corpus: StoredSnapshot, plan: ImportPlan, dropped: Dropped, proposal_id: str | None
) -> None:
    """A drop is forgotten once its source has changed, or it is offered again."""
    offered = {key: plan.marks[key] for key in plan.overlay.lessons}
    read = plan.sources | {mark.source for mark in offered.values()}
    over = (mark for mark in dropped if mark.source in read and mark not in plan.withheld)
    drops.forget(corpus.connection, corpus.project_id, over)
    if offered:
        drops.add_origins(corpus.connection, proposal_id, drops.Origins(imported=offered))
