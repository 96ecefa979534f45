"""A migration's step: redact the credentials that stored traces and their copies hold.

It names tables and columns as schema 0001 has them, so that later schemas don't affect it.
"""

import json
from collections.abc import Callable, Iterator
from typing import Any

import sqlalchemy as sa

from sovara_wire.credentials import redact_credentials

_PAGE = 500
_SUGGESTION = ("rule", "evidence", "title", "when_to_use")
_STEP_KEY = ("project_id", "trace_id", "position")


def redact_traces(connection: sa.Connection) -> None:
    if connection.dialect.name == "sqlite":
        # Otherwise the old text would stay readable in the file's free space.
        connection.exec_driver_sql("PRAGMA secure_delete = ON")
    _retitle(connection)
    _rewrite(connection, "trace_steps", _STEP_KEY, "document", _fields("name", "text", "output"))
    for column in ("title", "source", "groundtruth", "summary"):
        _rewrite(connection, "traces", ("project_id", "trace_id"), column, redact_credentials)
    # Candidates, cases and proposed lessons quote their traces.
    key = ("project_id", "candidate_id")
    _rewrite(connection, "candidates", key, "document", _fields(*_SUGGESTION))
    _rewrite(
        connection, "candidate_evidence", (*key, "trace_id"), "document", _fields(*_SUGGESTION)
    )
    _rewrite(connection, "cases", ("project_id", "case_id"), "document", _redact_case)
    _redact_proposed_notes(connection)
    # So do the results of these jobs, which nobody waits for across an upgrade.
    connection.exec_driver_sql("DELETE FROM jobs WHERE kind IN ('capture', 'reflection')")


def _retitle(connection: sa.Connection) -> None:
    """A title is the start of a message on one line, so it can hold too little of a key to tell."""
    messages = sa.text(
        "SELECT document FROM trace_steps WHERE project_id = :project_id AND trace_id = :trace_id"
        " AND kind = 'user' ORDER BY position LIMIT 20"
    )
    retitle = sa.text(
        "UPDATE traces SET title = :title WHERE project_id = :project_id AND trace_id = :trace_id"
    )
    for trace in _rows(connection, "traces", ("project_id", "trace_id"), "title"):
        texts = [json.loads(stored)["text"] for stored in connection.scalars(messages, trace)]
        first = next((text for text in texts if text.strip()), "")
        title = _title_of(redact_credentials(first))
        if trace["title"] == _title_of(first) != title:
            connection.execute(retitle, trace | {"title": title})


def _title_of(message: str) -> str:
    return " ".join(message[:400].split())[:100]


def _redact_case(stored: str) -> str:
    return _fields("input", "judge")(stored) if json.loads(stored).get("trace_id") else stored


def _redact_proposed_notes(connection: sa.Connection) -> None:
    """History never changes, so applied proposals and notes that are already published stay."""
    unapplied = "SELECT proposal_id FROM proposals WHERE status != 'applied'"
    proposal_ids = set(connection.scalars(sa.text(unapplied)))
    update = sa.text(
        "UPDATE proposal_lessons SET document = :document"
        " WHERE proposal_id = :proposal_id AND lesson_id = :lesson_id"
    )
    key = ("proposal_id", "lesson_id")
    for row in _rows(connection, "proposal_lessons", key, 'document, "before"'):
        if row["proposal_id"] not in proposal_ids or not row["document"]:
            continue
        lesson = json.loads(row["document"])
        published = json.loads(row["before"] or "{}").get("provenance", [])
        for entry in lesson.get("provenance", []):
            if entry.get("trace_id") and entry.get("note") and entry not in published:
                entry["note"] = redact_credentials(entry["note"])
        if lesson != json.loads(row["document"]):
            connection.execute(update, row | {"document": _encoded(lesson)})


def _encoded(document: dict[str, Any]) -> str:
    return json.dumps(document, ensure_ascii=False, separators=(",", ":"))


def _fields(*names: str) -> Callable[[str], str]:
    def redact_document(stored: str) -> str:
        document = json.loads(stored)
        redacted = {
            name: redact_credentials(document[name]) for name in names if document.get(name)
        }
        if redacted.items() <= document.items():
            return stored
        return _encoded(document | redacted)

    return redact_document


def _rewrite(
    connection: sa.Connection,
    table: str,
    key: tuple[str, ...],
    column: str,
    redact: Callable[[str], str],
) -> None:
    its_row = " AND ".join(f"{name} = :{name}" for name in key)
    update = sa.text(f"UPDATE {table} SET {column} = :{column} WHERE {its_row}")
    for row in _rows(connection, table, key, column):
        if row[column] and (redacted := redact(row[column])) != row[column]:
            connection.execute(update, row | {column: redacted})


def _rows(
    connection: sa.Connection, table: str, key: tuple[str, ...], column: str
) -> Iterator[dict[str, Any]]:
    """A page at a time, since traces can be larger than memory."""
    names, values = ", ".join(key), ", ".join(f":{name}" for name in key)
    select, order = f"SELECT {names}, {column} FROM {table}", f"ORDER BY {names} LIMIT {_PAGE}"
    following = sa.text(f"{select} WHERE ({names}) > ({values}) {order}")
    page = connection.execute(sa.text(f"{select} {order}")).mappings().all()
    while page:
        yield from map(dict, page)
        page = connection.execute(following, dict(page[-1])).mappings().all()
