"""Retrieval at a past revision, which gives the same answer whenever it is asked."""

from dataclasses import replace

from sovara_server.access.call import Caller, ProjectCall
from sovara_server.corpus import ids
from sovara_server.indexing.engine import Engine
from sovara_server.layers.stack import Stack
from sovara_server.search.query import read_query
from sovara_server.store import history
from sovara_server.store.database import Connection
from sovara_server.store.history import Revision
from sovara_server.store.projects import ProjectRow
from sovara_wire import expiry, limits
from sovara_wire.errors import Invalid, NotAllowed, NotFound, over_limit
from sovara_wire.retrieval import Answer, InheritedFrom, Retrieve


def retrieve_at(call: ProjectCall, engine: Engine, request: Retrieve) -> Answer:
    """Whatever changes without a publication is ignored: the clock, sessions and demotions."""
    with call.read() as (connection, project):
        present = Stack.read(connection, project)
        pins = _pins(connection, call.caller, present, _typed_revisions(request))
        stack = Stack(
            tuple(
                _as_it_was(connection, each, pins.get(each.project_id)) for each in present.layers
            )
        )
    published_at = max(revision.published_at for revision in pins.values())
    query = replace(read_query(request, stack.project.settings), now=expiry.moment(published_at))
    index = engine.past(stack)
    if query.text or query.task:
        engine.require_vectors(index)
    answer = engine.answer(index, request, query, stack.project)
    answer.inherited_from = stack.inherited_from
    answer.notices += [
        f"{layer.name} is not pinned, so this answer can change when it publishes. "
        f"To pin it, also give its revision {layer.head_revision_id}."
        for layer in stack.layers
        if layer.project_id not in pins
    ]
    return answer


def _typed_revisions(request: Retrieve) -> list[str]:
    listed = [request.at] if isinstance(request.at, str) else request.at
    if not listed:
        raise Invalid("`at` is empty, but must name a revision.", field="at")
    texts = (each.revision_id if isinstance(each, InheritedFrom) else each for each in listed)
    typed = [part for text in texts for part in text.split(",")]
    if len(typed) > limits.PINNED_REVISIONS:
        raise over_limit("at", len(typed), limits.PINNED_REVISIONS, "revisions")
    return typed


def _pins(
    connection: Connection, caller: Caller, stack: Stack, typed_revisions: list[str]
) -> dict[str, Revision]:
    """By the ID of each layer that is pinned."""
    pins: dict[str, Revision] = {}
    for typed in typed_revisions:
        layer, revision = _find(connection, caller, stack, typed)
        if pins.setdefault(layer.project_id, revision) != revision:
            raise Invalid(f"`at` names two revisions of {layer.name}.", field="at")
    return pins


def _find(
    connection: Connection, caller: Caller, stack: Stack, typed: str
) -> tuple[ProjectRow, Revision]:
    prefix = ids.parse_prefix(typed, "revision")
    found = [
        (layer, revision)
        for layer in stack.layers
        if prefix
        for revision in history.revisions_starting(connection, layer.project_id, prefix)
    ]
    if not found:
        raise NotFound(
            f"Production has no revision {ids.quoted(typed)}.",
            hint="`sovara lessons history` lists them. To search a proposal, use `sovara "
            "lessons proposals preview`.",
        )
    allowed = [
        (layer, revision)
        for layer, revision in found
        if caller.sees(layer.project_id) or revision.seq == layer.head_seq
    ]
    if not allowed:
        parent = found[0][0].name
        raise NotAllowed(
            f"That is a past revision of {parent}, and your token is not valid in that project.",
            hint=f"Use a server-wide token, or leave {parent} unpinned.",
        )
    ids.require_one([revision.revision_id for _, revision in allowed], typed, "revision")
    return allowed[0]


def _as_it_was(connection: Connection, layer: ProjectRow, pin: Revision | None) -> ProjectRow:
    layer = layer._replace(stored_ineffective_lessons="{}")
    if pin is None:
        return layer
    return layer._replace(
        head_seq=pin.seq,
        head_revision_id=pin.revision_id,
        stored_settings=history.settings_at(connection, layer.project_id, pin.seq),
    )
