"""Pulling what was changed on the server into hand-written files."""

import pytest

from sovara_cli.formats.folders.pulling import Pull
from sovara_cli.formats.folders.synced_folder import SyncedFolder
from sovara_wire.errors import Invalid, MergeConflict, SyncMoved
from sovara_wire.sync import Drift
from tests.support.repository import Repository

REFUNDS = "30 days.\n\nAsk for the receipt.\n\nBe polite."


@pytest.fixture
def repo(project, tmp_path):
    repository = Repository.new(tmp_path / "repo")
    repository.write("refunds.md", REFUNDS, front="# From legal\nowner: finance\n")
    repository.write("api/retries.md", "Five tries.")
    repository.commit()
    project.sync(repository.lessons, path="team", mode="apply")
    return repository


@pytest.fixture
def ids(project, repo):
    return {lesson.title: lesson.lesson_id for lesson in project.ls(recursive=True).lessons}


@pytest.fixture
def fix(project, ids):
    return lambda name, **fields: project.land(project.update(ids[name], **fields))


def pull(project, repo):
    pulled = project.pull(repo.lessons, path="/team")
    return [(each.file, each.action, each.moved_to) for each in pulled.files]


def left_to_sync(project, repo):
    plan = project.sync(repo.lessons, path="team", mode="check")
    return plan.changes + plan.drift


def on_disk(repo):
    files = (file for file in repo.lessons.rglob("*") if file.is_file())
    return {file.relative_to(repo.lessons).as_posix(): file.read_bytes() for file in files}


def test_a_hot_fix_is_pulled_and_the_check_is_then_clean(project, repo, fix, sovara):
    file = repo.lessons / "refunds.md"
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    file.chmod(0o640)
    before = on_disk(repo)
    fix("refunds", content=REFUNDS.replace("30", "14"))
    head, command = project.head(), "lessons sync repo/lessons --path team --format text"

    assert "--pull" in sovara(f"{command} --check").stdout
    pulled = sovara(f"{command} --pull")

    assert (pulled.code, pulled.stdout.split("\n")[0]) == (0, "updated  refunds.md  (content)")
    assert on_disk(repo) == before | {"refunds.md": before["refunds.md"].replace(b"30", b"14")}
    assert (file.stat().st_mode & 0o777, project.head()) == (0o640, head)
    assert left_to_sync(project, repo) == pull(project, repo) == []
    assert sovara(f"{command} --pull --take server").code == 2


def test_an_uncommitted_edit_stays_and_a_clashing_one_stops_the_pull(project, repo, fix, acting):
    fix("refunds", content=REFUNDS.replace("30", "14"))
    fix("retries", content="Three tries.")
    repo.write("refunds.md", REFUNDS.replace("30", "60"))
    before = on_disk(repo)
    with pytest.raises(MergeConflict, match=r"refunds\.md"):
        pull(project, repo)
    assert on_disk(repo) == before

    repo.write("refunds.md", REFUNDS.replace("polite", "brief"))
    pull(acting("reader"), repo)

    assert b"14 days.\n\nAsk for the receipt.\n\nBe brief." in on_disk(repo)["refunds.md"]
    (change,) = left_to_sync(project, repo)
    assert change.after.content == change.before.content.replace("polite", "brief")


@pytest.mark.parametrize(
    "rewording", [{}, {"title": "New", "content": "Else.", "when_to_use": "X"}]
)
def test_a_moved_lesson_moves_its_file_and_keeps_its_id(project, repo, fix, rewording):
    before = on_disk(repo)
    fix("retries", path="team/net", **rewording)

    assert pull(project, repo) == [("api/retries.md", "moved", "net/retries.md")]

    assert not (repo.lessons / "api").exists()
    assert rewording or on_disk(repo)["net/retries.md"] == before["api/retries.md"]
    assert left_to_sync(project, repo) == []


@pytest.mark.parametrize("folder", ["taken", "link", ".git", "API", "ignored", "a:b"])
def test_a_file_that_cannot_move_states_its_path(project, repo, fix, tmp_path, folder):
    (tmp_path / "outside").mkdir()
    (repo.lessons / "link").symlink_to(tmp_path / "outside")
    (repo.root / ".gitignore").write_text("ignored/\n")
    repo.write("taken/refunds.md", "Another lesson.", title="other")
    project.sync(repo.lessons, path="team", mode="apply")
    fix("refunds", path=f"team/{folder}")

    assert pull(project, repo) == [("refunds.md", "updated", None)]

    assert left_to_sync(project, repo) == list((tmp_path / "outside").iterdir()) == []


