"""Keeping a project's golden cases."""

from collections import defaultdict
from functools import cache
from typing import Any

from msgspec import structs

from sovara_server.access.call import Caller, ProjectCall
from sovara_server.corpus import ids, patterns, validation
from sovara_server.layers.stack import Stack
from sovara_server.proposals import lookup
from sovara_server.proposals.secret_scan import refuse_secrets
from sovara_server.protection.policy import require_may_remove_cases
from sovara_server.search.query import read_query
from sovara_server.services import serves
from sovara_server.store import cases, history, overlays
from sovara_server.store.database import Connection
from sovara_server.store.projects import ProjectRow
from sovara_wire import codec, endpoints, limits
from sovara_wire.cases import AddCases, AddedCases, Case, Cases, NewCase, RemoveCases
from sovara_wire.conversation import recent_turns
from sovara_wire.errors import Invalid, NotFound, over_limit
from sovara_wire.retrieval import Retrieve

_MOST_EXPECTATIONS = 50


def as_request(case: NewCase) -> Retrieve:
    return Retrieve(text=case.input, messages=case.messages, files=case.files, command=case.command)


def may_read(caller: Caller, case: Case) -> bool:
    """A case that was made from a trace has its words, which are not every reader's to see."""
    return case.trace_id is None or caller.has("publisher")


@serves(endpoints.LIST_CASES)
def list_cases(call: ProjectCall) -> Cases:
    """List a project's cases, oldest first. Only a publisher sees the text of one from a trace."""
    with call.database.connect() as connection:
        every = cases.every(connection, call.project.project_id)
    return Cases(
        [
            case
            if may_read(call.caller, case)
            else structs.replace(case, input="", messages=[], judge=None)
            for case in every
        ]
    )


@serves(endpoints.ADD_CASES)
def add_cases(call: ProjectCall, request: AddCases) -> AddedCases:
    """Add cases, all or none. One that the project has already is not added again."""
    if len(request.cases) > limits.CASES:
        raise over_limit("The request", len(request.cases), limits.CASES, "cases")
    with call.read() as (connection, project):
        finder, given = _LessonFinder(connection, project), []
        for case in request.cases:
            try:
                refuse_secrets(case, allowed=request.allow_secret)
                given.append(_checked(case, finder, project))
            except (Invalid, NotFound) as error:
                raise error.at(case.location) from error
    with call.write() as (connection, project):
        known = {case.case_id for case in cases.every(connection, project.project_id)}
        new = {case.case_id: case for case in given if case.case_id not in known}
        if len(known) + len(new) > limits.CASES:
            raise over_limit("The project", len(known) + len(new), limits.CASES, "cases")
        if new:
            cases.add(connection, project.project_id, new.values())
    return AddedCases(given, len(new))


@serves(endpoints.REMOVE_CASES)
def remove_cases(call: ProjectCall, request: RemoveCases) -> Cases:
    """Remove cases, and return them."""
    with call.write() as (connection, project):
        require_may_remove_cases(call.caller, project)
        every = {case.case_id: case for case in cases.every(connection, project.project_id)}
        removed = {}
        for typed in dict.fromkeys(request.case_ids):
            case = ids.find_by_prefix(every, typed, "case")
            if case is None:
                raise NotFound(f"There is no case {ids.quoted(typed)}.", hint="See `sovara cases`.")
            removed[case.case_id] = case
        if removed:
            cases.remove(connection, project.project_id, removed)
    return Cases(list(removed.values()))


class _LessonFinder:
    """A case may name a lesson that is inherited, or that only an open proposal has yet."""

    def __init__(self, connection: Connection, project: ProjectRow) -> None:
        self._connection, self._project = connection, project
        self._by_key = cache(self._source_keys)

    def find(self, typed: str) -> str:
        connection, project_id = self._connection, self._project.project_id
        matches = [] if ids.is_whole(typed) else self._by_key().get(typed, [])
        prefix = ids.parse_prefix(typed, "lesson")
        if prefix and not matches:
            matches = history.lesson_ids_ever(connection, project_id, prefix)
        ids.require_one(matches, typed, "lesson")
        if matches:
            return matches[0]
        holder = overlays.proposal_with_lesson(connection, project_id, prefix) if prefix else None
        if holder is None:
            corpus, stack = (
                self._project.snapshot(connection),
                Stack.read(connection, self._project),
            )
            return lookup.find_own_or_inherited(corpus, stack, typed).lesson_id
        proposal = lookup.find_proposal(connection, self._project, holder)
        return lookup.find_lesson(proposal.snapshot(connection), typed).lesson_id

    def _source_keys(self) -> dict[str | None, list[str]]:
        keys = defaultdict(list)
        for lesson in self._project.snapshot(self._connection).lessons_under(""):
            keys[lesson.source_key].append(lesson.lesson_id)
        return keys


def _checked(case: NewCase, finder: _LessonFinder, project: ProjectRow) -> Case:
    read_query(as_request(case), project.settings)
    if not (case.files or case.command):
        validation.check_text("input", case.input, limits.RETRIEVAL_TEXT)
    named = [*case.must_retrieve, *case.must_not_retrieve]
    if not (named or case.retrieves_nothing or case.expects_answer):
        raise Invalid(
            "The case expects nothing.",
            hint="Name lessons that it must or must not retrieve, or an expected answer.",
        )
    if (count := len(named) + len(case.contains)) > _MOST_EXPECTATIONS:
        raise over_limit("The case", count, _MOST_EXPECTATIONS, "expectations")
    for text in (*case.contains, case.pattern, case.judge, case.trace_id):
        if text is not None:
            validation.check_text("An expectation", text, limits.NOTE)
    if case.pattern is not None:
        patterns.check_expression("expectation", case.pattern, "pattern")
    must, must_not = (
        sorted(set(map(finder.find, typed)))
        for typed in (case.must_retrieve, case.must_not_retrieve)
    )
    if set(must) & set(must_not) or (must and case.retrieves_nothing):
        raise Invalid(
            "The case names the same lesson as one that it must retrieve and one that it must not."
        )
    fields: dict[str, Any] = structs.asdict(case) | {
        "must_retrieve": must,
        "must_not_retrieve": must_not,
        "location": None,
        "messages": recent_turns(case.messages),
    }
    if not fields["messages"]:
        # So that a case keeps the ID that it had before there was such a field.
        del fields["messages"]
    # Named after what it says, so that importing a file again adds nothing.
    return Case(**fields, case_id=validation.digest_id(codec.encode(fields).decode()))
