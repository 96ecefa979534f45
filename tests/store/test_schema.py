import gzip
import json
import random
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import MetaData, Table, inspect, select, text

from sovara_server.process import maintenance
from sovara_server.process.foreground import open_database
from sovara_server.store import schema, tables
from sovara_server.store.database import Database
from sovara_wire.cases import Case
from sovara_wire.errors import Invalid
from sovara_wire.lessons import Evidence
from sovara_wire.traces import Step
from tests.support.corpus import Project
from tests.support.credentials import fake_credentials
from tests.support.in_process import InProcessServer
from tests.support.sample import DATABASES, everything


def test_migrations_give_the_tables_that_queries_expect(new_database):
    with open_database(new_database()).read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []
        scripts = ScriptDirectory.from_config(schema.alembic_config(connection)).walk_revisions()
        assert tuple(reversed([script.revision for script in scripts])) == schema.VERSIONS


def test_a_database_from_a_newer_release_is_refused(new_database):
    location = new_database()
    with open_database(location).write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))

    with pytest.raises(Invalid, match="newer release"):
        open_database(location)


def holds(found, expected):
    """A later release may add fields, but never lose or change one."""
    if isinstance(expected, dict):
        found, expected = without_wording(found), without_wording(expected)
        return all(key in found and holds(found[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(holds, found, expected))
    return found == expected


def without_wording(reply):
    """Notices and a conflict's message are written for each request, and are not stored."""
    kept = dict(reply)
    if "notices" in reply:
        kept["notices"] = len(reply["notices"])
    if isinstance(reply.get("conflicts"), list):
        kept["conflicts"] = [conflict | {"message": None} for conflict in reply["conflicts"]]
    return kept


def assert_whole(location, version):
    expected = json.loads(gzip.decompress((DATABASES / f"{version}.json.gz").read_bytes()))
    with closing(InProcessServer(location)) as server:
        assert holds(everything(server.client), expected)
        project = Project(server.client, "support")
        assert project.titles(files=["a.sql"]) == ["Refunds"]
        project.publish("Written after the upgrade")
    assert maintenance.check(location).problems == []


@pytest.mark.parametrize("version", schema.VERSIONS)
def test_a_database_of_each_schema_opens_whole(tmp_path, version):
    file = tmp_path / "old.db"
    file.write_bytes(gzip.decompress((DATABASES / f"{version}.db.gz").read_bytes()))

    assert_whole(str(file), version)


@pytest.mark.parametrize("version", schema.VERSIONS)
def test_a_backup_of_each_schema_restores_whole(new_database, version):
    location = new_database()
    maintenance.restore(location, DATABASES / f"{version}.backup")

    assert_whole(location, version)


@pytest.mark.parametrize(("old", "new"), [(None, None), (0, 0), (0.3, 0.05), (0.45, 0.62), (2, 1)])
def test_a_stored_floor_becomes_the_probability_that_is_as_strict(tmp_path, old, new):
    file = tmp_path / "old.db"
    file.write_bytes(gzip.decompress((DATABASES / "0001.db.gz").read_bytes()))
    with closing(Database(str(file))) as database, database.write() as connection:
        stored = json.dumps({"limit": 7, "min_score": old})
        connection.execute(tables.projects.update().values(stored_settings=stored))

    with closing(InProcessServer(str(file))) as server:
        settings = Project(server.client, "support").settings()

    assert (settings.limit, settings.min_score) == (7, new)


def old_traces(location, steps):
    """The first release's sample, with more steps as that release would have stored them."""
    with closing(Database(location)) as database, unpacked_as_stored("0001") as sample:
        schema.migrate(database, "0001")
        with sample.read() as reading, database.write() as writing:
            for name in inspect(reading).get_table_names():
                table = Table(name, MetaData(), autoload_with=reading)
                rows = [dict(row) for row in reading.execute(table.select()).mappings()]
                if rows and name != "alembic_version":
                    writing.execute(table.insert(), rows)
            trace = writing.execute(tables.traces.select()).mappings().one()
            title = " ".join(steps[0].text[:400].split())[:100]
            ours = {"trace_id": "leaky", "title": title, "groundtruth": steps[0].text}
            writing.execute(tables.traces.insert(), {**trace, **ours, "step_count": len(steps)})
            for position, step in enumerate(steps):
                row = {name: getattr(step, name) for name in ("step", "kind", "error")}
                row |= {"project_id": trace["project_id"], "trace_id": "leaky", "drafted": False}
                document = msgspec.json.encode(step).decode()
                writing.execute(
                    tables.trace_steps.insert(), row | {"position": position, "document": document}
                )


@contextmanager
def unpacked_as_stored(version):
    file = Path(f"{version}.db")
    file.write_bytes(gzip.decompress((DATABASES / f"{version}.db.gz").read_bytes()))
    with closing(Database(str(file))) as database:
        yield database


def test_whoever_edited_a_proposal_before_the_upgrade_is_still_its_editor(new_database):
    location = new_database()
    old_traces(location, [Step(step="1", kind="user", text="Hello")])
    with closing(Database(location)) as database:
        schema.migrate(database, "0002")
        with database.write() as connection:
            old = MetaData()
            old.reflect(connection)
            proposals, events = old.tables["proposals"], old.tables["proposal_events"]
            key = connection.scalar(select(proposals.c.proposal_id).filter_by(status="open"))
            for number, kind in enumerate(("resolved", "commented"), 100):
                token = {"token_id": kind, "token_hash": kind.encode(), "name": kind}
                connection.execute(
                    old.tables["tokens"].insert().values(**token, role="publisher", created_at="")
                )
                event = {"number": number, "kind": kind, "author": kind, "revision_id": ""}
                connection.execute(events.insert().values(**event, proposal_id=key, at=""))
        schema.migrate(database, "0003")
        with database.read() as connection:
            stored = select(tables.proposals.c.stored_editor_ids).filter_by(proposal_id=key)
            editors = connection.scalar(stored).split()

    assert "resolved" in editors and "commented" not in editors


def test_the_migration_redacts_what_cases_and_unapplied_proposals_copied(new_database):
    location = new_database()
    old_traces(location, [Step(step="1", kind="user", text="Hello")])
    leak, hidden = f"API_KEY={random.Random(2).randbytes(20).hex()}", "API_KEY=[REDACTED]"
    published, typed = Evidence("earlier", "1", leak), Evidence(note=leak)
    cases, lessons = tables.cases, tables.proposal_lessons

    def encoded(value):
        return msgspec.json.encode(value).decode()

    def case(case_id, trace_id, text):
        return encoded(Case(case_id=case_id, input=text, judge=text, trace_id=trace_id))

    def lesson(note):
        return encoded({"provenance": [published, typed, Evidence("leaky", "1", note)]})

    with closing(Database(location)) as database:
        with database.write() as connection:
            proposals = Table("proposals", MetaData(), autoload_with=connection)
            proposal = connection.execute(proposals.select()).mappings().first()
            for case_id, trace_id in (("copied", "leaky"), ("typed", None)):
                row = {"project_id": proposal["project_id"], "case_id": case_id, "number": 99}
                connection.execute(
                    cases.insert(), row | {"document": case(case_id, trace_id, leak)}
                )
            for status in ("open", "closed", "applied"):
                row = {"proposal_id": status}
                connection.execute(proposals.insert(), {**proposal, **row, "status": status})
                row |= {"lesson_id": "ours", "before": encoded({"provenance": [published]})}
                connection.execute(lessons.insert(), row | {"document": lesson(leak)})
        schema.migrate(database, "0002")
        with database.read() as connection:
            stored = dict(connection.execute(select(*cases.c["case_id", "document"])).all())
            ours = select(*lessons.c["proposal_id", "document"]).filter_by(lesson_id="ours")
            proposed = dict(connection.execute(ours).all())

    assert stored["copied"] == case("copied", "leaky", hidden)
    assert stored["typed"] == case("typed", None, leak)
    assert proposed == {"open": lesson(hidden), "closed": lesson(hidden), "applied": lesson(leak)}


def test_the_migration_redacts_what_earlier_traces_kept_and_nothing_else(new_database):
    token = random.Random(1).randbytes(20).hex()
    key = fake_credentials()["RSA key"]
    quoted_key = "\n".join(f"> {line}" for line in key.splitlines())
    harmless = "Card 4111 1111 1111 1111, 退款 😀\r\n\tAPI_KEY=$API_KEY \u2028 " + "x" * 19_000
    steps = [
        Step(step="1", kind="user", text=f"Use this:\n{quoted_key}\nThanks."),
        *(Step(step=str(n), kind="assistant", text=f"Step {n}") for n in range(2, 600)),
        Step(step="600", kind="tool", text="env", output=f"A=1\nDEPLOY_TOKEN={token}\nB=2"),
        Step(step="601", kind="assistant", text=harmless),
    ]
    location = new_database()
    old_traces(location, steps)

    with closing(InProcessServer(location)) as server:
        trace = server.client.probe("support", "leaky")
        files = Path(location.removeprefix("sqlite:///")).parent.glob("sovara.db*")
        on_disk = b"".join(file.read_bytes() for file in files)

    assert trace.steps[1:599] + trace.steps[600:] == steps[1:599] + steps[600:]
    assert trace.steps[599].output == "A=1\nDEPLOY_TOKEN=[REDACTED]\nB=2"
    assert trace.steps[0].text == "Use this:\n> [REDACTED]\nThanks."
    assert trace.groundtruth == trace.steps[0].text
    assert trace.title == "Use this: > [REDACTED] Thanks."
    assert token.encode() not in on_disk
    assert key.splitlines()[5].encode() not in on_disk
