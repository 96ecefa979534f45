"""Former names keep working, and an archived project can be read and nothing more."""

from contextlib import closing

import pytest
from sqlalchemy import select

from sovara_server.access.call import Caller, ProjectCall
from sovara_server.store import projects, tables
from sovara_server.store.database import Database
from sovara_wire.endpoints import ENDPOINTS
from sovara_wire.errors import Duplicate, Invalid, NotFound, ProjectArchived
from tests.access.test_roles import Scene
from tests.support.corpus import Project

# Stated apart from the code. Otherwise an archived project answers a GET, and nothing else.
READS_BY_POST = {"get_lessons", "validate"}
# What an admin must still be able to do. The erasure here is a dry run.
UPKEEP = {"archive_project", "erase", "remove_webhook"}
RETRIEVALS_BY_GET = {name for name in ENDPOINTS if ENDPOINTS[name].path.endswith("/feed")}


def names(client, **options):
    return [project.name for project in client.projects(**options).projects]


def test_every_former_name_still_selects_the_project(server, client, project):
    first, lesson = project.name, project.publish("Refunds")
    token = client.create_token("ci", "reader", project=first).token
    stranger = client.create_token("ci", "reader", project=Project.new(client).name).token
    client.rename_project(first, f"{first}-b")
    renamed = client.rename_project(first, f"{first}-c")

    assert renamed.former_names == (first, f"{first}-b")
    assert first not in names(client)
    with server.client(token) as own, server.client(stranger) as other:
        for name in (renamed.name, *renamed.former_names):
            assert own.retrieve(name, "refunds").lessons[0].lesson_id == lesson
            with pytest.raises(NotFound):
                other.status(name)
    assert client.rename_project(first, first).former_names == (f"{first}-b", f"{first}-c")
    assert client.rename_project(first, first).name == first


def test_a_former_name_is_taken_only_on_purpose(client, project):
    old, other = project.name, Project.new(client).name
    client.rename_project(old, f"{old}-b")

    with pytest.raises(Duplicate, match="former name"):
        client.create_project(old)
    with pytest.raises(Duplicate, match="former name"):
        client.rename_project(other, old)
    with pytest.raises(Duplicate, match="already a project"):
        client.rename_project(other, f"{old}-b", take_name=True)
    with pytest.raises(Invalid, match="slash"):
        client.rename_project(other, "a/b")

    taker = client.create_project(old, take_name=True)
    assert client.status(old).project.project_id == taker.project_id
    assert client.status(f"{old}-b").project.former_names == ()


def test_an_archived_project_answers_reads_and_refuses_all_else(server, client):
    scene = Scene(server, client)
    for name in ("show_job", "decide", "remove_webhook", "trial_result"):
        scene.give(scene.project, name)
    project_id = client.archive_project(scene.project.name).project_id
    undo = f"`sovara projects archive --undo --project-id {scene.project.name}`"

    def stored():
        with closing(Database(server.database)) as database, database.read() as connection:
            return [
                set(connection.execute(select(table).where(table.c.project_id == project_id)))
                for table in tables.metadata.tables.values()
                if "project_id" in table.c and table.name not in ("jobs", "webhooks")
            ]

    before = stored()
    with server.http() as http:
        for name, endpoint in ENDPOINTS.items():
            if "{project}" not in endpoint.path:
                continue
            reads = endpoint.method == "GET" and name not in RETRIEVALS_BY_GET
            response = scene.call(http, name)
            if reads or name in READS_BY_POST | UPKEEP:
                assert response.status_code == 200, (name, response.text)
            else:
                error = response.json()["error"]
                assert (response.status_code, error["code"]) == (410, "project_archived"), name
                assert undo in error["message"]
    assert stored() == before


def test_work_that_began_before_the_archiving_cannot_write(server, client, project):
    with closing(Database(server.database)) as database:
        with database.read() as connection:
            row = projects.named(connection, project.name)
        call = ProjectCall(database, Caller("id", "job", "admin"), row)
        client.archive_project(project.name)
        with pytest.raises(ProjectArchived), call.write():
            pass


def test_archiving_and_undoing_from_the_terminal(sovara, client, project, tmp_path):
    lesson, name = project.publish("Refunds"), f"{project.name}-b"
    assert f"still work: {project.name}." in sovara.text("projects rename --name", name)
    assert f"archive --undo --project-id {name}" in sovara.text("projects archive")

    assert name not in sovara.text("projects")
    assert f"{name} (archived; formerly {project.name})" in sovara.text("projects list --archived")
    with pytest.raises(Duplicate, match="an archived project"):
        client.create_project(name)
    assert sovara("lessons export", tmp_path / "out").code == 0
    assert any("Refunds" in file.read_text() for file in (tmp_path / "out").glob("*.md"))

    sovara("projects archive --undo")
    assert name in names(client)
    assert project.retrieve("refunds").lessons[0].lesson_id == lesson
