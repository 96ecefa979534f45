"""Likeness groups and warns. Only a person's choice, or the very same text, decides."""

import pytest

from tests.support.runs import failed_run, findings

HOURS = "Deploys start at %s. Tell the channel first. Watch the error rate. Roll back if it rises."
CORRECTIONS = [
    ("Use pip to install Python packages.", "Use uv to install Python packages."),
    ("The employee pays the relocation costs.", "The employer pays the relocation costs."),
    ("Run the tests before the migrations.", "Run the migrations before the tests."),
    ("The credit is 5 euros.", "Offer a 10 euro credit."),
    ("Refund EU orders within 14 days.", "Refund US orders within 30 days."),
    (HOURS % "09:00", "Deploys start at 11:00."),
    (HOURS % "09:00", HOURS % "11:00"),
    ("Delete a branch with git branch -D.", "Delete a branch with git branch -d."),
]
PIP, UV = CORRECTIONS[0]


def proposed(project, *candidates):
    project.decide("use", [candidate.candidate_id for candidate in candidates])
    return project.propose_candidates()


@pytest.mark.parametrize(("published", "correction"), CORRECTIONS)
def test_a_correction_is_added_beside_the_lesson_that_the_review_shows(
    project, published, correction
):
    old = project.publish("Policy", published, always=True)
    with project.trace() as run:
        run.step("user", "Go on")
        assert run.retrieve("Go on").lessons
    given = findings(correction, title="Policy")

    (candidate,) = project.capture(run.trace_id, findings=given).candidates
    proposal = proposed(project, candidate).proposal_id

    (change,) = (each for each in project.diff(proposal).changes if each.lesson_id)
    assert (change.kind, change.after.content) == ("added", correction)
    assert (candidate.already_documented, candidate.resembles) == (False, old)
    pairs = [each.lesson_ids for each in project.review(proposal).findings if each.pair]
    assert pairs == [[change.lesson_id, old]]


def test_only_the_same_text_is_dropped_as_an_echo(project):
    project.publish("Packages", PIP, always=True)
    with project.trace() as run:
        run.step("user", "Go on")
        run.retrieve("Go on")

    result = project.capture(run.trace_id, findings=findings(PIP.replace(" ", "\n", 1), UV))

    assert ([each.rule for each in result.candidates], len(result.dropped)) == ([UV], 1)


def test_a_choice_wins_over_already_documented(project):
    (unaware,) = project.capture(failed_run(project), findings=findings(UV)).candidates
    project.publish("Packages", PIP)
    project.publish("Newer", UV)
    (aware,) = project.capture(failed_run(project), findings=findings(PIP)).candidates
    assert aware.already_documented

    first = proposed(project, unaware, aware)
    second = proposed(project, unaware)

    actions = [each.action for each in first.placements + second.placements]
    assert actions == ["already_covered", "added", "added"]


def test_similar_candidates_are_grouped_in_their_own_words_and_can_be_parted(project, sovara):
    trace = failed_run(project)
    project.capture(trace, findings=findings(PIP, "Answer in French for Quebec.", UV))

    pip, uv, french = project.candidates().candidates
    assert (pip.rule, uv.rule) == (PIP, UV) and pip.group_id == uv.group_id != french.group_id
    assert "2 similar candidates" in sovara.text("candidates list")

    sovara("candidates part", pip.candidate_id)
    project.capture(failed_run(project), findings=findings(PIP, UV))
    assert len({each.group_id for each in project.candidates().candidates}) == 3
    project.apply(proposed(project, pip, uv).proposal_id)
    assert {lesson.content for lesson in project.ls("captured").lessons} == {PIP, UV}


def test_a_dismissal_holds_for_the_same_text_alone(project, sovara):
    (pip,) = project.capture(failed_run(project), findings=findings(PIP)).candidates
    project.decide("dismiss", [pip.candidate_id])

    (uv,) = project.capture(failed_run(project), findings=findings(PIP, UV)).candidates

    assert (uv.rule, uv.state) == (UV, "undecided")


def test_dismissing_a_group_leaves_the_one_that_was_chosen(project, sovara):
    given = findings(PIP, UV, PIP.replace("pip", "conda"))
    pip, uv, _ = project.capture(failed_run(project), findings=given).candidates
    project.decide("use", [uv.candidate_id])

    sovara("candidates dismiss --group", pip.candidate_id[:8])

    assert [each.rule for each in project.candidates().candidates] == [UV]


def test_the_same_rule_for_another_situation_is_a_candidate_of_its_own(project):
    def capture(when_to_use):
        given = findings("Offer a voucher.", when_to_use=when_to_use)
        return project.capture(failed_run(project), findings=given).candidates

    (first,) = capture("Any complaint")
    project.decide("dismiss", [first.candidate_id])
    (second,) = capture("A parcel is over 7 days late")

    assert (second.when_to_use, second.group_id) == ("A parcel is over 7 days late", first.group_id)
    assert capture("Any complaint") == []


def test_a_correction_of_indentation_is_no_echo(project):
    project.publish("Settings", "Write:\n```\na:\n  b: 1\n  c: 2\n```", always=True)
    correction = "Write:\n```\na:\n  b: 1\nc: 2\n```"
    with project.trace() as run:
        run.step("user", "Go on")
        run.retrieve("Go on")

    result = project.capture(run.trace_id, findings=findings(correction))

    assert [each.rule for each in result.candidates] == [correction]


def test_proposing_with_nothing_chosen_says_how_to_choose(sovara):
    assert "candidates use" in sovara("candidates propose").error["hint"]


def test_an_expired_lesson_covers_no_rule(project):
    project.publish("Packages", PIP, expires_at="2020-01-31")
    (relearned,) = project.capture(failed_run(project), findings=findings(PIP)).candidates
    assert not relearned.already_documented
    texts = relearned.title, PIP, relearned.when_to_use
    project.publish(*texts, path="captured", expires_at="2020-01-31")

    (placement,) = proposed(project, relearned).placements

    assert placement.action == "not_placed"
    assert "--expires never" in placement.reason
