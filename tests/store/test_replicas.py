"""Servers that share a database: one left running through an upgrade, and a connection pooler."""

from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager

import pytest
from alembic import command
from sqlalchemy import MetaData, func, select
from sqlalchemy.exc import DBAPIError

from sovara_server.process import maintenance
from sovara_server.process.foreground import open_database
from sovara_server.store import projects, schema, tables
from sovara_server.store.database import WHOLE_DATABASE, Database
from sovara_wire.errors import Unreachable
from tests.support import postgres
from tests.support.corpus import Project
from tests.support.servers import Server


@contextmanager
def newer_release_migrating(url):
    """The migration is committed when the block ends."""
    with closing(Database(url)) as database, database.write(WHOLE_DATABASE) as connection:
        command.upgrade(schema.alembic_config(connection), "head")
        yield connection
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")


def count(connection, table):
    return connection.execute(select(func.count()).select_from(table)).scalar_one()


def test_a_replica_left_running_through_an_upgrade_refuses_everything(own_server):
    project = Project.new(own_server.client())
    proposal = project.propose("Refunds").proposal_id
    with newer_release_migrating(own_server.database):
        pass

    for request in (
        lambda: project.apply(proposal),
        lambda: project.propose("Returns"),
        lambda: project.retrieve("refunds", session="s"),
        lambda: own_server.client().create_project("another"),
        project.ls,
    ):
        with pytest.raises(Unreachable, match="has schema 9999") as caught:
            request()
        assert "Upgrade" in caught.value.hint
    with closing(Database(own_server.database)) as database, database.read() as connection:
        kept = (tables.projects, tables.proposals, tables.revisions)
        assert [count(connection, table) for table in kept] == [1, 1, 1]


@pytest.mark.parametrize("durable", [True, False])
def test_a_write_that_starts_during_a_migration_waits_and_is_refused(new_database, durable):
    url = new_database()

    def write():
        with old.write("a project", durable=durable) as connection:
            projects.create(connection, "late", "author")

    with closing(open_database(url)) as old, ThreadPoolExecutor() as pool:
        with newer_release_migrating(url):
            writing = pool.submit(write)
            wait([writing], 0.3)

        with pytest.raises(Unreachable, match="has schema 9999"):
            writing.result()
        with pytest.raises(Unreachable, match="has schema 9999"), old.read():
            pass


def test_a_migration_sees_the_write_that_was_under_way(new_database):
    url = new_database()

    def migrate():
        with newer_release_migrating(url) as connection:
            return count(connection, tables.projects)

    with closing(open_database(url)) as old, ThreadPoolExecutor() as pool:
        with old.write("a project") as connection:
            projects.create(connection, "early", "author")
            migrating = pool.submit(migrate)
            wait([migrating], 0.3)

        assert migrating.result() == 1


@pytest.mark.parametrize("table", ["tokens", "projects"])
def test_the_first_release_can_read_neither_a_caller_nor_a_project(new_database, table):
    """It has no check of the schema, so only this keeps its replicas from writing on."""
    first = MetaData()
    with closing(Database(new_database())) as database:
        schema.migrate(database, "0001")
        with database.read() as connection:
            first.reflect(connection, only=[table])
        schema.migrate(database)

        with pytest.raises((DBAPIError, Unreachable), match="column"), database.read() as reading:
            reading.execute(select(first.tables[table]))


def test_a_pooler_in_transaction_mode_works(cluster, tmp_path):
    with postgres.pooler(cluster.new_database(), "transaction") as url:
        with Server(tmp_path, url) as server:

            def work(_):
                project = Project.new(server.client())
                for number in range(5):
                    project.publish(f"kumquat{number}")
                    assert project.titles(f"kumquat{number}", limit=1) == [f"kumquat{number}"]

            with ThreadPoolExecutor(6) as pool:
                list(pool.map(work, range(6)))

        assert maintenance.back_up(url, tmp_path / "saved").publications == 30
        assert maintenance.check(url).problems == []


def test_a_pooler_in_statement_mode_is_refused_at_the_start(terminal, cluster):
    with postgres.pooler(cluster.new_database(), "statement") as url:
        refused = terminal("server run --port 0 --database", url)

    assert (refused.code, "statement pooling" in refused.error["message"]) == (5, True)


def test_settings_hold_in_each_transaction_and_stay_out_of_a_poolers_sessions(cluster):
    direct = cluster.new_database()
    with closing(open_database(direct)) as database, database.write() as connection:
        name = direct.rpartition("/")[2]
        connection.exec_driver_sql(f"ALTER DATABASE {name} SET synchronous_commit = off")

    def settings(connection):
        names = ("synchronous_commit", "jit", "idle_in_transaction_session_timeout")
        return [connection.exec_driver_sql(f"SHOW {name}").scalar() for name in names]

    with postgres.pooler(direct, "transaction") as url, closing(open_database(url)) as database:
        with database.write() as connection:
            assert settings(connection) == ["on", "off", "5min"]
        with database.connect() as connection:
            assert settings(connection) == ["off", "on", "0"]


def test_a_direct_connection_prepares_its_statements(cluster):
    with closing(open_database(cluster.new_database())) as database, database.read() as connection:
        for _ in range(10):
            projects.named(connection, "support")

        assert connection.exec_driver_sql("SELECT count(*) FROM pg_prepared_statements").scalar()


def test_a_connection_lost_during_a_request_is_dropped_without_a_traceback(cluster, caplog):
    with closing(open_database(cluster.new_database())) as database:
        with pytest.raises(Unreachable), database.connect() as connection:
            pid = connection.connection.driver_connection.info.backend_pid
            with database.connect() as other:
                other.exec_driver_sql(f"SELECT pg_terminate_backend({pid}, 5000)")
            projects.named(connection, "support")

        with database.connect() as connection:
            assert projects.named(connection, "support") is None
    assert caplog.records == []
