"""A command's process imports only what it uses."""

import re

import pytest

from tests.support.terminal import spawn


def imported_by(line, **environment):
    done = spawn(line, PYTHONPROFILEIMPORTTIME=1, **environment)
    assert done.code == 0, done.stderr[-500:]
    return set(re.findall(r"^import time:.*\| +(\S+)$", done.stderr, re.MULTILINE))


@pytest.mark.parametrize("line", ["--help", "lessons --help"])
def test_a_group_s_help_imports_no_slow_library(home, line):
    imported = imported_by(line, SOVARA_HOME=home.path)

    assert "click" in imported
    assert not imported & {"httpx", "yaml", "markdown_it", "tomlkit"}


@pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
def test_a_read_imports_nothing_of_other_features(server, project):
    access = {"SOVARA_SERVER_URL": server.url, "SOVARA_API_KEY": server.token}
    imported = imported_by("lessons ls", SOVARA_PROJECT=project.name, **access)

    assert "httpcore" in imported
    assert not imported & {"rich", "sovara_wire.traces", "sovara_wire.edits", "sovara_wire.sync"}
