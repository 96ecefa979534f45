"""Reviews, tests, upkeep and learning in projects that extend others."""

import re

import pytest

from sovara_wire import codec, endpoints
from sovara_wire.cases import NewCase
from sovara_wire.errors import GateStale, Invalid, NotFound, ProjectArchived
from sovara_wire.lessons import Triggers
from sovara_wire.proposals import Apply
from tests.support.corpus import Project
from tests.support.runs import failed_run, findings

pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
RULE, WHEN = "Escalate refunds above $200 to a manager.", "A customer asks for a large refund"
OTHER_LIMIT = RULE.replace("200", "500")


@pytest.fixture
def inherited(parent):
    return parent.publish("Limit", RULE, WHEN)


@pytest.fixture
def child(project, parent):
    return project


def by_code(result):
    return {finding.code: finding for finding in result.findings}


def test_a_new_lesson_is_compared_with_inherited_ones(parent, child, inherited):
    saved = child.propose("Our limit", OTHER_LIMIT, WHEN)
    found = by_code(child.review(saved.proposal_id))["contradiction"]

    assert found.lesson_ids == [saved.lesson_id, inherited]
    assert f'the project "{parent.name}"' in found.message
    assert [side.inherited_from for side in found.pair] == [None, parent.name]


def test_an_override_is_clean_and_shows_in_the_retrieval_diff(child, inherited):
    child.add_cases([NewCase(input=WHEN, must_retrieve=[inherited[:8]])])
    replaced = child.update(inherited, content=OTHER_LIMIT)
    review = child.review(replaced.proposal_id)
    (change,) = review.retrieval_diff
    assert review.findings == []
    assert [each.lesson_id for each in change.gained + change.lost] == [
        replaced.lesson_id,
        inherited,
    ]
    assert child.test(replaced.proposal_id).verdict == "passed"
    child.close_proposal(replaced.proposal_id)

    switched_off = child.remove(lesson_ids=[inherited]).proposal_id
    review = child.review(switched_off)
    (change,) = review.retrieval_diff
    assert review.findings == []
    assert (change.gained, change.lost[0].lesson_id) == ([], inherited)
    assert child.test(switched_off).verdict == "failed"


def test_a_lesson_that_comes_back_is_compared_too(child, inherited):
    replaced = child.update(inherited, content="Ask finance.")
    child.land(replaced)
    own = child.publish("Our limit", OTHER_LIMIT, WHEN)

    review = child.review(child.remove(lesson_ids=[replaced.lesson_id]).proposal_id)
    assert by_code(review)["contradiction"].lesson_ids == [inherited, own]


def test_results_go_stale_with_any_ancestor(client, parent, child, inherited):
    grandparent = Project.new(client)
    child.add_cases([NewCase(input=WHEN, must_retrieve=[inherited])])
    key = child.propose("Shipping").proposal_id
    for change in (
        lambda: parent.extend_project(grandparent.name),
        lambda: grandparent.publish("Tone"),
        lambda: parent.publish("Returns"),
        lambda: child.extend_project(parent.name, remove=True),
    ):
        assert not child.review(key).stale and not child.test(key).stale
        change()
        shown = child.proposal(key)
        assert shown.review.stale and shown.test.stale
        with pytest.raises(GateStale):
            client.call(endpoints.APPLY, Apply(require_pass=True), project=child.name, proposal=key)


def test_a_parents_review_names_projects_and_none_of_their_lessons(
    client, parent, child, inherited
):
    grandchild, archived, stranger = (Project.new(client) for _ in range(3))
    grandchild.extend_project(child.name)
    archived.extend_project(parent.name)
    archived.archive_project()
    private = grandchild.update(inherited, title="Private title", content="Private text.")
    grandchild.land(private)

    review = parent.review(parent.update(inherited, content=OTHER_LIMIT).proposal_id)
    found, everything = by_code(review), codec.encode(review).decode()
    assert review.verdict == "clean"
    assert all(each.name in found["affects_projects"].message for each in (child, grandchild))
    assert grandchild.name in found["overridden"].message
    assert child.name not in found["overridden"].message
    for hidden in ("Private", private.lesson_id[:8], archived.name, stranger.name):
        assert hidden not in everything
    assert list(by_code(parent.review(parent.propose("Tone").proposal_id))) == ["affects_projects"]


