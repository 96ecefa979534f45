"""Reading lessons: in production, in a proposal, or in the past."""

from msgspec import UNSET

from sovara_server.access.call import ProjectCall
from sovara_server.corpus import changes, paths
from sovara_server.layers import inherited
from sovara_server.layers.stack import Stack
from sovara_server.proposals import lookup
from sovara_server.services import serves
from sovara_server.store import history
from sovara_server.store.database import Connection
from sovara_server.store.projects import ProjectRow
from sovara_server.store.snapshot import StoredSnapshot
from sovara_wire import endpoints
from sovara_wire.changes import History, ListHistory, Publication
from sovara_wire.errors import StaleRevision, Usage, over_limit
from sovara_wire.lessons import (
    LessonAtRevision,
    Lessons,
    ListedLesson,
    Listing,
    ListLessons,
    LookUp,
    Read,
)

# As many as the largest page. A short request could otherwise ask for a reply of any size.
_MOST_IDS = 10_000


@serves(endpoints.GET_LESSON)
def get_lesson(call: ProjectCall, lesson: str, request: Read) -> LessonAtRevision:
    """Read one lesson."""
    with call.database.read() as connection:
        corpus, revision_id = _corpus(connection, call.project, request)
        found = lookup.find_own_or_inherited(corpus, _stack(connection, call, request), lesson)
    return found.shown_as(LessonAtRevision, revision_id=revision_id)


@serves(endpoints.GET_LESSONS)
def get_lessons(call: ProjectCall, request: LookUp) -> Lessons:
    """Read several lessons, in the order asked."""
    if len(request.lesson_ids) > _MOST_IDS:
        raise over_limit("The request", len(request.lesson_ids), _MOST_IDS, "lesson IDs")
    with call.database.read() as connection:
        corpus, revision_id = _corpus(connection, call.project, request)
        stack = _stack(connection, call, request)
        return Lessons(revision_id, lookup.find_lessons(corpus, request.lesson_ids, stack))


@serves(endpoints.LIST_LESSONS)
def list_lessons(call: ProjectCall, request: ListLessons) -> Listing:
    """List one page of a folder. Every page of a listing reads the same revision."""
    if request.inherited:
        return _list_inherited(call, request)
    pinned, _, last_id = (request.cursor or "").partition(".")
    if pinned and request.proposal is None:
        request.at = pinned
    with call.database.read() as connection:
        corpus, revision_id = _corpus(connection, call.project, request)
        if pinned and pinned != revision_id:
            raise StaleRevision(
                "The proposal changed while it was being listed.",
                hint="List it again.",
                revision_id=revision_id,
                production_revision_id=call.project.head_revision_id,
            )
        path = lookup.find_folder(corpus, request.path)
        after = lookup.find_lesson(corpus, last_id) if pinned else None
        found = corpus.page(path, recursive=request.recursive, after=after, limit=request.limit + 1)
        folders = [] if pinned else corpus.folders_under(path, recursive=request.recursive)
    page = found[: request.limit]
    hidden = {"content": UNSET} if request.recursive and not request.with_content else {}
    return Listing(
        revision_id,
        folders,
        [lesson.shown_as(ListedLesson, **hidden) for lesson in page],
        f"{revision_id}.{page[-1].lesson_id}" if len(found) > len(page) else None,
        path,
    )


def _list_inherited(call: ProjectCall, request: ListLessons) -> Listing:
    if request.proposal is not None or request.at is not None:
        raise Usage("Inherited lessons are listed as they are now, not in a proposal or the past.")
    path = paths.normalise(request.path)
    with call.read() as (connection, project):
        stack = Stack.read(connection, project)
        page, cursor = inherited.page(connection, stack, path, request.cursor, request.limit)
    hidden = {} if request.with_content else {"content": UNSET}
    listed = [lesson.shown_as(ListedLesson, **hidden) for lesson in page]
    return Listing(project.head_revision_id, [], listed, cursor, path)


@serves(endpoints.LIST_HISTORY)
def list_history(call: ProjectCall, request: ListHistory) -> History:
    """List publications, newest first. Pass `next_cursor` as `before` for the next page."""
    with call.read() as (connection, project):
        before, lesson_id = project.head_seq + 1, None
        if request.before is not None:
            before = lookup.find_revision(connection, project, request.before).seq
        if request.lesson_id is not None:
            lesson_id = lookup.find_lesson_in_history(connection, project, request.lesson_id)
        found = history.publications(
            connection,
            project.project_id,
            before=before,
            limit=request.limit + 1,
            lesson_id=lesson_id,
        )
        page = found[: request.limit]
        edits = {}
        if lesson_id and page:
            span = page[-1].seq, page[0].seq
            edits = history.lesson_edits(connection, project.project_id, lesson_id, *span)
    publications = [
        Publication(
            revision_id=revision.revision_id,
            proposal_id=revision.proposal_id or "",
            title=revision.title,
            author=revision.author,
            proposed_by=revision.proposed_by,
            published_at=revision.published_at,
            changes=revision.changes,
            commit=revision.git_commit,
            change=changes.lesson_change(lesson_id, edits[revision.seq]) if lesson_id else UNSET,
        )
        for revision in page
    ]
    return History(publications, page[-1].revision_id if len(found) > len(page) else None)


def _stack(connection: Connection, call: ProjectCall, read: Read) -> Stack | None:
    """None for a past revision, since a child can't read its parents' past."""
    return Stack.read(connection, call.project) if read.at is None else None


def _corpus(connection: Connection, project: ProjectRow, read: Read) -> tuple[StoredSnapshot, str]:
    if read.proposal is not None and read.at is not None:
        raise Usage("Read either a proposal or a past revision, not both.")
    if read.proposal is not None:
        proposal = lookup.find_proposal(connection, project, read.proposal)
        return proposal.snapshot(connection), proposal.revision_id
    if read.at is not None:
        revision = lookup.find_revision(connection, project, read.at)
        return project.snapshot(connection, revision.seq), revision.revision_id
    return project.snapshot(connection), project.head_revision_id
