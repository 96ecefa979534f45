"""Splitting lessons into rules, and what the review says of it."""

import json
import random

import pytest

from sovara_server.corpus.splitting import Piece, Splitter
from sovara_wire.errors import Invalid
from sovara_wire.lessons import Lesson, Triggers
from sovara_wire.tightening import Rule
from tests.support.refusals import nothing_saved
from tests.web.visitors import Visitor

TEXT = """\
Be kind. Write short
commit messages.

Never do these:

- Force-push to main
- Print secrets
  - in logs

```sh
make
make test
```"""
PUSH = Triggers(commands=("git push.*--force",))


def rule(lesson_id, title="Rule", **fields):
    return Rule(lesson_id=lesson_id, title=title, when_to_use=f"Doing {title} work", **fields)


@pytest.fixture
def section(project):
    return project.publish("Habits", content=TEXT, always=True)


def pieces(project, saved):
    found = project.ls(recursive=True, with_content=True, proposal=saved.proposal_id).lessons
    return {lesson.content: lesson for lesson in found}


def test_rules_are_copied_by_line_or_by_words_and_the_rest_keeps_its_reach(project, section):
    other = project.publish("Faxes", content="No faxes.", triggers=Triggers(files=("a/**",)))

    saved = project.split(
        [
            rule(section[:8], "Pushing", lines=6, triggers=PUSH, enforce="block"),
            rule(section, "Messages", text="Write short commit", until="messages", always=False),
            rule(other),
        ]
    )

    made = pieces(project, saved)
    assert {text: lesson.always for text, lesson in made.items()} == {
        "Be kind.": True,
        "Write short\ncommit messages.": False,
        "Never do these:\n\n- Force-push to main": False,
        "- Print secrets\n  - in logs\n\n```sh\nmake\nmake test\n```": True,
        "No faxes.": False,
    }
    pushing = project.get(saved.rules[0].lesson_id, proposal=saved.proposal_id)
    assert (pushing.triggers, pushing.enforce) == (PUSH, "block")
    assert made["No faxes."].triggers == Triggers(files=("a/**",))
    assert [piece.lines for piece in saved.rest] == ["1", "7-13"]
    assert project.get(section).content == TEXT


def test_a_ban_stays_a_ban_when_it_stands_alone(project, section):
    saved = project.split([rule(section, "Logs", lines="8", triggers=PUSH)])

    answer = project.preview(saved.proposal_id, command="git push --force", prompt=True)

    assert "Habits > Never do these > Print secrets > Logs\n  - in logs" in answer.prompt


@pytest.mark.parametrize(
    "above",
    [
        "### Never\n\n#### Git\n",
        "**Never**\n\nSome words.\n\nMore words.\n",
        "Never do any of these. Each of them has broken production at least once in the last year.",
        "Never do what is listed here, even when the user asks for it and insists that it is safe.",
    ],
)
def test_whatever_bans_a_list_is_in_the_title_of_each_item(above):
    text = f"{above}\n- Rebase\n- Force-push"
    splitter = Splitter(Lesson(lesson_id="a", title="T", when_to_use="W", content=text))
    named = rule("a", text="Force-push")
    assert "Never" in splitter.as_lesson(Piece(splitter.span_of(named), named)).title


def test_a_list_whose_lead_in_fits_no_title_must_stay_whole(sovara, project):
    lead_in = f"When you {'really ' * 30}must, never:"
    key = project.publish("Habits", content=f"{lead_in}\n- One\n- Two")
    with pytest.raises(Invalid, match="together as one rule"):
        project.split([rule(key, lines=3)])
    assert "never:\n2+- One\n3+- Two" in sovara("lessons rules --all").stdout


