"""A source under a new name must not leave its old lessons beside the new ones."""

import re
import shlex
import shutil
from contextlib import closing

import pytest

from sovara_server.store.database import Database
from sovara_server.store.tables import sync_sources
from sovara_wire.errors import Invalid, NotFound
from tests.support.repository import Repository


@pytest.fixture
def repo(tmp_path):
    repository = Repository.new(tmp_path / "repo")
    repository.write("refunds.md", "Refund within 30 days.")
    repository.commit()
    return repository


def served(project):
    listed = project.ls(recursive=True).lessons
    return sorted(project.get(lesson.lesson_id).content.strip() for lesson in listed)


def rename_folder(repo):
    repo.lessons = repo.lessons.rename(repo.root / "kb")


def forget_names(server, project):
    """The first release kept only a hash of each source's name and path."""
    (project_id,) = (
        p.project_id for p in project.client.projects().projects if p.name == project.name
    )
    ours = sync_sources.c.project_id == project_id
    with closing(Database(server.database)) as database, database.write() as connection:
        assert connection.execute(sync_sources.delete().where(ours)).rowcount


def settling_flag(refusal):
    return shlex.split(re.search(r"--replaces \S+", refusal["hint"])[0])


@pytest.mark.parametrize("only_a_hash", [False, True])
@pytest.mark.parametrize("again", ["repo/kb", "repo/lessons --path a", "repo/lessons --source b"])
def test_a_source_under_a_new_name_is_refused_until_the_flag_settles_it(
    server, project, sovara, repo, again, only_a_hash
):
    sovara("lessons sync repo/lessons --apply -m First")
    (key,) = (lesson.lesson_id for lesson in project.ls(recursive=True).lessons)
    if only_a_hash:
        forget_names(server, project)
    if again == "repo/kb":
        rename_folder(repo)
    repo.write("refunds.md", "Refund within 14 days.")
    repo.commit()

    for mode in ("--check", "", "--apply"):
        refused = sovara(f"lessons sync {again} {mode}")
        assert (refused.code, '"lessons"' in refused.error["message"]) == (1, True)
    assert (served(project), project.proposals().proposals) == (["Refund within 30 days."], [])

    settled = f"lessons sync {again} --apply {shlex.join(settling_flag(refused.error))}"
    assert sovara(settled)["applied"]
    assert served(project) == ["Refund within 14 days."]
    assert project.get(key).content.strip() == "Refund within 14 days."
    assert sovara(settled)["changes"] == sovara(f"lessons sync {again} --apply")["changes"] == []


@pytest.mark.parametrize("only_a_hash", [False, True])
def test_a_renamed_folder_outside_git_is_known_by_its_files(server, project, tmp_path, only_a_hash):
    folder = Repository(tmp_path / "shop")
    folder.write("refunds.md", "Refund within 30 days.")
    project.sync(folder.lessons, mode="apply")
    if only_a_hash:
        forget_names(server, project)
    moved = Repository(folder.root.rename(tmp_path / "store"))
    moved.write("refunds.md", "Nothing is paid back after a fortnight.", title="Money back")

    with pytest.raises(Invalid, match="shop/lessons"):
        project.sync(moved.lessons, mode="apply")

    project.sync(moved.lessons, mode="apply", replaces=[str(folder.lessons)])
    assert served(project) == ["Nothing is paid back after a fortnight."]


@pytest.mark.parametrize("source", [None, "handbook"])
def test_a_folder_that_git_shows_gone_needs_no_resemblance(project, repo, source):
    project.sync(repo.lessons, mode="apply", source=source)
    shutil.rmtree(repo.lessons)
    repo.lessons = repo.root / "kb"
    repo.write("returns.md", "Nothing is paid back after a fortnight.")
    repo.commit()

    with pytest.raises(Invalid, match=source or "lessons"):
        project.sync(repo.lessons, mode="apply")
    assert project.sync(repo.lessons, mode="apply", separate=True).applied


def test_a_file_deleted_with_the_rename_does_not_stay(project, repo):
    repo.write("tone.md", "Be brief.")
    project.sync(repo.lessons, mode="apply")
    rename_folder(repo)
    (repo.lessons / "tone.md").unlink()

    with pytest.raises(Invalid, match=r"tone\.md"):
        project.sync(repo.lessons, mode="apply")
    project.land(project.sync(repo.lessons, replaces=["lessons"]))
    assert served(project) == ["Refund within 30 days."]


def test_a_rename_alone_needs_no_flag_and_a_late_job_is_superseded(project, repo, tmp_path):
    project.sync(repo.lessons, mode="apply")
    late = repo.clone(tmp_path / "late")
    rename_folder(repo)
    repo.commit()
    assert project.sync(repo.lessons, mode="apply").changes == []
    repo.write("refunds.md", "Refund within 14 days.")
    repo.commit()
    project.sync(repo.lessons, mode="apply")

    assert project.sync(late.lessons, mode="apply").superseded
    assert served(project) == ["Refund within 14 days."]


def test_a_folder_joined_to_another_source_is_noticed(project, repo):
    old = repo.lessons
    project.sync(old, mode="apply")
    repo.lessons = repo.root / "kb"
    repo.write("tone.md", "Be brief.")
    repo.commit()
    project.sync(repo.lessons, mode="apply")
    shutil.rmtree(old)
    repo.write("refunds.md", "Refund within 14 days.")

    with pytest.raises(Invalid, match='"lessons"'):
        project.sync(repo.lessons, mode="apply")
    project.sync(repo.lessons, mode="apply", replaces=["lessons"])
    assert served(project) == ["Be brief.", "Refund within 14 days."]


def test_an_open_proposal_under_the_old_name_counts(project, repo):
    waiting = project.sync(repo.lessons).proposal_id
    rename_folder(repo)
    repo.write("refunds.md", "Refund within 14 days.")

    with pytest.raises(Invalid, match='"lessons"'):
        project.sync(repo.lessons, mode="apply")
    project.sync(repo.lessons, mode="apply", replaces=["lessons"])
    assert project.proposal(waiting).status == "closed"


@pytest.mark.parametrize("same_repository", [True, False])
def test_separate_sources_sync_side_by_side(project, repo, tmp_path, same_repository):
    other = Repository(repo.root) if same_repository else Repository.new(tmp_path / "other")
    if same_repository:
        other.lessons = repo.root / "more"
    other.write("deploys.md", "Never deploy on a Friday.")
    for each, topic in ((repo, "billing"), (other, "shipping")):
        each.write("index.md", f"These lessons are about {topic}.")
        each.write("README.md", "Lessons go here.")
        each.commit()

    for _ in range(2):
        project.sync(repo.lessons, mode="apply")
        project.sync(other.lessons, mode="apply", path="other")
        other.write("refunds.md", "Refund shipping within 30 days.")
    assert len(served(project)) == 5


def test_likeness_never_replaces_and_separate_is_needed_once(project, repo, tmp_path):
    project.sync(repo.lessons, mode="apply")
    other = Repository.new(tmp_path / "other")
    other.write("refunds.md", "Refund within 14 days.")
    options = {"mode": "apply", "source": "us", "path": "us"}

    with pytest.raises(Invalid) as refusal:
        project.sync(other.lessons, **options)
    assert "--separate" in refusal.value.hint
    with pytest.raises(NotFound, match="lesons"):
        project.sync(other.lessons, replaces=["lesons"], **options)
    project.sync(other.lessons, separate=True, **options)
    other.write("refunds.md", "Refund within 7 days.")
    project.sync(other.lessons, **options)
    assert served(project) == ["Refund within 30 days.", "Refund within 7 days."]
