"""The edits that users make by hand."""

from sovara_server.access.call import ProjectCall
from sovara_server.corpus import edits, paths, validation
from sovara_server.corpus.ids import new_id, quoted
from sovara_server.corpus.overlay import LessonEdit
from sovara_server.corpus.revert import inverse
from sovara_server.corpus.updating import revised
from sovara_server.indexing.engine import Engine
from sovara_server.layers import overriding
from sovara_server.layers.stack import Stack
from sovara_server.proposals import lookup
from sovara_server.proposals.rehearsing import rehearse_update
from sovara_server.proposals.saving import Draft, save
from sovara_server.services import serves
from sovara_server.store import history, overlays, reverts
from sovara_server.store.snapshot import StoredSnapshot
from sovara_wire import endpoints
from sovara_wire.edits import (
    CreateLesson,
    MakeFolder,
    Revert,
    Saved,
    Selection,
    Transfer,
    UpdateLesson,
)
from sovara_wire.errors import Invalid, NotFound
from sovara_wire.lessons import Lesson


@serves(endpoints.CREATE_LESSON)
def create_lesson(call: ProjectCall, engine: Engine, request: CreateLesson) -> Saved:
    """Propose a new lesson."""
    lesson = validation.checked(Lesson(lesson_id=new_id(), **request.lesson_fields()))
    summary, reply = f"Add {quoted(lesson.title)}", {"lesson_id": lesson.lesson_id}

    def produce(corpus: StoredSnapshot) -> Draft:
        return Draft(edits.put(corpus, None, lesson), summary, reply)

    return save(call, request, produce, on_saved=engine.embed_soon)


@serves(endpoints.UPDATE_LESSON)
def update_lesson(call: ProjectCall, engine: Engine, lesson: str, request: UpdateLesson) -> Saved:
    """Propose a change to a lesson, or a replacement for an inherited one."""
    rehearse_update(call, lesson, request)

    def produce(corpus: StoredSnapshot) -> Draft:
        stack = Stack.read(corpus.connection, call.project)
        old = lookup.find_own_or_inherited(corpus, stack, lesson)
        new = revised(old, request)
        if old.inherited:
            new = overriding.replacement(old, new)
            summary = f"Replace {quoted(old.title)}, inherited from {old.project}"
            return Draft(edits.put(corpus, None, new), summary, {"lesson_id": new.lesson_id})
        if inherited := stack.overridden_by(corpus.connection, new):
            new = overriding.up_to_date(new, inherited)
        overlay = edits.put(corpus, old, new)
        return Draft(overlay, f"Update {quoted(old.title)}", {"lesson_id": old.lesson_id})

    return save(call, request, produce, on_saved=engine.embed_soon)


@serves(endpoints.MAKE_FOLDER)
def make_folder(call: ProjectCall, request: MakeFolder) -> Saved:
    """Propose a folder."""
    path = paths.normalise(request.path)
    summary = f"Make the folder {paths.shown(path)}"
    return save(call, request, lambda corpus: Draft(edits.make_folder(corpus, path), summary))


@serves(endpoints.MOVE)
def move(call: ProjectCall, request: Transfer) -> Saved:
    """Propose moving a folder, or some lessons."""
    destination = paths.normalise(request.destination)

    def produce(corpus: StoredSnapshot) -> Draft:
        chosen = _chosen(corpus, request)
        summary = f"Move {_named(chosen)} to {paths.shown(destination)}"
        if isinstance(chosen, str):
            return Draft(edits.move_folder(corpus, chosen, destination), summary)
        overlay = edits.move_lessons(corpus, chosen, destination)
        return Draft(overlay, summary, _lesson_ids(chosen))

    return save(call, request, produce)


