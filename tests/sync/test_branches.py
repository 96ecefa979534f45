"""Each branch has a proposal of its own."""

import pytest

from sovara_cli.client.git_branch import branch_of
from tests.support.repository import Repository

only_sqlite = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)


@pytest.fixture
def repo(tmp_path):
    repository = Repository.new(tmp_path / "repo")
    repository.write("refunds.md", "30 days.")
    repository.commit()
    return repository


@pytest.fixture
def push(project, repo, acting):
    project.sync(repo.lessons, mode="apply")
    ci = acting("proposer")

    def commit_and_sync(branch, start, name, content):
        repo.git("checkout", "-B", branch, start)
        repo.write(name, content)
        repo.commit()
        return ci.sync(repo.lessons).proposal_id

    return commit_and_sync


def proposed(project):
    return {
        each.proposal_id: [
            change.after.content for change in project.diff(each.proposal_id).changes
        ]
        for each in project.proposals().proposals
    }


def test_two_branches_get_a_proposal_each_and_update_their_own(project, repo, push):
    one = push("one", "main", "refunds.md", "14 days.")
    stacked = push("stacked", "one", "refunds.md", "7 days.")
    repo.git("checkout", "one")
    assert project.sync(repo.lessons).proposal_id == one

    # Its history is rewritten, as by a rebase.
    assert push("one", "main", "refunds.md", "20 days.") == one

    assert proposed(project) == {one: ["20 days."], stacked: ["7 days."]}
    assert project.proposal(stacked).title.endswith(" on stacked")


@only_sqlite
def test_a_squashed_merge_publishes_the_branchs_approved_proposal(project, repo, push, acting):
    merged = push("one", "main", "tax.md", "Add VAT.")
    other = push("two", "main", "pears.md", "Prune in winter.")
    project.protect("")
    acting("publisher").approve(merged)
    repo.git("checkout", "main")
    repo.git("merge", "--squash", "one")
    repo.commit()

    published = project.sync(repo.lessons, mode="apply")

    assert (published.proposal_id, published.applied) == (merged, True)
    assert proposed(project) == {other: ["Prune in winter."]}


@only_sqlite
@pytest.mark.parametrize("by_hand", [False, True])
def test_proposals_that_were_published_together_are_closed(project, repo, push, by_hand):
    push("one", "main", "tax.md", "Add VAT.")
    push("two", "main", "pears.md", "Prune in winter.")
    waiting = push("three", "main", "tax.md", "Add no VAT.")
    repo.git("checkout", "main")
    repo.git("merge", "one", "two")

    if by_hand:
        project.apply(project.sync(repo.lessons).proposal_id)
    else:
        project.sync(repo.lessons, mode="apply")

    assert list(proposed(project)) == [waiting]


@only_sqlite
def test_commits_of_no_known_branch_share_a_proposal_only_along_one_line(project, repo):
    def detached(start, content):
        repo.git("checkout", "--detach", start)
        repo.write("refunds.md", content)
        return repo.commit(), project.sync(repo.lessons).proposal_id

    commit, first = detached("main", "14 days.")
    assert detached("main", "7 days.")[1] != first
    assert detached(commit, "20 days.")[1] == first


@pytest.mark.parametrize(
    ("variables", "branch"),
    [
        ({"GITHUB_HEAD_REF": "fix/tax", "GITHUB_REF_NAME": "7/merge"}, "fix/tax"),
        ({"GITHUB_HEAD_REF": "", "GITHUB_REF_NAME": "fix/tax"}, "fix/tax"),
        ({"CI_COMMIT_REF_NAME": "fix/tax"}, "fix/tax"),
        ({"BUILD_SOURCEBRANCH": "refs/heads/fix/tax"}, "fix/tax"),
        ({}, "main"),
    ],
)
def test_a_detached_checkout_knows_its_branch(repo, tmp_path, monkeypatch, variables, branch):
    clone = repo.clone(tmp_path / "clone")
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert branch_of(clone.lessons) == "main"

    clone.git("checkout", "--detach")
    clone.git("branch", "--delete", "main")

    assert branch_of(clone.lessons) == branch


@only_sqlite
def test_a_branch_that_was_applied_by_hand_can_still_be_squashed(project, repo, push):
    project.apply(push("one", "main", "tax.md", "Add VAT."))
    repo.git("checkout", "main")
    repo.git("merge", "--squash", "one")
    repo.git("commit", "--message", "Squashed")

    assert project.sync(repo.lessons, mode="apply").changes == []

    repo.write("tax.md", "Add VAT at 20%.")
    repo.commit()
    assert project.sync(repo.lessons, mode="apply").applied
