"""Asserting that something was refused for the right reason."""

from contextlib import contextmanager


@contextmanager
def nothing_saved(project):
    """Production and every proposal are afterwards as they were before."""
    before = project.head(), project.proposals(status="all")
    yield
    assert (project.head(), project.proposals(status="all")) == before


def refused(outcome, code, cause, exit_code=1):
    """Returns the error, for a look at its hint or details."""
    error = outcome.error
    assert (error["code"], outcome.code, outcome.stdout) == (code, exit_code, ""), error
    assert cause in error["message"]
    return error


def assert_refused(response, status, cause):
    assert response.status_code == status, response.text
    assert response.json()["error"].keys() >= {"code", "message", "hint"}
    assert cause in response.json()["error"]["message"]
