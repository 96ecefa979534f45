"""Candidates that schema 0001 folded together, or skipped on a guess, open with every wording."""

import gzip
import json
import sqlite3
from contextlib import closing

import pytest

from tests.support.corpus import Project
from tests.support.in_process import InProcessServer
from tests.support.runs import failed_run, findings
from tests.support.sample import DATABASES

FIRST, FOLDED = "Migrate first.", "Migrate last."


@pytest.fixture
def older(tmp_path):
    """The stored sample, whose one candidate has only another wording's evidence left."""
    file = tmp_path / "old.db"
    file.write_bytes(gzip.decompress((DATABASES / "0001.db.gz").read_bytes()))

    def opened(state):
        folded = {"rule": FOLDED, "evidence": "It said so.", "steps": ["2"]}
        with closing(sqlite3.connect(file)) as connection, connection:
            connection.execute("UPDATE candidate_evidence SET document = ?", [json.dumps(folded)])
            connection.execute("UPDATE candidates SET state = ?", [state])
        return closing(InProcessServer(str(file)))

    return opened


@pytest.mark.parametrize("state", ["undecided", "chosen", "already_covered"])
def test_each_wording_can_still_become_a_lesson(older, state):
    with older(state) as server:
        project = Project(server.client, "support")
        folded, first = project.candidates(state="all").candidates
        assert (first.rule, first.state, folded.state) == (FIRST, state, "undecided")
        assert (folded.group_id, folded.evidence[0].text) == (first.group_id, "It said so.")

        project.decide("use", [first.candidate_id, folded.candidate_id])
        project.apply(project.propose_candidates().proposal_id)

        assert {lesson.content for lesson in project.ls("captured").lessons} == {FIRST, FOLDED}


def test_a_dismissal_outlasts_the_words_of_its_removed_trace(older):
    with older("dismissed") as server:
        project = Project(server.client, "support")

        assert [each.rule for each in project.candidates(state="all").candidates] == [FOLDED]
        assert project.capture(failed_run(project), findings=findings(FIRST)).candidates == []
