"""Which lesson a file stands for, and where it belongs."""

import shutil

import pytest

from sovara_wire.errors import Invalid
from tests.support.repository import Repository


@pytest.fixture
def repo(tmp_path):
    return Repository.new(tmp_path / "repo")


def publish(project, repo, **options):
    return project.sync(repo.lessons, mode="apply", **options)


def ids(project):
    return {each.path + each.title: each.lesson_id for each in project.ls(recursive=True).lessons}


@pytest.mark.parametrize(
    ("export", "folder", "wrong", "right"),
    [("--path a", "out", "", "a/"), ("", "out/a", "", "a/"), ("", "out", "--path a", "/")],
)
def test_an_export_is_not_shifted(project, sovara, export, folder, wrong, right):
    project.publish("Plain", path="a/b")
    project.publish("Spelt out", path="a/a/x:y")
    sovara(f"lessons export out {export}")

    assert f"--path {right}." in sovara(f"lessons sync {folder} --apply {wrong}").error["hint"]
    result = sovara(f"lessons sync {folder} --apply --path {right}")
    assert (result["changes"], result["drift"]) == ([], [])


def test_a_file_brought_back_restores_its_lesson(project, repo, sovara):
    project.publish("Kept")
    key = project.publish("Deleted")
    sovara("lessons export repo/lessons")
    repo.commit()
    publish(project, repo)
    next(repo.lessons.glob("deleted*")).unlink()
    repo.commit()
    publish(project, repo)
    repo.git("revert", "--no-edit", "HEAD")

    assert (publish(project, repo).drift, ids(project).get("Deleted")) == ([], key)

    project.land(project.remove(lesson_ids=[key]))
    assert publish(project, repo, source="another").changes == []


def test_a_file_without_an_id_restores_its_lesson_too(project, repo):
    repo.write("kept.md", "Keep this.")
    repo.write("deleted.md", "Refund within 30 days.")
    repo.commit()
    publish(project, repo)
    before = ids(project)
    (repo.lessons / "deleted.md").unlink()
    repo.commit()
    publish(project, repo)
    assert len(ids(project)) == 1
    repo.git("revert", "--no-edit", "HEAD")

    assert (publish(project, repo).drift, ids(project)) == ([], before)
    assert publish(project, repo).changes == []


@pytest.mark.parametrize("synced_before", [True, False])
def test_a_copy_does_not_take_the_id_of_its_original(project, repo, sovara, synced_before):
    key = project.publish("Refunds")
    sovara("lessons export repo/lessons")
    if synced_before:
        publish(project, repo)
    file = next(repo.lessons.glob("*.md")).rename(repo.lessons / "z.md")
    (repo.lessons / "a.md").write_text(file.read_text().replace("Refunds", "Returns"))

    publish(project, repo)

    assert ids(project)["Refunds"] == key != ids(project)["Returns"]


def test_of_two_equal_files_the_one_that_stays_keeps_its_id(project, repo):
    for folder in "ab":
        repo.write(f"{folder}/tone.md", "Be brief.")
    publish(project, repo)
    key = ids(project)["b/tone"]
    shutil.rmtree(repo.lessons / "a")
    repo.write("b/tone.md", "Be brief.", front="always: true\n")

    publish(project, repo)

    assert ids(project) == {"b/tone": key}


@pytest.mark.parametrize("titles", [("limits", "limits"), ("limits b", "limits 2")])
def test_a_renamed_and_edited_file_wins_over_a_lookalike(project, repo, titles):
    repo.write("limits.md", "Retry a failed payment five times.")
    publish(project, repo)
    key = ids(project)["limits"]
    (repo.lessons / "limits.md").unlink()
    repo.write("a/new.md", "Retry a failed upload nine times.", title=titles[0])
    repo.write("z/moved.md", "Retry a failed payment five times!", title=titles[1])

    publish(project, repo)

    assert project.get(key).path == "z/"


@pytest.mark.parametrize("front", ["", "id: 7\n"])
def test_exported_files_can_replace_plain_ones(project, repo, sovara, front):
    repo.write("refunds.md", "30 days.", front=front)
    publish(project, repo)
    project.land(project.update(ids(project)["refunds"], title="Money back", content="Never."))
    project.publish("refunds", path="by hand")
    (repo.lessons / "refunds.md").unlink()
    sovara("lessons export repo/lessons")

    result = publish(project, repo)

    assert (result.changes, result.drift) == ([], [])


@pytest.mark.parametrize("part", ["submodule", "sparse"])
def test_files_that_are_not_checked_out_are_not_deleted(project, repo, tmp_path, part):
    repo.write("own/refunds.md", "30 days.")
    if part == "submodule":
        shared = Repository.new(tmp_path / "shared")
        shared.write("tone.md", "Be brief.")
        shared.commit()
        add = ("-c", "protocol.file.allow=always", "submodule", "add")
        repo.git(*add, shared.root, "lessons/shared")
    else:
        repo.write("shared/tone.md", "Be brief.")
    repo.commit()
    publish(project, repo)
    repo.git("worktree", "add", tmp_path / "tree")
    tree = Repository(tmp_path / "tree")
    if part == "sparse":
        assert publish(project, tree).changes == []
        tree.git("sparse-checkout", "set", "lessons/own")

    with pytest.raises(Invalid, match=r"shared.* is not checked out"):
        publish(project, tree)

    repo.git("rm", "-r", "lessons/shared")
    publish(project, repo)
    assert list(ids(project)) == ["own/refunds"]


@pytest.mark.parametrize(
    ("export", "wrong", "right"),
    [("--path a", "", "a/"), ("", "--path c", "/"), ("--path a", "--path c", "a/")],
)
def test_an_export_without_its_manifest_is_not_shifted_or_doubled(
    project, sovara, tmp_path, export, wrong, right
):
    project.publish("Plain", path="a/b")
    sovara(f"lessons export out {export}")
    (tmp_path / "out/.sovara-export.json").unlink()

    assert f"--path {right}." in sovara(f"lessons sync out --apply {wrong}").error["hint"]
    assert sovara(f"lessons sync out --apply --path {right}")["changes"] == []


def test_a_repository_with_no_commit_does_not_replace_another(project, repo, tmp_path):
    repo.write("refunds.md", "30 days.")
    repo.commit()
    publish(project, repo)
    other = Repository.new(tmp_path / "other")
    other.write("deploys.md", "Never on a Friday.")

    with pytest.raises(Invalid, match="no commit"):
        publish(project, other)
    assert list(ids(project)) == ["refunds"]


@pytest.mark.parametrize(("take", "left"), [("files", ["Kept"]), ("server", ["Deleted", "Kept"])])
def test_a_file_deleted_before_the_first_sync_is_not_overlooked(project, repo, sovara, take, left):
    project.publish("Kept")
    project.publish("Deleted")
    sovara("lessons export repo/lessons")
    project.publish("Later", path="z")
    next(repo.lessons.glob("deleted*")).unlink()

    refused = sovara("lessons sync repo/lessons --apply")
    assert (refused.code, '"Deleted"' in refused.error["message"]) == (3, True)

    publish(project, repo, take=take)
    assert publish(project, repo).changes == []
    assert sorted(ids(project)) == [*left, "z/Later"]
