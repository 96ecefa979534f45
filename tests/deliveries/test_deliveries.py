from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from sqlalchemy import func, select

from sovara_server.store.database import Database
from sovara_server.store.sql import timestamp
from sovara_server.store.tables import deliveries
from tests.support.corpus import Project, numbered
from tests.support.servers import wait_until


def test_a_lesson_comes_once_until_it_changes_or_the_session_resets(project):
    lesson = project.publish("Refund window", "30 days.")

    def delivered(session="one", **options):
        return [
            hit.content for hit in project.retrieve("refund", session=session, **options).lessons
        ]

    assert (delivered(), delivered(), delivered("two")) == (["30 days."], [], ["30 days."])
    project.land(project.move(lesson_ids=[lesson], to="support"))
    assert delivered() == []
    for content in ("14 days.", "30 days."):
        project.land(project.update(lesson, content=content))
        assert (delivered(), delivered()) == ([content], [])
    assert (delivered(reset_session=True), delivered()) == (["30 days."], [])
    assert len(project.deliveries(lesson).deliveries) == 5


def test_a_changed_lesson_and_a_new_one_in_one_answer_are_each_recorded_once(project):
    changed = project.publish("Refund window", "30 days.")
    project.retrieve("refund", session="s")
    project.land(project.update(changed, content="14 days."))
    new = project.publish("Refund method", "To the same card.")

    rounds = [sorted(project.titles("refund", session="s", min_score=0)) for _ in range(2)]

    assert rounds == [["Refund method", "Refund window"], []]
    assert [len(project.deliveries(lesson).deliveries) for lesson in (changed, new)] == [2, 1]


def test_a_removed_lesson_is_withdrawn_once_from_those_who_had_it(project, sovara):
    lesson = project.publish("Refund window")
    revision = project.head()
    project.retrieve("refund", session="had it")
    project.land(project.remove(lesson_ids=[lesson]))

    assert project.retrieve("pears", session="never had it").withdrawn == []
    block = sovara("lessons retrieve pears --session 'had it' --format prompt").stdout
    assert f'<withdrawn id="{lesson}">No longer applies: Refund window' in block
    assert project.retrieve("pears", session="had it").withdrawn == []
    (row,) = sovara("lessons deliveries", lesson[:8])["deliveries"]
    assert (row["session"], row["user"], row["revision_id"]) == ("had it", "admin", revision)
    assert row["withdrawn_at"] >= row["delivered_at"]


def test_only_what_was_shown_counts_as_delivered(project):
    project.publish_all(numbered(5, content="Check the refund."))
    project.retrieve("refund", session="s", compact=True, min_score=0)

    rounds = [project.titles("refund", session="s", limit=2, min_score=0) for _ in range(4)]

    assert list(map(len, rounds)) == [2, 2, 1, 0]
    assert len({title for titles in rounds for title in titles}) == 5


def test_parallel_requests_deliver_once(project):
    project.publish_all(numbered(3, content="Check the refund.", always=True))

    with ThreadPoolExecutor(12) as pool:
        answers = list(pool.map(lambda _: project.titles(session="s"), range(24)))

    assert sorted(title for titles in answers for title in titles) == ["Rule 0", "Rule 1", "Rule 2"]


def test_deliveries_are_paged(project, http):
    lesson = project.publish("Tone", always=True)
    for number in range(5):
        project.retrieve(session=f"s.{number}")

    first = http.get(f"lessons/{lesson}/deliveries?limit=3").json()
    rest = http.get(f"lessons/{lesson}/deliveries", params={"cursor": first["next_cursor"]}).json()

    sessions = [row["session"] for row in first["deliveries"] + rest["deliveries"]]
    assert sessions == ["s.4", "s.3", "s.2", "s.1", "s.0"]


def test_rows_hold_no_query_text_and_expire(own_server):
    project = Project.new(own_server.client())
    lesson = project.publish("Refund window")
    project.retrieve(
        "refund for the kumquat order", command="rm papaya", session="old", min_score=0
    )
    database = Database(own_server.database)
    with database.write() as connection:
        (row,) = connection.execute(select(deliveries))
        assert "kumquat" not in repr(row) and "papaya" not in repr(row)
        connection.execute(deliveries.update().values(delivered_at=timestamp(timedelta(-91))))

    assert project.deliveries(lesson).deliveries == []
    own_server.restart()
    project.retrieve("pears", session="new")

    def is_empty():
        with database.read() as connection:
            return connection.scalar(select(func.count()).select_from(deliveries)) == 0

    wait_until(is_empty)
    assert project.titles("refund", session="old") == ["Refund window"]
