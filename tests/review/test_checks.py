"""The checks that need no language model."""

from itertools import product

import pytest

from sovara_server.review.checks import MOST_OF_A_KIND
from sovara_server.review.invisible_characters import hidden_characters
from sovara_server.review.overlap import MOST_SEARCHES
from sovara_wire.edits import ImportedLesson
from sovara_wire.lessons import Triggers
from tests.support.corpus import Project, numbered
from tests.support.credentials import fake_credentials

WHEN_TO_USE = "A customer wants money back"
LOW, HIGH = "Escalate refunds above $200", "Escalate refunds above $500"


def findings(project, saved, code=None):
    found = project.review(saved.proposal_id).findings
    return [finding for finding in found if code in (None, finding.code)]


def codes(project, saved):
    return [finding.code for finding in findings(project, saved)]


def imported(project, lessons):
    return project.import_lessons([ImportedLesson(**fields) for fields in lessons])


def test_a_contradiction_is_shown_side_by_side_and_neither_is_removed(sovara, project):
    published = project.publish("Old limit", LOW, WHEN_TO_USE)
    saved = project.propose("New limit", HIGH, WHEN_TO_USE)

    (finding,) = findings(project, saved)
    shown = sovara.text("lessons proposals review", saved.proposal_id)

    assert (finding.code, finding.lesson_ids) == ("contradiction", [saved.lesson_id, published])
    assert any(HIGH in row and LOW in row for row in shown.splitlines())
    project.land(saved)
    assert project.tree() == ["New limit", "Old limit"]


def test_a_pair_within_the_proposal_is_reported_once(project):
    saved = project.propose("Limit", LOW, WHEN_TO_USE)
    project.propose(
        "Ceiling", "Escalate any refund over $200.", WHEN_TO_USE, proposal=saved.proposal_id
    )
    assert codes(project, saved) == ["near_duplicate"]


def test_other_proposals_count_while_they_are_open(project):
    theirs = project.propose("Old limit", LOW, WHEN_TO_USE).proposal_id
    saved = project.propose("New limit", HIGH, WHEN_TO_USE)

    (finding,) = findings(project, saved)

    assert [(side.content, side.proposal_id) for side in finding.pair] == [
        (HIGH, None),
        (LOW, theirs),
    ]
    assert project.titles(WHEN_TO_USE) == []
    project.close_proposal(theirs)
    assert codes(project, saved) == []


def test_a_second_try_at_a_whole_proposal_is_one_finding(project):
    rules = [
        "Pin wheels",
        "Squash merges",
        "Rotate keys",
        "Tag images",
        "Drain nodes",
        "Log errors",
    ]
    first, second = project.propose("Pears"), project.propose("Plums")
    for saved, rule in product((first, second), rules):
        project.propose(rule, f"{rule} daily.", f"Before you {rule}", proposal=saved.proposal_id)

    (finding,) = [each for each in findings(project, second) if each.code == "near_duplicate"]

    assert finding.message.startswith("6 of its lessons")
    assert first.proposal_id[:8] in finding.message


def test_a_lesson_that_another_proposal_only_renames_is_shown_as_published(project):
    project.update(project.publish("Old limit", LOW, WHEN_TO_USE), title="Renamed")
    (finding,) = findings(project, project.propose("New limit", HIGH, WHEN_TO_USE))
    assert (finding.pair[1].title, finding.pair[1].proposal_id) == ("Old limit", None)


def test_a_lesson_does_not_contradict_what_it_replaces(project):
    lesson = project.publish("Limit", LOW, WHEN_TO_USE)
    assert codes(project, project.update(lesson, content=HIGH)) == []


@pytest.mark.parametrize(
    ("when_to_use", "expected"),
    [("Editing YAML files", ["contradiction"]), ("Editing Python files", [])],
)
@pytest.mark.parametrize("rule", ["Indent blocks with {} spaces.", "{} spaces"])
def test_rules_for_different_situations_may_differ(project, rule, when_to_use, expected):
    project.publish("Narrow", rule.format(2), "Editing YAML files")
    assert codes(project, project.propose("Wide", rule.format(4), when_to_use)) == expected


def test_terse_rules_take_their_subject_from_their_situations(project):
    project.publish("Chat", "Reply within two minutes.", "Live chat")
    rule = "Reply within one day."
    assert codes(project, project.propose("Clash", rule, "A live chat opens")) == ["contradiction"]
    saved = project.propose("Mail", rule, "Tickets that come by email")
    assert "contradiction" not in codes(project, saved)


def test_a_contradiction_that_names_its_subject_is_found_under_another_when_to_use(project):
    project.publish("Old limit", LOW, WHEN_TO_USE)
    saved = project.propose("New limit", HIGH, "Handling a large refund")
    assert codes(project, saved) == ["contradiction"]


def test_one_checklist_for_two_kinds_of_file_is_no_duplicate(project):
    shared = "It has front matter, a description, a model, tools and a name in lower case."
    project.publish("Agents", shared, "Writing an agent file")
    longer = f"{shared} Test it."
    assert codes(project, project.propose("Prompts", longer, "Writing a prompt file")) == []
    saved = project.propose("Helpers", longer, "Adding a new helper")
    assert set(codes(project, saved)) == {"near_duplicate"}


@pytest.mark.parametrize("reach", [{"always": True}, {"triggers": Triggers(files=("api/**",))}])
def test_a_heading_will_do_as_when_to_use_unless_only_text_finds_the_lesson(project, reach):
    saved = project.propose("Commands", "Run make before pushing.", "Commands")
    assert codes(project, saved) == ["hint_repeats_title"]
    project.update(saved.lesson_id, proposal=saved.proposal_id, **reach)
    assert codes(project, saved) == []


