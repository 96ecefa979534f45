"""Which branch a checkout is of, though CI often checks out a bare commit."""

import os
from pathlib import Path

from sovara_cli.files.git import ask_git

# For each service, a pull request's own branch comes before the ref that is being built.
CI_VARIABLES = (
    "GITHUB_HEAD_REF",
    "GITHUB_REF_NAME",
    "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME",  # GitLab
    "CI_COMMIT_REF_NAME",
    "SYSTEM_PULLREQUEST_SOURCEBRANCH",  # Azure Pipelines
    "BUILD_SOURCEBRANCH",
    "BITBUCKET_BRANCH",
    "BUILDKITE_BRANCH",
    "CIRCLE_BRANCH",
    "CHANGE_BRANCH",  # Jenkins
    "BRANCH_NAME",
)
_LOCAL = "refs/heads/"


def branch_of(folder: Path) -> str | None:
    if checked_out := ask_git(folder, "symbolic-ref", "--quiet", "HEAD"):
        return checked_out.removeprefix(_LOCAL)
    for variable in CI_VARIABLES:
        if name := os.environ.get(variable):
            return name.removeprefix(_LOCAL)
    listed = ask_git(
        folder, "for-each-ref", "--points-at=HEAD", "--format=%(refname)", _LOCAL, "refs/remotes/"
    )
    names = {_without_remote(ref) for ref in listed.splitlines()} - {"HEAD"}
    return names.pop() if len(names) == 1 else None


def _without_remote(ref: str) -> str:
    return ref.removeprefix(_LOCAL) if ref.startswith(_LOCAL) else ref.split("/", 3)[-1]