def test_a_lesson_that_left_the_folder_keeps_its_file(project, repo, fix, sovara):
    fix("retries", path="elsewhere", content="Three tries.")

    pulled = sovara("lessons sync repo/lessons --path team --pull --format text")

    assert (pulled.code, "/elsewhere/, which is outside /team/" in pulled.stdout) == (6, True)
    assert on_disk(repo)["api/retries.md"].endswith(b"Three tries.\n")


def test_a_removed_lessons_file_goes_only_if_git_has_it(project, repo, ids):
    project.land(project.remove(lesson_ids=[ids["retries"]]))
    repo.write("api/retries.md", "Five tries.", front="# My notes\n")
    assert pull(project, repo) == [("api/retries.md", "kept", None)]

    repo.commit()

    assert pull(project, repo) == [("api/retries.md", "removed", None)]
    assert (list(on_disk(repo)), left_to_sync(project, repo)) == (["refunds.md"], [])


def test_exported_files_are_pulled_into_before_their_first_sync(project, sovara, tmp_path):
    lesson = project.publish("Tax", "Add VAT.", path="eu/billing")
    sovara("lessons export out --path eu")
    project.land(project.update(lesson, content="Add no VAT.", path="eu", always=True))

    assert sovara("lessons sync out --path eu --pull").code == 0

    (file,) = (tmp_path / "out").glob("*.md")
    assert file.read_text().endswith("always: true\n---\n\nAdd no VAT.\n")
    plan = project.sync("out", path="eu", mode="check")
    assert plan.changes + plan.drift == []


def test_a_link_stops_the_whole_pull(project, repo, fix):
    (repo.lessons / "refunds.md").rename(repo.lessons / "refunds.txt")
    (repo.lessons / "refunds.md").symlink_to("refunds.txt")
    fix("retries", content="Three tries.")
    fix("refunds", content="14 days.")
    before = on_disk(repo)

    with pytest.raises(Invalid, match="never writes through a link"):
        pull(project, repo)
    assert on_disk(repo) == before


def test_only_files_that_are_as_they_were_read_are_touched(repo):
    repo.write("../outside.md", "Not a lesson.")
    repo.commit()
    pulling = Pull(SyncedFolder(repo.lessons, print), "", {})
    repo.write("refunds.md", "Saved meanwhile.")
    repo.commit()

    with pytest.raises(SyncMoved, match="edited during the pull"):
        pulling.carry_out([Drift("refunds.md", "0", "removed", [])], {})
    with pytest.raises(Invalid, match="not a plain file in the folder"):
        pulling.carry_out([Drift("../outside.md", "0", "removed", [])], {})
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
def test_a_clash_far_into_a_long_lesson_shows_both_values(project, repo, fix):
    steps = "".join(f"Step {number} is to wait.\n" for number in range(40))
    repo.write("refunds.md", f"Hello.\n{steps}30 days.")
    project.sync(repo.lessons, path="team", mode="apply")
    fix("refunds", content=f"Welcome.\n{steps}14 days.")
    repo.write("refunds.md", f"Hello.\n{steps}7 days.")

    with pytest.raises(MergeConflict, match=r'7 days." in the file.*14 days." on the server'):
        pull(project, repo)


@pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
def test_after_a_move_it_says_to_add_the_new_file(fix, sovara):
    fix("refunds", path="team/billing")

    pulled = sovara("lessons sync repo/lessons --path team --pull --format text")

    assert "`git add`" in pulled.stdout


def test_a_file_keeps_its_byte_order_mark(project, repo, fix):
    encoding = "utf-8-sig"
    file = repo.lessons / "api/retries.md"
    text = file.read_text().replace("\n", "\r\n")
    file.write_bytes(text.encode(encoding))
    fix("retries", content="Trois essais, déjà.")

    pull(project, repo)

    assert file.read_bytes() == text.replace("Five tries.", "Trois essais, déjà.").encode(encoding)
