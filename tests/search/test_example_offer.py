"""The command that `--why-not` offers, which adds a request as an example."""

import shlex
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sovara_server.corpus import validation
from sovara_server.search.example_offer import example_offer
from sovara_wire import limits
from sovara_wire.lessons import Lesson
from tests.assistants.test_mcp import call
from tests.support.credentials import fake_credentials

on_sqlite = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
TEXTS = {"title": "Refunds", "content": "Refunds close after 30 days.", "when_to_use": "A refund"}
REQUEST = """the kettle's "lid" broke; $(echo) `echo` & $HOME!"""


def lesson(*examples):
    return Lesson(lesson_id="3f9a1c07" * 2, examples=examples, **TEXTS)


@on_sqlite
def test_running_the_offered_command_mends_the_miss(sovara, project):
    key = project.publish(**TEXTS)
    why = sovara("lessons retrieve --why-not", key, REQUEST)["why_not"]
    command = why["add_example"]["command"]
    assert command in sovara.text("lessons retrieve --why-not", key, REQUEST)

    proposal = sovara("", *shlex.split(command)[1:])["proposal_id"]

    why = sovara("lessons proposals preview", proposal, "--why-not", key, REQUEST)["why_not"]
    assert (why["reason"], why["add_example"]) == ("returned", None)
    why = sovara("lessons proposals preview", proposal, "--why-not", key, "bad socks")["why_not"]
    assert f"--proposal {proposal}" in why["add_example"]["command"]


@on_sqlite
def test_mcp_offers_the_command(sovara, project):
    key = project.publish(**TEXTS)
    text = call(sovara, "retrieve_lessons", text="broken kettle", why_not=key)
    assert f"update {key[:8]} --example 'broken kettle' --project-id {project.name}\n" in text


@on_sqlite
def test_nothing_is_offered_where_an_example_would_not_help(project):
    key = project.publish(**TEXTS, path="shop")
    for asked in (
        {"text": "no"},
        {"text": "kettle", "path": "x"},
        {"text": "kettle", "min_score": 1},
    ):
        assert project.retrieve(why_not=key, **asked).why_not.add_example is None


def test_a_shell_reads_the_request_as_one_word():
    command = example_offer(lesson(), f"{REQUEST}\n\x1b\u202e").command
    script = f'sovara() {{ printf %s "$5"; }}; {command}'
    assert subprocess.check_output(["sh", "-c", script], text=True) == REQUEST


def test_a_long_request_gives_its_closest_sentence():
    wanted = "Could I still get refunded after all these days?"
    chatter = "We moved house in the spring and it rained a lot. " * 10
    assert example_offer(lesson(), f"{chatter}{wanted} {chatter}").example == wanted


def test_a_full_lesson_gives_up_the_example_that_adds_least():
    examples = [f"return item{number}" for number in range(limits.EXAMPLES - 1)]
    offer = example_offer(lesson(*examples, "return it"), "kettle")
    assert offer.command.endswith("--example kettle --remove-example 'return it'")


def test_a_credential_is_not_offered_for_keeping():
    secret = next(iter(fake_credentials().values()))
    assert secret not in example_offer(lesson(), f"login fails with {secret}").command


@given(st.text(max_size=60), st.integers(1, 40))
def test_what_is_offered_can_be_stored(text, times):
    if offer := example_offer(lesson(), text * times):
        assert shlex.split(offer.command)[-1] == offer.example
        assert validation.checked(lesson(offer.example)).examples == (offer.example,)
