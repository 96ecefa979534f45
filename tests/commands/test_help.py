"""Help and shell completion."""

import shlex

import click
import pytest

from sovara_cli.commands import root
from tests.support.terminal import commands, spawn

COMMANDS = dict(commands())


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example_that_parses_and_the_output(terminal, name):
    shown = terminal(f"{name} -h")
    example, _, output = shown.stdout.partition("Example:\n")[2].partition("\nOutput:\n")

    assert shown.code == 0
    assert output.strip()
    assert "--json" in shown.stdout
    assert "--project-id" in shown.stdout or not name.startswith("lessons")
    assert f"sovara {name}" in example
    for line in example.replace("\\\n", "").splitlines():
        if line.startswith(f"  sovara {name}"):
            arguments = shlex.split(line.removeprefix(f"  sovara {name}"))
            COMMANDS[name].make_context(name, arguments)


@pytest.mark.parametrize("name", ["", "lessons", "lessons proposals", "projects"])
def test_a_group_lists_each_command_with_its_own_summary(name):
    group = root.sovara
    for word in name.split():
        group = group.get_command(None, word)
    ours, clicks = click.HelpFormatter(), click.HelpFormatter()

    group.format_commands(click.Context(group), ours)
    click.Group.format_commands(group, click.Context(group), clicks)

    assert ours.getvalue() == clicks.getvalue()


def test_help_names_every_field_that_a_command_prints(sovara, project):
    lesson, draft = project.publish("Refunds"), project.propose("Returns").proposal_id
    actions = ["show", "diff", "review", "conflicts", "timeline", "apply"]
    lines = ["ls", f"get {lesson}", "history", "retrieve refunds", f"rm {lesson}", "proposals list"]
    lines += [f"proposals {action} {draft}" for action in actions]
    for line in ["status", "projects list", *(f"lessons {line}" for line in lines)]:
        output = sovara(f"{line} -h").stdout.partition("Output:")[2]
        assert [field for field in sovara(line).json if field not in output] == []


@pytest.mark.parametrize(
    ("name", "warning"), [("apply", "only once the user has approved"), ("review", "may charge")]
)
def test_help_warns_assistants(terminal, name, warning):
    assert warning in " ".join(terminal(f"lessons proposals {name} -h").stdout.split())


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completion_prints_a_script(terminal, shell):
    script = terminal("completion", shell).stdout
    assert f"_SOVARA_COMPLETE={shell}_complete" in script
    assert terminal("completion --json", shell)["script"] + "\n" == script


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("lessons proposals appl", "apply"), ("lessons proposals list --status cl", "closed")],
)
def test_a_shell_is_offered_commands_and_values(home, typed, offered):
    words = {"COMP_WORDS": f"sovara {typed}", "COMP_CWORD": len(typed.split())}
    answer = spawn("", SOVARA_HOME=home.path, _SOVARA_COMPLETE="bash_complete", **words)
    assert answer.stdout.split() == [f"plain,{offered}"]
    assert not home.path.exists()
