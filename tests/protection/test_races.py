"""Requests that arrive together never publish what was not approved."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import pytest

from sovara_server.access.call import Caller, ProjectCall
from sovara_server.proposals import guards, publishing
from sovara_server.store import projects
from sovara_server.store.database import Database
from sovara_wire.errors import ApprovalRequired, NotOpen, SovaraError, StaleRevision
from tests.support.corpus import Project

ROUNDS = 8


def at_once(*requests):
    """Each one's result or error, in order."""
    start = threading.Barrier(len(requests))

    def send(request):
        start.wait(30)
        try:
            return request()
        except SovaraError as error:
            return error

    with ThreadPoolExecutor(len(requests)) as pool:
        return list(pool.map(send, requests))


def test_an_edit_against_an_approval_against_an_apply(project, author, lead, refunds):
    for number in range(ROUNDS):
        saved = author.update(refunds, content=f"Approved text {number}.")
        key, live = saved.proposal_id, project.get(refunds).content
        approve = partial(lead.approve, key, expected_revision=saved.revision_id)
        if number % 2:
            approve()

        edit, approval, applied = at_once(
            partial(author.update, refunds, content="Unseen text.", proposal=key),
            approve,
            partial(author.apply, key),
        )

        if isinstance(applied, SovaraError):
            assert isinstance(applied, ApprovalRequired)
            assert not isinstance(edit, SovaraError)
            assert not isinstance(approval, SovaraError) or isinstance(approval, StaleRevision)
            with pytest.raises(ApprovalRequired):
                author.apply(key)
            assert project.get(refunds).content == live
        else:
            assert isinstance(edit, NotOpen)
            assert project.get(refunds).content == f"Approved text {number}."


def test_nothing_is_published_after_a_change_of_policy_that_forbids_it(project, author, lead):
    for number in range(ROUNDS):
        folder = f"billing-{number}"
        key = author.propose("Refunds", path=folder).proposal_id
        if number % 2:
            project.protect(folder, approvers=["finance-lead"])
            lead.approve(key)

        def tighten(folder=folder):
            project.protect(folder, approvers=["someone-else"])
            return project.head()

        head_then, applied = at_once(tighten, partial(author.apply, key))

        assert project.head() == head_then
        assert isinstance(applied, ApprovalRequired) or applied.revision_id == head_then


@pytest.mark.parametrize("whose", ["own", "inherited"])
def test_a_change_of_policy_waits_for_an_apply_that_has_read_the_old_one(
    server, client, project, whose
):
    """Chance seldom finds this moment, so the apply is held open here."""
    owner = project if whose == "own" else Project.new(client)
    lesson = owner.publish("Refunds", path="billing")
    if owner is not project:
        project.extend_project(owner.name)
    key = project.update(lesson, content="Never.").proposal_id

    with closing(Database(server.database)) as database, ThreadPoolExecutor(1) as pool:
        with database.read() as connection:
            row = projects.named(connection, project.name)
        call = ProjectCall(database, Caller("operator", "operator", "admin"), row)
        with guards.changing(call, key, None) as (connection, row, proposal):
            publishing.publish(call, connection, row, proposal)
            protecting = pool.submit(owner.protect, "billing")
            with pytest.raises(TimeoutError):
                protecting.result(0.2)

    assert [folder.path for folder in protecting.result().folders] == ["billing/"]
    assert project.proposal(key).status == "applied"