@pytest.mark.parametrize("how", ["replace", "switch off"])
def test_validate_follows_the_overridden_lesson(sovara, parent, child, inherited, how):
    if how == "replace":
        child.land(child.update(inherited, content=OTHER_LIMIT))
    else:
        child.land(child.remove(lesson_ids=[inherited]))
    parent.land(parent.move(lesson_ids=[inherited], to="billing"))
    assert child.validate().findings == []

    parent.land(parent.update(inherited, enforce="block", triggers=Triggers(commands=("refund ",))))
    (changed,) = child.validate().findings
    assert changed.code == "overridden_changed"
    assert sovara("lessons update --keep-override", inherited).error["code"] == "usage"
    keep = re.findall("`sovara (.+?)`", changed.message)[-1]
    child.apply(sovara(keep)["proposal_id"])
    assert child.validate().findings == []

    parent.land(parent.remove(lesson_ids=[inherited]))
    assert list(by_code(child.validate())) == ["overridden_gone"]


def test_upkeep_never_proposes_an_edit_of_an_inherited_lesson(parent, child, inherited):
    parent.publish("Limit again", RULE, WHEN)
    parent.publish("Broad", triggers=Triggers(files=("**", "src/*.py")))
    assert by_code(parent.validate()).keys() == {"broad_trigger", "near_duplicate"}
    assert child.validate().findings == []
    assert child.prune(propose=True).proposal_id is None

    own = child.publish("Our limit", RULE, WHEN)
    assert "lessons merge" not in by_code(child.validate())["near_duplicate"].message
    with pytest.raises(NotFound):
        child.merge(own, inherited)
    replaced = child.update(inherited, content=OTHER_LIMIT)
    child.land(replaced)
    with pytest.raises(Invalid, match="overrides an inherited"):
        child.merge(replaced.lesson_id, own)


def test_validate_compares_two_parents(client, child, inherited):
    second = Project.new(client)
    rival = second.publish("Other limit", OTHER_LIMIT, WHEN)
    child.extend_project(second.name)
    (found,) = child.validate().findings
    assert set(found.lesson_ids) == {inherited, rival}


def test_stats_count_an_inherited_lesson_in_the_child(parent, child, inherited):
    parent.publish("Tone")
    child.land(child.remove(lesson_ids=[parent.publish("Shipping")]))
    child.retrieve(WHEN, session="one", limit=1)

    stats = child.stats()
    assert [(row.lesson_id, row.inherited_from) for row in stats.lessons] == [
        (inherited, parent.name)
    ]
    assert stats.never_delivered == []
    assert parent.stats().deliveries == 0


def test_a_lesson_that_a_child_delivered_is_not_listed_as_unused(client, parent, child, inherited):
    unused = parent.publish("Tone")
    grandchild = Project.new(client)
    grandchild.extend_project(child.name)
    grandchild.retrieve(WHEN, session="one", limit=1)

    assert [row.lesson_id for row in parent.stats().never_delivered] == [unused]


def test_capture_knows_that_a_rule_is_inherited(parent, child, inherited):
    (found,) = child.capture(failed_run(child), findings=findings(RULE)).candidates
    assert (found.already_documented, found.lesson_id) == (True, inherited)


def test_a_project_that_a_live_one_extends_stays_live(client):
    parent, child = Project.new(client).name, Project.new(client).name
    client.extend_project(child, parent)

    with pytest.raises(Invalid, match=f"extended by .{child}"):
        client.archive_project(parent)
    client.archive_project(child)
    client.archive_project(parent)
    with pytest.raises(ProjectArchived, match=parent):
        client.archive_project(child, undo=True)
    with pytest.raises(ProjectArchived, match=parent):
        client.extend_project(Project.new(client).name, parent)
    client.archive_project(parent, undo=True)
    assert client.archive_project(child, undo=True).archived_at is None
