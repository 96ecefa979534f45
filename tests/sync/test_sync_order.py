"""Syncs of several commits, branches and tokens, with and without a required test."""

import pytest

from sovara_wire.cases import NewCase
from sovara_wire.errors import GateUntested
from tests.support.repository import Repository


@pytest.fixture
def repo(project, tmp_path):
    repository = Repository.new(tmp_path / "repo")
    change(repository, "30 days.")
    project.sync(repository.lessons, mode="apply")
    project.add_cases([NewCase(input="refunds", contains=["days"])])
    return repository


def change(repo, content):
    repo.write("refunds.md", content)
    return repo.commit()


def sync_if_passed(project, repo, agent=lambda question: "days"):
    return project.sync(repo.lessons, mode="apply", require_pass=True, agent=agent)


def content(project):
    (lesson,) = project.ls().lessons
    return lesson.content


def test_a_branchs_proposal_does_not_supersede_a_gated_job(server, project, repo, tmp_path):
    change(repo, "20 days.")
    branch = repo.clone(tmp_path / "branch")
    commit = change(branch, "14 days.")
    proposer = server.client(
        project.client.create_token("p", "proposer", project=project.name).token
    )
    proposer.sync(project.name, branch.lessons)

    assert (sync_if_passed(project, repo).applied, content(project)) == (True, "20 days.")

    project.land(proposer.sync(project.name, branch.lessons))
    assert (content(project), project.history().publications[0].commit) == ("14 days.", commit)


@pytest.mark.parametrize("newest", ["14 days.", "30 days."])
@pytest.mark.parametrize("older_starts", [True, False])
def test_overlapping_gated_jobs_end_on_the_newer_commit(
    project, repo, tmp_path, newest, older_starts
):
    change(repo, "20 days.")
    older = repo.clone(tmp_path / "older")
    change(repo, newest)
    first, second = (older, repo) if older_starts else (repo, older)
    waiting = [second]

    def overtaken(question):
        if waiting:
            sync_if_passed(project, waiting.pop())
        return "days"

    assert sync_if_passed(project, first, overtaken).superseded == older_starts
    assert content(project) == newest


def test_an_untested_result_gives_way_to_an_agent(project, repo):
    change(repo, "20 days.")
    with pytest.raises(GateUntested):
        sync_if_passed(project, repo, agent=None)

    assert sync_if_passed(project, repo).applied


def test_an_idle_sync_on_a_branch_does_not_block_the_default_one(project, repo, tmp_path):
    branch = repo.clone(tmp_path / "branch")
    branch.commit()
    project.sync(branch.lessons)
    change(repo, "20 days.")

    assert project.sync(repo.lessons, mode="apply").applied


def test_the_last_message_is_the_one_published(project, repo):
    change(repo, "20 days.")
    project.sync(repo.lessons)
    project.sync(repo.lessons, mode="apply", message="Shorten the window")

    assert project.history().publications[0].title == "Shorten the window"


@pytest.mark.parametrize(
    "fields",
    [
        {"exported_at": "\0", "exported_from": "\0"},
        {"source": "\0"},
        {"path": ".."},
        {"files": {"a.md": "\0"}},
        {"files": {"a.md": "1", "\0": "2"}},
        {"version": "\0"},
        {"message": " "},
        {"upload_id": "\0"},
        {"commit": {"id": "--all", "ancestors": []}},
    ],
)
def test_a_bad_request_is_refused(http, fields):
    lesson = {"title": "T", "content": "C", "when_to_use": "W", "location": "a.md"}
    good = {"source": "s", "files": {"a.md": "1"}, "lessons": [lesson]}

    assert http.post("sync", json=good | fields).status_code in (400, 404, 409)
    assert http.post("sync", json=good).status_code == 200