@serves(endpoints.COPY)
def copy(call: ProjectCall, request: Transfer) -> Saved:
    """Propose copying a folder, or some lessons."""
    destination = paths.normalise(request.destination)

    def produce(corpus: StoredSnapshot) -> Draft:
        chosen = _chosen(corpus, request)
        summary = f"Copy {_named(chosen)} to {paths.shown(destination)}"
        if isinstance(chosen, str):
            return Draft(
                edits.copy_folder(corpus, chosen, destination), summary, reuses_provenance=True
            )
        overlay = edits.copy_lessons(corpus, chosen, destination)
        return Draft(overlay, summary, _lesson_ids(overlay.results()), reuses_provenance=True)

    return save(call, request, produce)


@serves(endpoints.REMOVE)
def remove(call: ProjectCall, request: Selection) -> Saved:
    """Propose removing a folder, or some lessons. An inherited lesson is switched off."""

    def produce(corpus: StoredSnapshot) -> Draft:
        chosen = _chosen(corpus, request, Stack.read(corpus.connection, call.project))
        if isinstance(chosen, str):
            return Draft(edits.remove_folder(corpus, chosen), f"Remove {_named(chosen)}")
        own = [lesson for lesson in chosen if not lesson.inherited]
        inherited = [lesson for lesson in chosen if lesson.inherited]
        overlay = edits.remove_lessons(own)
        for switch_off in map(overriding.switch_off, inherited):
            overlay.lessons[switch_off.lesson_id] = LessonEdit(None, switch_off)
        summaries = [f"Remove {_named(own)}"] if own else []
        if inherited:
            parents = ", ".join(sorted({str(lesson.project) for lesson in inherited}))
            summaries.append(f"Switch off {_named(inherited)}, inherited from {parents}")
        return Draft(edits.completed(corpus, overlay), ". ".join(summaries), _lesson_ids(chosen))

    return save(call, request, produce)


@serves(endpoints.REVERT)
def revert(call: ProjectCall, request: Revert) -> Saved:
    """Propose the inverse of one publication, keeping later work."""

    def produce(corpus: StoredSnapshot) -> Draft:
        connection = corpus.connection
        revision = lookup.find_revision(connection, call.project, request.revision)
        if revision.seq > corpus.seq:
            raise Invalid(
                f"Revision {revision.revision_id} is newer than the proposal.",
                hint=f"First run `sovara lessons proposals rebase {corpus.proposal_id}`.",
            )
        undone = history.published_overlay(connection, corpus.project_id, revision.seq)
        reply = {}
        if request.lesson_id is not None:
            key = lookup.find_lesson_in_history(connection, call.project, request.lesson_id)
            if key not in undone.lessons:
                raise NotFound(
                    f"Revision {revision.revision_id} didn't change lesson {key}.",
                    hint=f"See `sovara lessons history --lesson {key}`.",
                )
            undone.lessons, undone.folders = {key: undone.lessons[key]}, {}
            reply["lesson_id"] = key
        proposed = overlays.touched(connection, corpus.proposal_id or "", undone.lessons)
        overlay = inverse(corpus, undone, proposed)

        def link(proposal_id: str | None) -> None:
            if proposal_id is not None and overlay and request.lesson_id is None:
                reverts.record(connection, corpus.project_id, proposal_id, revision.seq)

        return Draft(overlay, f"Revert: {revision.title}", reply, link, reuses_provenance=True)

    return save(call, request, produce, unless_empty=True)


def _chosen(
    corpus: StoredSnapshot, request: Selection, stack: Stack | None = None
) -> str | list[Lesson]:
    if request.path is not None and request.lesson_ids is None:
        return lookup.find_folder(corpus, request.path)
    if request.lesson_ids is not None and request.path is None:
        return list(validation.unite(lookup.find_lessons(corpus, request.lesson_ids, stack)))
    raise Invalid("Give either path or lesson_ids.")


def _named(chosen: str | list[Lesson]) -> str:
    if isinstance(chosen, str):
        return paths.shown(chosen)
    return quoted(chosen[0].title) if len(chosen) == 1 else f"{len(chosen):,} lessons"


def _lesson_ids(lessons: list[Lesson]) -> dict[str, object]:
    keys = [lesson.lesson_id for lesson in lessons]
    return {"lesson_ids": keys, **({"lesson_id": keys[0]} if len(keys) == 1 else {})}
