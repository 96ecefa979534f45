"""A command needs no mention outside its own module, and imports no other command's."""

import subprocess
import sys

COUNT = '''
from sovara_cli.commands.framework import command
from sovara_cli.commands.root import lessons

@command("count", under=lessons, example="sovara lessons count", output="A number.")
def count(app):
    """Count lessons."""
    app.print("three")
'''
RUN = """
import sys
from sovara_cli import commands
from sovara_cli.commands.root import run

commands.__path__.append(sys.argv[1])
print("exit", run(sys.argv[2:]))
print(*sorted(name.split(".")[2] for name in sys.modules if "sovara_cli.commands." in name))
"""


def with_count(folder, line):
    """What the line printed, and the command modules that it imported."""
    (folder / "count.py").write_text(COUNT)
    arguments = [sys.executable, "-c", RUN, folder, *line.split()]
    *printed, imported = subprocess.check_output(arguments, text=True).splitlines()
    return "\n".join(printed), imported.split()


def test_a_command_in_a_module_of_its_name_is_found_alone(tmp_path):
    printed, imported = with_count(tmp_path, "lessons count")

    assert printed == "three\nexit 0"
    assert imported == ["app", "count", "framework", "root"]


def test_help_lists_it_and_imports_no_other_group(tmp_path):
    printed, imported = with_count(tmp_path, "lessons -h")

    assert "Count lessons." in printed
    assert not {"tokens", "server", "onboard"} & set(imported)


def test_it_belongs_to_its_own_group_only(tmp_path):
    assert with_count(tmp_path, "count")[0] == "exit 2"
