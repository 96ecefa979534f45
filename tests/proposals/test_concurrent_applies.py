"""Proposals that are applied at the same moment land in one line of history."""

import threading
from concurrent.futures import ThreadPoolExecutor

from sovara_wire.errors import MergeConflict, SovaraError, StaleProduction


def apply_at_once(project, edits, **guards):
    """Each proposal's result or error, in order."""
    start = threading.Barrier(len(edits))

    def apply(saved):
        start.wait(30)
        try:
            return project.apply(saved.proposal_id, **guards)
        except SovaraError as error:
            return error

    with ThreadPoolExecutor(len(edits)) as pool:
        return list(pool.map(apply, edits))


def test_racing_to_add_one_lesson_leaves_one_copy(project):
    for attempt in range(5):
        edits = [project.propose(f"Vacuum {attempt}", path="db") for _ in range(2)]
        results = apply_at_once(project, edits)

        [refusal] = [result for result in results if isinstance(result, SovaraError)]
        winner = edits[1 - results.index(refusal)].lesson_id
        live = [one for one in project.ls("db").lessons if one.title == f"Vacuum {attempt}"]
        assert [one.lesson_id for one in live] == [winner]
        assert isinstance(refusal, MergeConflict)
        assert winner in refusal.message
        assert refusal.details["conflicts"][0]["production"]["lesson_id"] == winner


def test_eight_proposals_applied_at_once_all_land_in_one_line(project):
    edits = [project.propose(f"Rule {n}", path="rules") for n in range(8)]
    results = apply_at_once(project, edits)

    line = project.history().publications[::-1]
    assert sorted(entry.revision_id for entry in line) == sorted(r.revision_id for r in results)
    added = {saved.proposal_id: saved.lesson_id for saved in edits}
    for number, entry in enumerate(line, 1):
        held = {one.lesson_id for one in project.ls("rules", at=entry.revision_id).lessons}
        assert held == {added[earlier.proposal_id] for earlier in line[:number]}


def test_of_eight_proposals_that_expect_one_production_exactly_one_lands(project):
    edits = [project.propose(f"Rule {n}") for n in range(8)]
    results = apply_at_once(project, edits, expected_production=project.head())

    assert sum(isinstance(result, StaleProduction) for result in results) == 7
    assert len(project.ls().lessons) == len(project.history().publications) == 1
