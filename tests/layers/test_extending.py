"""Choosing a project's parents."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from sovara_server.layers import extending
from sovara_wire.errors import Invalid, NotAllowed, NotFound, ProjectArchived, TooLarge
from tests.support.corpus import Project
from tests.support.in_process import InProcessServer


def test_the_command_adds_and_removes_a_parent(sovara, client, project):
    company = Project.new(client)
    company.publish("Refunds")

    for _ in range(2):
        assert sovara("projects extend", company.name)["parents"] == [company.name]
    assert f"extends {company.name}" in sovara.text("status")
    assert f"extends {company.name}" in sovara.text("projects")
    assert project.titles("refunds") == ["Refunds"]

    assert sovara("projects extend --remove", company.name)["parents"] == []
    assert project.titles("refunds") == []
    with pytest.raises(NotFound, match="does not extend"):
        project.extend_project(company.name, remove=True)


def test_it_takes_an_admin_of_both(acting, project, parent):
    for remove in (False, True):
        with pytest.raises(NotAllowed, match="admin of both"):
            acting("admin").extend_project(parent.name, remove=remove)


def test_cycles_and_archived_parents_are_refused(client, project, parent):
    top, retired = Project.new(client), Project.new(client)
    parent.extend_project(top.name)
    retired.archive_project()

    for below, reason in ((top, "itself"), (parent, "cycle"), (project, "cycle")):
        with pytest.raises(Invalid, match=reason):
            top.extend_project(below.name)
    with pytest.raises(ProjectArchived):
        top.extend_project(retired.name)
    assert top.status().project.parents == ()


def test_parallel_requests_make_no_cycle(client):
    ring = [Project.new(client) for _ in range(4)]

    with ThreadPoolExecutor(len(ring)) as pool:
        attempts = [pool.submit(ring[n].extend_project, ring[n - 1].name) for n in range(len(ring))]

    (refusal,) = filter(None, (attempt.exception() for attempt in attempts))
    assert "cycle" in str(refusal)


def test_no_descendant_gets_too_many_ancestors(tmp_path, monkeypatch):
    monkeypatch.setattr(extending, "MOST_ANCESTORS", 2)
    server = InProcessServer(str(tmp_path / "sovara.db"))
    first, second, third, fourth = (Project.new(server.client) for _ in range(4))
    first.extend_project(second.name)
    second.extend_project(third.name)

    with pytest.raises(TooLarge, match=first.name):
        third.extend_project(fourth.name)

    assert third.status().project.parents == ()
    server.close()
