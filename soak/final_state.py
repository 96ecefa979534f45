"""What is there at the end: the raw tables, read without the server, and what replicas serve."""

import json
import sqlite3
from contextlib import closing
from typing import NamedTuple

LIVE = 2**31 - 1


class Revision(NamedTuple):
    seq: int
    revision_id: str
    proposal_id: str | None


class Version(NamedTuple):
    title: str
    content: str
    from_seq: int
    to_seq: int


class Served(NamedTuple):
    """By one replica. `history` has revision and proposal IDs, oldest first."""

    history: list
    lessons: list


class FinalState(NamedTuple):
    head: tuple
    revisions: list
    versions: list
    applied: dict
    served: list

    def positions(self):
        return {revision.revision_id: revision.seq for revision in self.revisions}


def read_final_state(deployment, project):
    """The database holds only this project."""
    with closing(connect(deployment.database)) as connection:

        def select(query):
            return connection.execute(f"SELECT {query}").fetchall()

        (head,) = select("head_seq, head_revision_id FROM projects")
        revisions = select("seq, revision_id, proposal_id FROM revisions")
        versions = select("document, from_seq, to_seq FROM lesson_versions")
        applied = select("proposal_id, applied_seq FROM proposals WHERE status = 'applied'")
    return FinalState(
        head,
        sorted(Revision(*row) for row in revisions),
        [_version(*row) for row in versions],
        dict(applied),
        [_served(server, project) for server in deployment.servers],
    )


def connect(database):
    if database.startswith("sqlite:///"):
        return sqlite3.connect(database.removeprefix("sqlite:///"), isolation_level=None)
    import psycopg

    return psycopg.connect(database, autocommit=True)


def _version(document, from_seq, to_seq):
    lesson = json.loads(document)
    return Version(lesson["title"], lesson["content"], from_seq, to_seq)


def _served(server, project):
    with server.client() as client:
        history = reversed(client.history(project).publications)
        ids = [lesson.lesson_id for lesson in client.ls(project, recursive=True).lessons]
        lessons = client.get_many(project, ids).lessons if ids else []
    return Served(
        [(entry.revision_id, entry.proposal_id) for entry in history],
        sorted((lesson.title, lesson.content) for lesson in lessons),
    )
