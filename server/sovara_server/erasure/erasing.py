"""Erasing a text from a project, in one transaction, and then from the database's files."""

import logging

from sovara_server.access.call import ProjectCall
from sovara_server.background.jobs import Jobs
from sovara_server.corpus import ids
from sovara_server.erasure import hashes, open_work, refusals
from sovara_server.erasure.matching import Finder
from sovara_server.erasure.replacing import Replacer
from sovara_server.indexing.vectors import text_hashes
from sovara_server.services import serves
from sovara_server.store import erasing, erasures, projects, receipts, vectors
from sovara_server.store.backends import exclude_other_writers
from sovara_server.store.database import WHOLE_DATABASE, Connection
from sovara_server.store.projects import ProjectRow
from sovara_wire import endpoints
from sovara_wire.erasure import Erase, Erased, Erasures
from sovara_wire.errors import Interrupted, Locked, Unreachable


@serves(endpoints.ERASE)
def erase(call: ProjectCall, jobs: Jobs, request: Erase) -> Erased:
    """Replace a text wherever the project stored it. Refused while it is in production."""
    erasure_id = ids.new_id()
    replacer = Replacer(Finder(request.text), erasure_id)
    if request.dry_run:
        with call.read() as (connection, project):
            return _report(connection, _plan(connection, project, replacer), None)
    with call.database.write(WHOLE_DATABASE) as connection:
        # Deliveries, jobs and vectors are written without the project's lock.
        exclude_other_writers(connection)
        project = projects.get(connection, call.project.project_id, lock=True)
        plan = _plan(connection, project, replacer)
        reply = _first_reply(connection, call, plan)
        if reply is None:
            # It would store its result, made from what it read before, after the erasure.
            if jobs.any_running(connection, project.project_id):
                raise Locked(
                    "A review, test, capture or reflection is running; nothing was erased.",
                    hint="Try again once it has ended.",
                )
            reply = _report(connection, plan, erasure_id)
            _carry_out(connection, call, plan, reply, replacer.text(call.caller.name))
    logging.getLogger("sovara").info(
        "Erasure %s in project %s by token %s",
        reply.erasure_id,
        project.project_id,
        call.caller.token_id,
    )
    _clean_files(call)
    return reply


@serves(endpoints.LIST_ERASURES)
def list_erasures(call: ProjectCall) -> Erasures:
    """List who has erased a text from the project, and when."""
    with call.database.connect() as connection:
        return Erasures(erasures.every(connection, call.project.project_id))


def _plan(connection: Connection, project: ProjectRow, replacer: Replacer) -> erasing.Plan:
    refusals.require_out_of_production(connection, project, replacer)
    replacer.hashes = hashes.swaps(connection, project.project_id, replacer)
    return erasing.plan(connection, project.project_id, replacer)


def _report(connection: Connection, plan: erasing.Plan, erasure_id: str | None) -> Erased:
    return Erased(
        records=plan.records(),
        lesson_ids=plan.lesson_ids(),
        proposal_ids=[each.proposal_id for each in open_work.edited_proposals(connection, plan)],
        erasure_id=erasure_id,
    )


def _first_reply(connection: Connection, call: ProjectCall, plan: erasing.Plan) -> Erased | None:
    """For a request that is sent again. It has no receipt, which would hold a hash of the text."""
    if call.request_id is None or plan.records():
        return None
    return erasures.reply_to(connection, plan.project_id, call.request_id)


def _carry_out(
    connection: Connection, call: ProjectCall, plan: erasing.Plan, reply: Erased, author: str
) -> None:
    erasing.write(connection, plan)
    open_work.end_trial(connection, plan, author)
    open_work.move_revisions(connection, plan, author)
    open_work.drop_old_marks(connection, projects.get(connection, plan.project_id))
    # Nothing says whose a vector is, and a reworded proposal leaves its old vectors behind.
    vectors.keep_only(connection, text_hashes(erasing.stored_lessons(connection, None)))
    receipts.clear_replies(connection, plan.project_id)
    erasures.add(connection, plan.project_id, author, call.request_id, reply)


def _clean_files(call: ProjectCall) -> None:
    try:
        call.database.drop_deleted_data()
    except Unreachable as error:
        raise Interrupted(
            "The text is erased from the project, but the database's files could not be rebuilt, "
            "so their unused space may still hold it.",
            hint="Make sure that the disk has room for two more copies of the database, and that "
            "no backup is running. Then erase the text again.",
        ) from error
