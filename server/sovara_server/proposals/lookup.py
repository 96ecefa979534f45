"""From what a user typed to the proposal, revision, lesson or folder that it names."""

from sovara_server.corpus import ids, paths
from sovara_server.layers.stack import Stack
from sovara_server.store import history, overlays, projects, proposals
from sovara_server.store.database import Connection
from sovara_server.store.history import Revision
from sovara_server.store.projects import ProjectRow
from sovara_server.store.proposals import ProposalRow
from sovara_server.store.snapshot import StoredSnapshot
from sovara_wire.errors import Invalid, NotFound
from sovara_wire.lessons import Lesson


def find_proposal(connection: Connection, project: ProjectRow, typed: str) -> ProposalRow:
    prefix = ids.parse_prefix(typed, "proposal")
    matches = proposals.starting(connection, project.project_id, prefix) if prefix else []
    ids.require_one([match.proposal_id for match in matches], typed, "proposal")
    if not matches:
        raise NotFound(
            f"There is no proposal {ids.quoted(typed)} in {project.name}.",
            hint="See `sovara lessons proposals list --status all`.",
        )
    return matches[0]


def revision_or_none(connection: Connection, project: ProjectRow, typed: str) -> Revision | None:
    prefix = ids.parse_prefix(typed, "revision")
    matches = history.revisions_starting(connection, project.project_id, prefix) if prefix else []
    ids.require_one([match.revision_id for match in matches], typed, "revision")
    return matches[0] if matches else None


def find_revision(connection: Connection, project: ProjectRow, typed: str) -> Revision:
    if revision := revision_or_none(connection, project, typed):
        return revision
    raise NotFound(
        f"Production has no revision {ids.quoted(typed)}.",
        hint="`sovara lessons history` lists them. To read a proposal, pass --proposal.",
    )


def find_lesson(corpus: StoredSnapshot, typed: str) -> Lesson:
    prefix = ids.parse_prefix(typed, "lesson")
    matches = corpus.lessons_starting(prefix) if prefix else []
    ids.require_one([match.lesson_id for match in matches], typed, "lesson")
    if not matches:
        hint = _where_else(corpus, prefix) if prefix else None
        raise NotFound(
            f"There is no lesson {ids.quoted(typed)}.",
            hint=hint or "`sovara lessons ls -R` lists every lesson with its ID.",
        )
    return matches[0]


def find_own_or_inherited(corpus: StoredSnapshot, stack: Stack | None, typed: str) -> Lesson:
    prefix = ids.parse_prefix(typed, "lesson")
    if prefix and stack and stack.ancestors:
        found = [*stack.offered(corpus.connection, prefix), *corpus.lessons_starting(prefix)]
        # Of two with one ID, the project's own comes last, and stays.
        if lesson := ids.find_by_prefix({each.lesson_id: each for each in found}, typed, "lesson"):
            return lesson
    return find_lesson(corpus, typed)


def find_lessons(
    corpus: StoredSnapshot, typed: list[str], stack: Stack | None = None
) -> list[Lesson]:
    """In the order asked. With a stack, inherited lessons are found too."""
    if not typed:
        raise Invalid("No lesson ID was given.")
    whole = corpus.lessons(key for key in typed if ids.is_whole(key))
    return [whole.get(key) or find_own_or_inherited(corpus, stack, key) for key in typed]


def find_lesson_in_history(connection: Connection, project: ProjectRow, typed: str) -> str:
    """The ID of a lesson that production has or once had."""
    prefix = ids.parse_prefix(typed, "lesson")
    matches = history.lesson_ids_ever(connection, project.project_id, prefix) if prefix else []
    ids.require_one(matches, typed, "lesson")
    return matches[0] if matches else find_lesson(project.snapshot(connection), typed).lesson_id


def find_folder(corpus: StoredSnapshot, typed: str) -> str:
    path = paths.normalise(typed)
    if path and not corpus.folders([path]):
        holder = overlays.proposal_with_folder(corpus.connection, corpus.project_id, path)
        raise NotFound(
            f"There is no folder {ids.quoted(path)}.",
            hint=_only_in(holder) if holder else "`sovara lessons ls -R` lists every folder.",
        )
    return path


def _where_else(corpus: StoredSnapshot, prefix: str) -> str | None:
    if history.lesson_ids_ever(corpus.connection, corpus.project_id, prefix):
        hint = f"It is in history: see `sovara lessons history --lesson {prefix}`."
        if corpus.proposal_id is not None:
            hint += (
                " If it is newer than this proposal, first run "
                f"`sovara lessons proposals rebase {corpus.proposal_id}`."
            )
        return hint
    stack = Stack.read(corpus.connection, projects.get(corpus.connection, corpus.project_id))
    if inherited := stack.offered(corpus.connection, prefix):
        return (
            f"It is inherited from {inherited[0].project}, which keeps its history. "
            "Here, `sovara lessons update` replaces it, and `sovara lessons rm` switches it off."
        )
    holder = overlays.proposal_with_lesson(corpus.connection, corpus.project_id, prefix)
    return _only_in(holder) if holder else None


def _only_in(proposal_id: str) -> str:
    return f"It exists only in an open proposal; pass --proposal {proposal_id}."
