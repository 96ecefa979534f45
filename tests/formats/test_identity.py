"""A repository is the same wherever it is checked out, and no other is."""

from pathlib import Path

import pytest

from sovara_cli.files.identity import identities, repository_identity
from tests.support.repository import Repository


def committed(folder, rule="Text"):
    repository = Repository.new(Path(folder).resolve())
    repository.write("a.md", rule)
    repository.commit()
    repository.commit()
    return repository


def test_clones_worktrees_and_shallow_checkouts_agree():
    shop = committed("shop")
    shop.clone(Path("clone").resolve())
    shop.clone(Path("shallow").resolve(), "--depth=1")
    shop.git("worktree", "add", "../worktree")
    found = {repository_identity(Path(name)) for name in ("shop", "clone", "shallow", "worktree")}
    assert len(found) == 1
    assert repository_identity(committed("other/shop", "Other text").root) not in found


def test_repositories_with_no_history_differ():
    roots = [Repository.new(Path(name, "shop")).root for name in "ab"]
    assert repository_identity(roots[0]) != repository_identity(roots[1])


@pytest.mark.parametrize(
    "url",
    [
        "https://example.com/acme/shop",
        "https://ci:word@Example.com:8443/Acme/shop.git/",
        "git@example.com:acme/shop.git",
        "ssh://git@example.com:2222/acme/shop.git",
    ],
)
def test_a_remote_is_the_same_by_any_protocol(url):
    shop = Repository.new(Path("shop"))
    shop.git("remote", "add", "origin", url)
    assert repository_identity(shop.root) == "example.com/acme/shop"


def test_the_settings_file_wins_and_earlier_identities_are_remembered():
    shop = committed("shop")
    before = identities(shop.root)
    shop.git("remote", "add", "origin", "https://example.com/fork/shop")
    (shop.root / ".sovara.toml").write_text('repository = "example.com/acme/shop"')
    assert identities(shop.root) == ["example.com/acme/shop", "example.com/fork/shop", *before]
