"""The shell steps of the jobs in docs/ci.md, against a real server."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.repository import Repository
from tests.support.servers import clean_environment

PAGE = (Path(__file__).parents[2] / "docs/ci.md").read_text()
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
        GITHUB_STEP_SUMMARY="/dev/stdout",
        PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        **tokens,
    )

    def run(job, content):
        repo.write("refunds.md", content)
        repo.commit()
        command = ["bash", "-e", "-o", "pipefail", "-c", steps(job)]
        return subprocess.run(
            command, cwd=repo.root, env=environment, capture_output=True, text=True
        )

    plan = run("check", "30 days.")
    assert (plan.returncode, "30 days." in plan.stdout, project.tree()) == (0, True, [])
    assert run("publish", "30 days.").returncode == 0
    (lesson,) = project.ls().lessons
    assert project.history().publications[0].commit == repo.git("rev-parse", "HEAD")

    assert run("check", "").returncode == 1
    project.land(project.update(lesson.lesson_id, content="60 days."))
    assert run("check", "14 days.").returncode == 3
