"""Taking some changes out of a proposal."""

import random

import pytest

from sovara_server.corpus import paths
from sovara_wire.changes import LessonChange
from sovara_wire.errors import Invalid, NotFound, NotOpen
from sovara_wire.lessons import Triggers
from sovara_wire.tightening import Rule
from tests.support.corpus import Project
from tests.support.refusals import nothing_saved, refused
from tests.support.repository import Repository
from tests.support.runs import failed_run, findings

pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)


def changed(project, proposal):
    changes = project.diff(proposal).changes
    return {each.lesson_id: each for each in changes if isinstance(each, LessonChange)}


def refused_with(project, proposal, lesson, reason):
    """The lessons that the refusal says to drop together."""
    with nothing_saved(project), pytest.raises(Invalid, match=reason) as caught:
        project.drop_changes(proposal, [lesson])
    return sorted(caught.value.details["lesson_ids"])


def test_the_rest_is_published_under_a_title_that_fits(sovara, project):
    old = project.publish("Faxes")
    first = project.propose("Refunds", path="new/deep")
    key = first.proposal_id
    project.propose("Shipping", path="new", proposal=key)
    project.mkdir("wanted", proposal=key)
    last = project.remove(lesson_ids=[old], proposal=key)
    project.publish("Later")
    drop = f"lessons proposals drop {key} --lesson {first.lesson_id[:8]},{old}"

    with nothing_saved(project):
        refused(sovara(drop, "--expected-revision", first.revision_id), "stale_revision", "not", 3)
        refused(sovara(f"{drop},ffffffffffff"), "not_found", "changes no lesson")
    result = sovara(drop, "--expected-revision", last.revision_id)

    assert result["revision_id"] == project.proposal(key).revision_id != last.revision_id
    assert result["summary"] == 'Drop 2 changes: "Refunds", "Faxes"'
    assert project.proposal(key).title == "Add 1 folder, add 1 lesson"
    project.apply(key)
    assert project.tree() == ["Faxes", "Later", "new/", "new/Shipping", "wanted/"]
    with pytest.raises(NotOpen):
        project.drop_changes(key, [old])


@pytest.mark.parametrize("titled", ["created", "renamed", None])
def test_only_an_automatic_title_changes(project, titled):
    key = project.create_proposal(title="Ours" if titled == "created" else None).proposal_id
    made = [project.propose(title, proposal=key).lesson_id for title in "ABC"]
    if titled == "renamed":
        project.rename_proposal(key, "Ours")

    titles = []
    for lesson in made:
        project.drop_changes(key, lesson)
        titles.append(project.proposal(key).title)

    assert titles == (["Ours"] * 3 if titled else ["Add 2 lessons", 'Add "C"', "Untitled"])
    with pytest.raises(NotFound):
        project.drop_changes(key, made)


def test_a_split_and_its_revert_are_dropped_whole(project):
    whole = project.publish("Git", "Sign it. Rebase it.")
    rule = Rule(lesson_id=whole, text="Sign it.", title="Sign", when_to_use="Committing")
    split = project.split([rule])
    parts = sorted(changed(project, split.proposal_id))
    assert len(parts) == 3

    for part in parts:
        assert refused_with(project, split.proposal_id, part, "same split") == parts
    revert = project.revert(project.land(split)).proposal_id
    assert refused_with(project, revert, whole, "same split") == parts
    project.drop_changes(revert, parts)
    assert project.diff(revert).changes == []


def test_a_merges_keeper_is_not_dropped_without_its_loser(project):
    loser = project.publish("Old", triggers=Triggers(files=("*.sql",)))
    between = project.propose("Between")
    key = between.proposal_id
    keeper = project.propose("New", proposal=key).lesson_id
    project.merge(loser, between.lesson_id, proposal=key)
    project.merge(between.lesson_id, keeper, proposal=key)
    project.resolve(key)

    assert refused_with(project, key, keeper, "merged into") == sorted([keeper, loser])
    project.drop_changes(key, [loser])
    project.drop_changes(key, [keeper])