@pytest.mark.parametrize(
    ("words", "always", "expected"),
    [(800, False, []), (1_000, False, ["long_content"]), (1_000, True, ["always_on_budget"])],
)
def test_content_is_long_when_no_answer_could_hold_it(project, words, always, expected):
    saved = project.propose("Shipping", "word " * words, "A parcel is late", always=always)
    assert codes(project, saved) == expected


def test_the_embedder_finds_a_paraphrase(model_server):
    with model_server.client() as client:
        project = Project.new(client)
        project.publish("Deposits", "Collect a 20% deposit when booking an event.", "Parties")
        rule = "Event bookings require 20 percent paid up front as a deposit."
        assert codes(project, project.propose("Prepayment", rule, "Hall hire")) == [
            "near_duplicate"
        ]


def test_a_shared_topic_is_no_paraphrase_where_many_lessons_have_it(model_server):
    def rule(subject):
        content = f"A customer who wants to verify their account is asked about {subject}."
        return {"title": "Verification", "when_to_use": "Verifying an account", "content": content}

    subjects = "email phone bank passport address birthday tax employer nickname"
    ours = rule("email") | {"content": "Customers verify accounts in the settings page."}
    with model_server.client() as client:
        sparse, crowded = Project.new(client), Project.new(client)
        sparse.publish_all([rule("email")])
        crowded.publish_all(map(rule, subjects.split()))
        assert "near_duplicate" in codes(sparse, sparse.create(**ours))
        assert "near_duplicate" not in codes(crowded, crowded.create(**ours))


def test_a_lesson_that_its_own_when_to_use_does_not_find(project):
    project.publish_all(numbered(20, when_to_use="Parcel is late", title="Late parcel"))
    saved = project.propose("Couriers", "Phone the depot and ask for the driver.", "Parcel is late")
    (finding,) = findings(project, saved, "unrecallable")
    assert "Late parcel" in finding.message
    project.update(
        saved.lesson_id, proposal=saved.proposal_id, triggers=Triggers(keywords=("depot",))
    )
    assert codes(project, saved) == []


@pytest.mark.parametrize(
    ("code", "fields"),
    [
        ("broad_trigger", {"when_to_use": WHEN_TO_USE, "triggers": Triggers(files=("**/*",))}),
        ("broad_hint", {"when_to_use": "Always, for any task"}),
        ("no_condition", {"when_to_use": "Never use floats"}),
        ("no_condition", {"when_to_use": "Count money in cents"}),
    ],
)
def test_a_lesson_must_say_when_it_applies_unless_it_is_always_on(project, code, fields):
    saved = project.propose("Currency", "Count money in cents.", **fields)
    assert code in codes(project, saved)
    project.update(saved.lesson_id, proposal=saved.proposal_id, always=True)
    assert codes(project, saved) == []


def test_a_rule_may_carry_its_own_condition(project):
    rule = "Never use floats when adding prices"
    assert codes(project, project.propose("Currency", rule, rule)) == []


@pytest.mark.parametrize("field", ["title", "content", "when_to_use"])
def test_a_secret_is_reported_until_production_has_it(project, field):
    secret = fake_credentials()["GitHub"]
    saved = project.propose(**{"title": "Deploys", field: f"Use {secret}"}, allow_secret=True)
    (finding,) = [found for found in findings(project, saved) if found.code == "secret"]
    assert (finding.severity, finding.lesson_ids) == ("warning", [saved.lesson_id])
    assert secret[:12] not in finding.message

    project.land(saved)
    assert "secret" not in codes(project, project.update(saved.lesson_id, always=True))
    other = {field: fake_credentials(2)["GitHub"], "allow_secret": True}
    assert "secret" in codes(project, project.update(saved.lesson_id, **other))


def test_a_when_to_use_of_words_that_most_lessons_have_is_broad(project):
    project.publish_all(numbered(60, title="Acme"))
    assert "broad_hint" in codes(project, project.propose("Pears", when_to_use="Acme"))
    assert "broad_hint" not in codes(project, project.propose("Plums", when_to_use="Acme orchard"))


@pytest.mark.parametrize(
    ("character", "severity"), [("\u200b", "warning"), ("\u202e", "error"), ("\U000e0041", "error")]
)
def test_invisible_characters_are_named(project, character, severity):
    (finding,) = findings(project, project.propose("Limit", f"{LOW}{character}.", WHEN_TO_USE))
    assert (finding.code, finding.severity) == ("invisible_characters", severity)
    assert f"content: U+{ord(character):04X}" in finding.message


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        ("👩🏽\u200d💻 ❤\ufe0f\u200d🔥 1\ufe0f\u20e3\n\t", ""),
        ("🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f", ""),
        ("می\u200cخواهم क्\u200dष שלום\u200f. ภาษา\u200bไทย", ""),
        ("pass\u200dword", "\u200d"),
        ("می\u200c\u200cخواهم", "\u200c"),
        ("❤\ufe0f\ufe0f", "\ufe0f"),
        ("a\u200f\u200f\x1b", "\u200f\x1b"),
    ],
)
def test_joiners_pass_only_where_a_script_or_an_emoji_needs_them(text, hidden):
    assert "".join(hidden_characters(text)) == hidden


def test_a_large_import_is_capped_without_hiding_the_rarer_finding(project):
    project.publish("Old limit", LOW, WHEN_TO_USE)
    twins = numbered(MOST_SEARCHES, content="Phone the depot first.", always=True)
    saved = imported(
        project, [*twins, {"title": "New limit", "content": HIGH, "when_to_use": WHEN_TO_USE}]
    )
    found = codes(project, saved)
    assert found.count("near_duplicate") == MOST_OF_A_KIND
    assert {"contradiction", "more_findings", "partly_checked"} <= set(found)
