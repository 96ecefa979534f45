"""`retrieve --at` gives the same answer whenever it is asked."""

import pytest

from sovara_server.access.call import Caller, ProjectCall
from sovara_server.corpus.hashes import wording_hash
from sovara_server.deliveries.retrieving import retrieve
from sovara_server.indexing.engine import Engine
from sovara_server.layers.stack import Stack
from sovara_server.store import projects
from sovara_server.store.database import Database
from sovara_wire.errors import Invalid, NotFound, Unreachable
from sovara_wire.retrieval import Retrieve

on_sqlite = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)


@pytest.fixture
def database(server):
    opened = Database(server.database)
    yield opened
    opened.close()


def test_later_publications_settings_and_demotions_change_nothing(project, database):
    project.settings(limit=2)
    keys = [project.publish(f"Refund {name}") for name in ("cards", "cash", "gifts")]
    then = project.retrieve("refund", min_score=0)
    best = project.get(then.lessons[0].lesson_id)

    project.settings(limit=1)
    with database.write() as connection:
        project_id = projects.named(connection, project.name).project_id
        projects.save_ineffective(connection, project_id, {best.lesson_id: wording_hash(best)})
    assert project.titles("refund", min_score=0) != [best.title]
    project.land(project.remove(lesson_ids=keys))

    assert len(then.lessons) == 2
    assert project.retrieve("refund", min_score=0, at=then.revision_id[:8]) == then
    assert project.titles("refund", min_score=0) == []


@on_sqlite
def test_nothing_is_recorded_or_withheld(sovara, project):
    key = project.publish("Refunds")

    for _ in range(2):
        found = sovara("lessons retrieve Refunds --session run --at", project.head())
        assert [hit["lesson_id"] for hit in found["lessons"]] == [key]
    assert project.deliveries(key).deliveries == []


@on_sqlite
def test_a_revision_that_cant_be_used_is_refused(project):
    first = project.head()
    project.publish("Refunds")
    saved = project.propose("Cards")

    with pytest.raises(NotFound, match="no revision"):
        project.retrieve("x", at=saved.revision_id)
    for at in ("", [], [first, project.head()]):
        with pytest.raises(Invalid):
            project.retrieve("x", at=at)
    with pytest.raises(Invalid, match="takes no revision"):
        project.preview(saved.proposal_id, "x", at=first)


@on_sqlite
def test_each_revision_is_indexed_once_beside_production(project, database):
    engine, stacks = Engine(database, "none"), []
    for title in ("Refunds", "Cards"):
        project.publish(title)
        with database.read() as connection:
            stacks.append(Stack.read(connection, projects.named(connection, project.name)))
    _, production = engine.current(stacks[-1].project)

    indexes = [engine.past(stack) for stack in stacks]

    assert [index.size for index in indexes] == [1, 2]
    assert [engine.past(stack) for stack in stacks] == indexes
    assert engine.current(stacks[-1].project)[1] is production
    assert len(production.table.lessons) == 2


@on_sqlite
def test_it_never_falls_back_to_keywords(project, database, tmp_path):
    project.publish("Refunds")
    with database.read() as connection:
        row = projects.named(connection, project.name)
    call = ProjectCall(database, Caller("id", "reader", "reader"), row)
    without_its_files = Engine(database, str(tmp_path))

    assert retrieve(call, without_its_files, Retrieve(text="Refunds")).keywords_only
    with pytest.raises(Unreachable, match="keywords alone"):
        retrieve(call, without_its_files, Retrieve(text="Refunds", at=row.head_revision_id))