def test_text_that_moves_between_lessons_is_not_lost(project):
    moving = "Never deploy on a Friday."
    source, target = project.publish("A", f"- Stay.\n- {moving}"), project.publish("B", "Other.")
    key = project.update(source, content="- Stay.").proposal_id
    project.update(target, content=f"Other.\n{moving}", proposal=key)
    assert refused_with(project, key, target, "gives up text") == sorted([source, target])

    # With another home for the text, or with its old one, nothing is lost.
    third = project.propose("C", moving, proposal=key).lesson_id
    project.drop_changes(key, [target])
    project.drop_changes(key, [source])
    project.drop_changes(key, [third])


def test_a_lesson_is_not_kept_beside_its_twin(project):
    old = project.publish("Same")
    key = project.remove(lesson_ids=[old]).proposal_id
    new = project.propose("Same", proposal=key).lesson_id

    assert refused_with(project, key, old, "would repeat") == sorted([old, new])


def test_the_halves_of_an_override_go_together(client, project):
    parent = Project.new(client)
    inherited, other = parent.publish("Refunds"), parent.publish("Shipping")
    project.extend_project(parent.name)
    project.land(project.remove(lesson_ids=[inherited]))
    (switch_off,) = (x.lesson_id for x in project.ls(recursive=True).lessons if x.switches_off)
    key = project.remove(lesson_ids=[switch_off]).proposal_id
    replacement = project.update(inherited, content="Ours.", proposal=key).lesson_id
    both = sorted([switch_off, replacement])
    assert [refused_with(project, key, half, "same inherited") for half in both] == [both, both]

    key = project.remove(lesson_ids=[other]).proposal_id
    copy = project.propose("Shipping", path="ours", proposal=key).lesson_id
    assert len(refused_with(project, key, copy, "gives up text")) == 2


def test_a_sync_is_not_accepted_in_part(project, tmp_path):
    repository = Repository.new(tmp_path / "repository")
    repository.write("a.md", "Text.")
    key = project.sync(repository.lessons, source="files").proposal_id

    with nothing_saved(project), pytest.raises(Invalid, match="belongs to a sync"):
        project.drop_changes(key, list(changed(project, key)))


def test_a_dropped_candidate_is_dismissed_and_can_be_chosen_again(project):
    found = project.capture(failed_run(project), findings=findings("Migrate first.", "Seed it."))
    project.decide("use", [each.candidate_id for each in found.candidates])
    proposed = project.propose_candidates()
    unwanted, wanted = proposed.placements

    project.drop_changes(proposed.proposal_id, [unwanted.lesson_id])
    assert project.proposal(proposed.proposal_id).title == "Learn 1 lesson from runs"
    project.apply(proposed.proposal_id)

    states = {each.candidate_id: each.state for each in project.candidates(state="all").candidates}
    assert states == {unwanted.candidate_id: "dismissed", wanted.candidate_id: "applied"}
    project.decide("use", [unwanted.candidate_id])
    assert [each.action for each in project.propose_candidates().placements] == ["added"]


@pytest.mark.parametrize("seed", range(6))
def test_dropped_lessons_stay_as_they_were_and_the_others_change_as_proposed(project, seed):
    rng, folders = random.Random(seed), ["a/", "a/b/", "a/b/c/", "d/"]
    texts = ({"title": f"L{n}", "content": f"Text {n}", "when_to_use": "W"} for n in range(8))
    project.publish_all([text | {"path": folders[n % 4]} for n, text in enumerate(texts)])
    key = project.propose("New", path="n/m").proposal_id
    project.move(path=rng.choice(folders[:3]), to="x/y", proposal=key)
    project.remove(path=rng.choice(["d", "x/y"]), proposal=key)

    def state(**read):
        listing = project.ls(recursive=True, **read)
        return {x.lesson_id: x.path for x in listing.lessons}, set(listing.folders)

    (before, folders_before), (proposed, _) = state(), state(proposal=key)
    touched = sorted(changed(project, key).values(), key=lambda c: (c.before or c.after).title)
    dropped = {each.lesson_id for each in rng.sample(touched, rng.randint(1, len(touched)))}
    project.drop_changes(key, list(dropped))
    seen = state(proposal=key)
    project.apply(key)

    after, folders_after = state()
    assert seen == (after, folders_after)
    assert after == {k: v for k, v in proposed.items() if k not in dropped} | {
        k: v for k, v in before.items() if k in dropped
    }
    needed = paths.with_ancestors(after.values())
    # Only `x/` may be empty: the move made it, and then what was in it was removed.
    assert needed <= folders_after <= needed | folders_before | {"x/"}
