"""The shell steps of the jobs in docs/guides/ci.md, against a real server."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from sovara_wire.cases import NewCase
from tests.support.repository import Repository
from tests.support.servers import clean_environment

PAGE = (Path(__file__).parents[2] / "docs/guides/ci.md").read_text()
GITHUB, GITLAB = map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL))


def github(job):
    (step,) = (s for s in GITHUB["jobs"][job]["steps"] if "sovara lessons" in s.get("run", ""))
    secret = re.fullmatch(r"\${{ secrets\.(\w+) }}", step["env"]["SOVARA_API_KEY"])[1]
    return f"export SOVARA_API_KEY=${secret}\n{step['run']}"


def gitlab(job):
    return "\n".join(GITLAB[job]["script"])


@pytest.mark.parametrize("steps", [github, gitlab])
def test_check_on_a_pull_request_and_publish_on_merge(steps, server, project, tmp_path):
    repo = Repository.new(tmp_path / "repo")
    tokens = {
        f"SOVARA_{role.upper()}_TOKEN": project.client.create_token(
            "ci", role, project=project.name
        ).token
        for role in ("reader", "publisher")
    }
    environment = clean_environment(
        SOVARA_SERVER_URL=server.url,
        SOVARA_PROJECT=project.name,
        SOVARA_HOME=tmp_path / "home",
        GITHUB_STEP_SUMMARY="lessons.md",
        CI_MERGE_REQUEST_TARGET_BRANCH_NAME="main",
        PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        **tokens,
    )

    def run(job, checkout):
        command = ["bash", "-e", "-c", steps(job)]
        done = subprocess.run(
            command, cwd=checkout.root, env=environment, capture_output=True, text=True
        )
        summary = checkout.root / "lessons.md"
        return done.returncode, summary.read_text() if summary.exists() else ""

    def pull_request(name, content):
        branch = repo.clone(tmp_path / name)
        branch.write("refunds.md", content)
        if content is None:
            branch.git("rm", "--force", "lessons/refunds.md")
        branch.commit()
        branch.git("checkout", "--detach")
        return branch

    repo.write("pears.md", "Prune in winter.")
    repo.commit()
    first = pull_request("first", "30 days.")
    status, summary = run("check", first)
    assert (status, "30 days." in summary, "#### Review" in summary) == (0, True, True)
    assert (project.tree(), project.proposals(status="all").proposals) == ([], [])

    repo.git("pull", first.root, "HEAD")
    assert run("publish", repo)[0] == 0
    assert project.history().publications[0].commit == repo.git("rev-parse", "HEAD")

    (lesson,) = (each for each in project.ls().lessons if each.title == "refunds")
    project.add_cases([NewCase(input="refunds", must_retrieve=[lesson.lesson_id])])
    status, summary = run("check", pull_request("removal", None))
    assert (status, "broken" in summary) == (6, True)

    status, summary = run("check", pull_request("empty", ""))
    assert (status, "refunds.md" in summary) == (1, True)
    project.land(project.update(lesson.lesson_id, content="60 days."))
    status, summary = run("check", pull_request("clash", "14 days."))
    assert (status, '"60 days." on the server' in summary) == (3, True)
