"""A command that people guess from similar tools is refused, with the name of ours."""

import re

import pytest

from sovara_cli.commands.guesses import OUR_COMMANDS, OUR_OPTIONS
from tests.commands.test_help import COMMANDS


def named_by(terminal, line):
    refusal = terminal(line)
    assert (refusal.code, refusal.stdout) == (2, "")
    return re.findall(r"`sovara ([^`]+)`", refusal.error["hint"])


@pytest.mark.parametrize(
    ("line", "ours"),
    [
        ("lessons query --file a.py", "lessons retrieve"),
        ("search refunds", "lessons retrieve"),
        ("lessons add 'Back up first.'", "lessons create"),
        ("add", "lessons create"),
        ("lessons deprecate 3f9a", "lessons rm"),
        ("lessons list", "lessons ls"),
        ("lessons show 3f9a", "lessons get"),
        ("log", "lessons history"),
        ("init", "onboard"),
        ("undo", "lessons revert"),
        ("lessons rollback", "lessons revert"),
        ("lessons mv --lesson 3f9a billing", "lessons mv --ids"),
        ("lessons revert c41e --ids 3f9a", "lessons revert --lesson"),
        ("help", "--help"),
        ("lessons proposals merge 7be2", "lessons proposals apply"),
        ("pr merge 7be2", "lessons proposals apply"),
        ("traces delete 41c9", "traces rm"),
        ("tokens ls", "tokens list"),
        ("projects add", "projects create"),
        ("proposals", "lessons proposals"),
        ("proposals diff 7be2", "lessons proposals diff"),
        ("retrieve refunds", "lessons retrieve"),
        ("lessons apply 7be2", "lessons proposals apply"),
        ("lessons status", "status"),
        ("lessons retreive refunds", "lessons retrieve"),
        ("lesson ls", "lessons ls"),
        ("Lessons", "lessons"),
        ("serach", "lessons retrieve"),
        ("lessons prune --apply", "lessons prune --propose"),
        ("lessons rm 3f9a --apply", "lessons proposals apply"),
        ("lessons sync rules --dry-run", "lessons sync --check"),
        ("lessons proposals apply 7be2 --dry-run", "lessons proposals diff"),
        ("tokens rotate ci", "tokens create"),
        ("lessons ls --project=p", "lessons ls --project-id"),
        ("--project p lessons ls", "lessons ls --project-id NAME"),
        ("lessons retrieve refunds --top 3", "lessons retrieve --limit"),
        ("lessons ls --top 3", "lessons ls -h"),
        ("lessons kumquat", "lessons -h"),
    ],
)
def test_a_guess_names_our_command_and_runs_nothing(terminal, home, line, ours):
    assert named_by(terminal, line)[0] == ours
    assert not home.path.exists()


def test_a_program_gets_the_hint_as_json(terminal):
    refusal = terminal("lessons query --json")
    assert refusal.error["code"] == "usage"
    assert refusal.error["hint"] == "Did you mean `sovara lessons retrieve`?"


def test_every_command_that_a_hint_can_name_exists(terminal):
    for ours in {name for names in OUR_COMMANDS.values() for name in names}:
        assert terminal(f"{ours} -h").code == 0, ours


def test_every_option_that_a_hint_can_name_exists():
    real = {flag for each in COMMANDS.values() for option in each.params for flag in option.opts}
    assert set(OUR_OPTIONS.values()) <= real
