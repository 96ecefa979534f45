"""A marker goes in through every route that writes, and after an erasure it is nowhere."""

import gzip
import json
import logging
import re
from base64 import b64encode
from contextlib import closing
from pathlib import Path

from sqlalchemy import select

from sovara_server.corpus import validation
from sovara_server.corpus.hashes import wording_hash
from sovara_server.indexing.vectors import text_hashes
from sovara_server.store import backups, candidates, erasing, integrity, rows, tables
from sovara_server.store.erasure_rules import RULES
from sovara_wire.endpoints import ENDPOINTS
from sovara_wire.lessons import content_hash
from tests.erasure.planting import MARKER, WORDS, plant
from tests.support.corpus import Project
from tests.support.in_process import InProcessServer

# Their requests hold only IDs, choices or an address, or nothing of them is stored.
CARRY_NO_TEXT = """
    run_trial stop_trial
    fetch_model derive_token create_link revoke_token rename_project extend_project archive_project
    add_webhook remove_webhook get_lessons revert validate prune merge_lessons review
    list_questions remove_cases reopen approve apply decide change_mode reflect drop_changes
"""
NOT_PLANTED = {
    # An erasure is refused while it holds the text.
    "projects.stored_protection",
    # Only a local copy has rows here.
    "forward_queue.session",
    "forward_queue.call_id",
    # A hash, and messages that today quote nothing.
    "deliveries.call_id",
    "candidates.reason",
    # The eraser's name is replaced before it is logged.
    "erasures.author",
}


def dump(database):
    with database.read() as connection:
        return {
            table: connection.execute(select(table)).mappings().all()
            for table in tables.metadata.tables.values()
        }


def has_marker(value):
    data = value if isinstance(value, bytes) else str(value).encode()
    return any(word.encode() in data.lower() for word in WORDS)


def columns_with(found, is_there):
    return {
        f"{table.name}.{name}"
        for table, stored in found.items()
        for row in stored
        for name, value in row.items()
        if is_there(value)
    }


def confirming_hashes(database, before):
    """Worked out here from what held the marker, apart from what an erasure replaces."""
    with database.read() as connection:
        lessons = [x for x in erasing.stored_lessons(connection, None) if has_marker(x.content)]
        project_id = before[tables.traces][0]["project_id"]
        found = {row.rule_hash for row in candidates.every(connection, project_id)}
    for lesson in lessons:
        marks = [wording_hash(lesson), validation.text_mark(lesson), *text_hashes([lesson])]
        path = lesson.path if has_marker(lesson.path) else MARKER
        marks.append(rows.folder_columns(path)["path_mark"])
        found |= {content_hash(lesson.content), *(mark.hex() for mark in marks)}
        found.add(b64encode(wording_hash(lesson)).decode())
    found |= {row["case_id"] for row in before[tables.cases]}
    found |= {row["hash"] for row in before[tables.sync_files]}
    found |= {row["scope"].hex() for row in before[tables.sync_sources]}
    found |= {row["digest"].hex() for row in before[tables.revisions] if row["digest"]}
    found |= {row["change_marks"].hex() for row in before[tables.approvals]}
    for row in before[tables.proposal_origins]:
        found |= {change for _, change in json.loads(row["document"])["imported"].values()}
    # Replies are sealed, and those that are not of a project can't hold its text.
    ours = (row for row in before[tables.receipts] if row["project_id"] == project_id)
    return found | {row["reply"].hex() for row in ours}


def record_requests(client):
    sent = []
    client._transport.http.event_hooks["request"].append(sent.append)
    return sent


def test_a_marker_sent_through_every_route_is_erased_everywhere(
    new_database, model_folder, tmp_path, caplog
):
    caplog.set_level(logging.INFO, "sovara")
    with closing(InProcessServer(new_database(), str(model_folder))) as server:
        sent = record_requests(server.client)
        project = plant(server.client)
        server.restart()
        before = dump(server.database)
        hashes = confirming_hashes(server.database, before)
        history = project.history()
        planned = project.erase(MARKER, dry_run=True)
        assert dump(server.database) == before

        erased = project.erase(MARKER)

        after = dump(server.database)
        backups.back_up(server.database, tmp_path / "backup")
        files = [file.read_bytes() for file in sqlite_files(server.location)]
        assert integrity.check(server.database).problems == []
        assert [each.revision_id for each in project.history().publications] == [
            each.revision_id for each in history.publications
        ]
        assert project.erase(MARKER, dry_run=True).records == {}

    for name, endpoint in ENDPOINTS.items():
        if endpoint.method != "GET" and name != "erase":
            path = re.sub(r"{\w+}", "[^/]+", endpoint.path)
            calls = [
                x for x in sent if x.method == endpoint.method and re.fullmatch(path, x.url.path)
            ]
            assert calls, f"Call {name} in tests/erasure/planting.py."
            assert any(has_marker(x.content) for x in calls) or name in CARRY_NO_TEXT.split(), name
    rewritten = {
        f"{table.name}.{name}"
        for table, rule in RULES.items()
        for name in f"{rule.text} {rule.json}".split()
    }
    assert rewritten - columns_with(before, has_marker) == NOT_PLANTED

    def confirms(value):
        text = value.hex() if isinstance(value, bytes) else str(value)
        return any(each in text for each in hashes)

    assert columns_with(after, has_marker) == set()
    assert "vectors.text_hash" in columns_with(before, confirms)
    assert columns_with(after, confirms) == set()
    assert not has_marker(gzip.decompress((tmp_path / "backup").read_bytes()))
    assert not any(map(has_marker, files))
    assert files or "://" in server.location
    assert erased.erasure_id in caplog.text
    assert not has_marker(caplog.text)
    assert erased.records == planned.records
    shrunk = {table.name for table in before if len(after[table]) < len(before[table])}
    assert shrunk == {"vectors", "jobs", "upload_batches"}


def sqlite_files(location):
    file = Path(location.removeprefix("sqlite:///"))
    return list(file.parent.glob(f"{file.name}*")) if file.is_file() else []


def project_with_history(client):
    project = Project.new(client)
    lesson = project.publish(MARKER, path=MARKER)
    project.retrieve(MARKER, session=MARKER)
    project.land(project.remove(path=MARKER))
    project.comment(project.propose(MARKER).proposal_id, MARKER)
    return project, lesson


def test_another_project_keeps_the_same_text(new_database):
    with closing(InProcessServer(new_database())) as server:
        project_with_history(server.client)
        before = dump(server.database)
        ours, lesson = project_with_history(server.client)

        assert ours.erase(MARKER).lesson_ids == [lesson]

        after = dump(server.database)
    for table, stored in before.items():
        its = [row for row in stored if table is not tables.receipts or row["project_id"]]
        assert [row for row in its if row not in after[table]] == [], table.name
