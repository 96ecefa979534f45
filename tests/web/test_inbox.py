"""The inbox says what each proposal does, and whether it conflicts."""

import random
import re
from contextlib import closing, suppress

import pytest

from sovara_server.store import projects, proposal_sizes, proposals
from sovara_server.store.database import Database
from sovara_wire.errors import SovaraError
from tests.support.corpus import numbered
from tests.web.visitors import hidden_fields

SQLITE = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)


def test_counts_show_what_a_title_hides(project, visitor):
    kept, removed, http = project.publish("X"), project.publish("Y"), visitor("reader")
    proposal = project.update(kept, content="Ours.").proposal_id
    project.remove(lesson_ids=[removed], proposal=proposal)

    def badges():
        return re.findall(r'class="badge \w+">([^<]+)', http.get("").text)

    assert badges() == ["1 removed", "1 updated", "Open"]
    project.land(project.update(kept, content="Theirs."))
    assert badges() == ["1 removed", "1 updated", "1 conflict", "Open"]


def test_the_quick_check_misses_no_conflict_and_spares_most_merges(server, project):
    chance, folders = random.Random(3), ["a", "b", "a/c", "d"]
    for folder in folders:
        project.publish_all(numbered(2, path=folder))

    def edit():
        lesson = chance.choice(project.ls(recursive=True).lessons).lesson_id
        here, there = chance.sample(folders, 2)
        return chance.choice(
            [
                lambda: project.update(lesson, content=f"Text {chance.random()}"),
                lambda: project.propose(chance.choice(["Twin", "Other"]), path=here),
                lambda: project.remove(lesson_ids=[lesson]),
                lambda: project.move(lesson_ids=[lesson], to=there),
                lambda: project.move(path=here, to=f"{there}/moved"),
            ]
        )()

    outcomes = []
    with closing(Database(server.database)) as database:
        for _ in range(6):
            for _ in range(4):
                with suppress(SovaraError):
                    edit()
            with suppress(SovaraError):
                project.land(edit())
            with database.read() as connection:
                row = projects.get(connection, project.status().project.project_id)
                for proposal in proposals.page(connection, row.project_id, "open", None, 100):
                    suspected = proposal_sizes.may_conflict(connection, proposal, row.head_seq)
                    outcomes.append((suspected, bool(project.diff(proposal.proposal_id).conflicts)))

    assert (False, True) not in outcomes
    assert (True, True) in outcomes and (False, False) in outcomes


@SQLITE
def test_what_waits_for_me_is_found_behind_newer_proposals_and_follows_the_policy(project, visitor):
    http = visitor("publisher")
    project.protect("legal", approvers=["publisher"])
    proposal = project.propose("Refunds", path="billing").proposal_id
    for _ in range(26):
        project.create_proposal()
    assert "Nothing waits for you" in http.get("?status=waiting").text

    project.protect("billing", approvers=["publisher"])
    assert "Refunds" in http.get("?status=waiting").text

    page = http.get(f"proposals/{proposal}")
    http.submit(page.url, "approve", **hidden_fields(page)).raise_for_status()
    assert "Nothing waits for you" in http.get("?status=waiting").text