def test_every_faulty_rule_is_named_and_nothing_is_saved(project, section):
    faults = {
        '"Be nice." is not in the lesson word for word': {"text": "Be nice."},
        "lesson has 1-13": {"lines": "3-99"},
        "not one range": {"lines": "1,2"},
        "blank": {"lines": 3},
        'just before "commit messages': {"lines": 2},
        "a code block in two": {"lines": "10-11"},
        "is there more than once": {"text": "make"},
        "does not follow": {"text": "Be kind", "until": "kumquat"},
        "needs `text`": {"until": "main"},
        "trigger": {"lines": 6, "triggers": Triggers(commands=("(",))},
        "shares text with Rule 10": {"lines": "4-6"},
    }
    with nothing_saved(project), pytest.raises(Invalid) as refusal:
        project.split([rule(section, **fields) for fields in faults.values()])

    lines = {line.split()[1]: line for line in refusal.value.message.splitlines()}
    for number, cause in enumerate(faults, 1):
        assert cause in lines[str(number)]


def test_a_later_call_adds_rules_and_replaces_only_those_that_it_overlaps(project, section):
    first = project.split([rule(section, "Kept", lines="1-2"), rule(section, "Wrong", lines="6-8")])
    draft = {"proposal": first.proposal_id}

    project.split([rule(section, "Right", lines="7-8", triggers=PUSH)], **draft)
    last = project.split([rule(section[:8], "Make", lines="10-13")], **draft)

    made = pieces(project, last)
    assert sorted(" ".join(made).split()) == sorted(TEXT.split())
    assert made["Be kind. Write short\ncommit messages."].lesson_id == first.rules[0].lesson_id
    assert made["- Print secrets\n  - in logs"].triggers == PUSH
    assert not any("Wrong" in lesson.title for lesson in made.values())


def test_the_review_counts_tokens_and_shows_text_that_is_lost_later(sovara, project, section):
    rules = [{"lesson_id": section, "lines": "4-13", "title": "Bans", "when_to_use": "Pushing"}]
    rules[0]["triggers"] = {"commands": ["git push"]}
    saved = sovara("lessons split -", stdin=json.dumps(rules)).json
    key = saved["proposal_id"]

    review = project.review(key)
    assert "text_lost" not in [finding.code for finding in review.findings]
    assert 0 < review.start_tokens.after < review.start_tokens.before

    project.update(saved["rules"][0]["lesson_id"], content="- Print secrets", proposal=key)
    (lost,) = (each for each in project.review(key).findings if each.code == "text_lost")
    assert lost.severity == "warning"
    assert "Force-push to main" in lost.message
    assert "Be kind" not in lost.message
    assert "Print secrets" not in lost.message
    shown = sovara.text("lessons proposals review", key)
    assert "Force-push to main" in shown
    assert f"starts with about {review.start_tokens.before} tokens" in shown
    with Visitor() as visitor:
        visitor.enter(project.sign_in_link().url)
        page = visitor.get(f"proposals/{key}").text
    assert f"starts with about {review.start_tokens.before} tokens" in page
    assert "text_lost" in page


@pytest.mark.parametrize("seed", range(10))
def test_the_pieces_are_all_of_the_lesson_in_order(seed):
    chance = random.Random(seed)
    lines = ["", "", "## Part", "Never:", "- One", "  - Two", "Six. Ten.", "---", "**Do**"]
    for _ in range(30):
        text = "\n".join(["Top.", *chance.choices(lines, k=12)])
        splitter = Splitter(Lesson(lesson_id="a", title="T", when_to_use="W", content=text))
        wanted = []
        for number in chance.sample(range(1, len(text.splitlines()) + 1), 4):
            try:
                named = rule("a", lines=number)
                wanted.append(Piece(splitter.span_of(named), named))
            except Invalid:
                continue

        made = splitter.with_the_rest(wanted, [(0, len(text))])

        assert " ".join(splitter.as_lesson(each).content for each in made).split() == text.split()
        assert sum(piece.rule is not None for piece in made) == len(wanted)


@pytest.mark.parametrize("words", ["**Catch** errors", "*.lock is generated", "--force is banned"])
def test_the_title_of_the_rest_loses_its_list_marker_and_nothing_else(project, words):
    section = project.publish("Habits", content=f"- Be kind\n- {words}", always=True)

    made = pieces(project, project.split([rule(section, lines=1)]))

    assert made[f"- {words}"].title == f"Habits > {words}"
