"""`retrieve --at` gives the same answer whenever it is asked."""

import json
from contextlib import closing

import pytest

from sovara_server.access.call import Caller, ProjectCall
from sovara_server.corpus.hashes import wording_hash
from sovara_server.deliveries.retrieving import retrieve
from sovara_server.indexing.engine import Engine
from sovara_server.layers.stack import Stack
from sovara_server.store import history, projects
from sovara_server.store.database import Database
from sovara_wire.errors import Invalid, NotAllowed, NotFound, Unreachable
from sovara_wire.retrieval import Retrieve
from sovara_wire.traces import Step
from tests.store.test_schema import old_traces
from tests.support.corpus import Project
from tests.support.in_process import InProcessServer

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
    with pytest.raises(Invalid, match="be given a revision"):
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
    with pytest.raises(Unreachable, match="only by keywords"):
        retrieve(call, without_its_files, Retrieve(text="Refunds", at=row.head_revision_id))


@on_sqlite
def test_with_a_model_it_scores_as_production_did(model_server):
    with model_server.client() as client:
        project = Project.new(client)
        project.publish("Refunds", "Pay within a week.", "A customer wants money back")
        then = project.retrieve("reimburse the buyer", min_score=0)
        project.publish("Gift cards")

        assert project.retrieve("reimburse the buyer", min_score=0, at=then.revision_id) == then
    assert then.lessons
    assert not then.keywords_only


@on_sqlite
def test_each_layer_can_be_pinned_by_a_token_that_holds_there(sovara, project, client, acting):
    parent, childs_reader = Project.new(client), acting("reader")
    key = parent.publish("Company refunds")
    project.extend_project(parent.name)
    project.publish("Our refunds")
    then = project.retrieve("refunds", min_score=0)
    pins = [then.revision_id, *then.inherited_from]
    assert len(then.lessons) == 2
    assert childs_reader.retrieve("refunds", min_score=0, at=pins) == then

    parent.land(parent.remove(lesson_ids=[key]))

    assert project.retrieve("refunds", min_score=0, at=pins) == then
    flags = "--at", then.revision_id, "--at", then.inherited_from[0].revision_id
    assert len(sovara("lessons retrieve refunds --min-score 0", *flags)["lessons"]) == 2
    with pytest.raises(NotAllowed, match="past revision"):
        childs_reader.retrieve("refunds", at=pins)
    partly = childs_reader.retrieve("refunds", min_score=0, at=then.revision_id)
    assert [hit.title for hit in partly.lessons] == ["Our refunds"]
    assert partly.notices[-1].startswith(f"{parent.name} is not pinned")


def test_revisions_from_before_the_upgrade_have_the_settings_of_that_time(new_database):
    location = new_database()
    old_traces(location, [Step(step="1", kind="user", text="Hello")])

    with closing(InProcessServer(location)) as server:
        project = Project(server.client, "support")
        revision = project.head()
        project.settings(limit=1)
        project_id = project.status().project.project_id
        with closing(Database(location)) as database, database.read() as connection:
            stored = history.settings_at(connection, project_id, 1)

        assert json.loads(stored)["limit"] == 7
        assert len(project.titles("Refunds T", min_score=0, at=revision)) > 1
