import json
import random
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from sovara_wire.errors import Duplicate, Invalid, MergeConflict, NotAllowed, SyncMoved
from sovara_wire.lessons import Triggers
from tests.support.corpus import Project
from tests.support.repository import Repository


@pytest.fixture
def repo(tmp_path):
    repository = Repository.new(tmp_path / "repo")
    repository.write("refunds.md", "30 days.")
    repository.write("api/retries.md", "Five tries.")
    return repository


@pytest.fixture
def publish(project, repo):
    return lambda at=repo, **options: project.sync(at.lessons, mode="apply", **options)


def served(project):
    ids = [lesson.lesson_id for lesson in project.ls(recursive=True).lessons]
    return {lesson.title: lesson for lesson in project.get_many(ids).lessons} if ids else {}


def contents(project):
    return {title: lesson.content for title, lesson in served(project).items()}


def test_it_opens_one_proposal_updates_it_and_closes_it(project, repo):
    first = project.sync(repo.lessons, path="team")
    assert project.sync(repo.lessons, path="team").revision_id == first.revision_id
    repo.write("refunds.md", "14 days.")
    second = project.sync(repo.lessons, path="team")

    assert (second.proposal_id, contents(project)) == (first.proposal_id, {})
    with pytest.raises(Invalid, match="belongs to a sync"):
        project.mkdir("x", proposal=first.proposal_id)
    project.land(second)
    assert project.tree() == ["team/", "team/api/", "team/api/retries", "team/refunds"]
    assert project.sync(repo.lessons, path="team").proposal_id is None

    repo.write("refunds.md", "7 days.")
    undone = project.sync(repo.lessons, path="team").proposal_id
    repo.write("refunds.md", "14 days.")
    assert project.sync(repo.lessons, path="team").changes == []
    assert project.proposal(undone).status == "closed"


def test_apply_records_the_commit_and_an_unchanged_folder_changes_nothing(project, repo, publish):
    commit = repo.commit()
    publish(message="Start the handbook\n\nWith a body.")
    for file in repo.lessons.rglob("*.md"):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))

    assert publish().proposal_id is None
    (publication,) = project.history().publications
    assert (publication.commit, publication.title) == (commit, "Start the handbook")


def test_renamed_moved_and_swapped_files_keep_their_ids(project, repo, publish):
    publish()
    before = {title: lesson.lesson_id for title, lesson in served(project).items()}
    (repo.lessons / "api/retries.md").rename(repo.lessons / "spare.md")
    (repo.lessons / "refunds.md").rename(repo.lessons / "api/retries.md")
    publish()
    assert project.tree() == ["api/", "api/refunds", "retries"]

    (repo.lessons / "api/retries.md").unlink()
    repo.write("billing/window.md", "30 days, at most.", title="refunds now")
    publish()

    assert project.tree() == ["billing/", "billing/refunds now", "retries"]
    after = served(project)
    assert after["refunds now"].lesson_id == before["refunds"]
    assert after["retries"].lesson_id == before["retries"]


def test_changes_on_the_server_survive_as_drift(project, repo, publish):
    publish()
    lessons = served(project)
    project.land(project.remove(lesson_ids=[lessons["retries"].lesson_id]))
    project.land(project.update(lessons["refunds"].lesson_id, when_to_use="Money back"))

    result = publish()
    assert [(d.file, d.kind, d.fields) for d in result.drift] == [
        ("api/retries.md", "removed", []),
        ("refunds.md", "updated", ["when_to_use"]),
    ]
    assert result.proposal_id is None

    repo.write("refunds.md", "14 days.")
    assert len(publish().drift) == 2
    (lesson,) = served(project).values()
    assert (lesson.content, lesson.when_to_use) == ("14 days.", "Money back")


@pytest.mark.parametrize(
    ("in_file", "on_server"), [("14 days.", "60 days."), (None, "60 days."), ("14 days.", None)]
)
@pytest.mark.parametrize("take", ["files", "server"])
def test_a_clash_names_the_file_and_both_values(project, repo, publish, in_file, on_server, take):
    publish()
    key = served(project)["refunds"].lesson_id
    project.land(
        project.update(key, content=on_server) if on_server else project.remove(lesson_ids=[key])
    )
    repo.write("refunds.md", in_file) if in_file else (repo.lessons / "refunds.md").unlink()

    with pytest.raises(MergeConflict) as clash:
        publish()
    for part in ("refunds.md", in_file or "removed", on_server or "removed"):
        assert part in clash.value.message
    assert project.proposals().proposals == []

    publish(take=take)
    assert publish().changes == []
    assert contents(project).get("refunds") == (in_file if take == "files" else on_server)


def test_it_removes_only_what_its_own_source_brought(project, repo, publish, tmp_path):
    project.publish("By hand", path="api")
    other = Repository.new(tmp_path / "other")
    other.write("api/other.md", "From elsewhere.")
    publish(other, source="other")
    publish()

    shutil.rmtree(repo.lessons / "api")
    publish()

    assert project.tree() == ["api/", "api/By hand", "api/other", "refunds"]


def test_an_empty_or_missing_folder_or_a_bad_file_is_refused(project, repo, sovara, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "empty/README.md").write_text("Lessons go here.")
    repo.write("bad.md", "Text.", front="triggers: {commands: ['git (']}\n")

    assert "holds no .md lesson" in sovara("lessons sync empty --apply").error["message"]
    assert sovara("lessons sync missing --apply").error["code"] == "not_found"
    assert sovara("lessons sync repo/lessons --apply").error["message"].startswith("bad.md: ")
    repo.write("bad.md", "30 days.", title="refunds")
    with pytest.raises(Duplicate, match=r"refunds\.md.*bad\.md"):
        project.sync(repo.lessons)
    assert project.proposals(status="all").proposals == []


@pytest.mark.parametrize("manifest", [True, False])
def test_a_first_sync_adopts_its_own_export(project, sovara, tmp_path, manifest):
    kept = project.publish("Kept", path="a:b", triggers=Triggers(files=("*.py",)))
    edited, gone, deleted = (project.publish(title) for title in ("Edited", "Gone", "Deleted"))
    assert sovara("lessons export out").code == 0
    if not manifest:
        (tmp_path / "out/.sovara-export.json").unlink()
    files = {
        file.read_text().split("title: ")[1].split()[0]: file for file in tmp_path.rglob("*.md")
    }
    project.land(project.update(kept, content="Fixed on the server."))
    project.land(project.remove(lesson_ids=[gone]))
    files["Edited"].write_text(files["Edited"].read_text() + "And more.\n")

    result = sovara("lessons sync out --apply")

    assert [change["lesson_id"] for change in result["changes"]] == [edited]
    assert {drift["lesson_id"] for drift in result["drift"]} == {kept, gone}
    files["Deleted"].unlink()
    shutil.copy(files["Edited"], tmp_path / "out/copy.md")
    (tmp_path / "out/copy.md").write_text(files["Edited"].read_text() + "A copy.\n")
    changes = sovara("lessons sync out --apply")["changes"]
    assert sorted((c["kind"], c["lesson_id"] == deleted) for c in changes) == [
        ("added", False),
        ("removed", True),
    ]

    elsewhere = Project.new(project.client)
    added = {change.lesson_id for change in elsewhere.sync(tmp_path / "out", mode="apply").changes}
    assert len(added) == 4 and not added & {kept, edited, gone}
    assert "a:b/Kept" in elsewhere.tree()


def test_a_plain_file_adopts_the_lesson_that_it_repeats(project, repo, publish):
    triggers = Triggers(keywords=("money",))
    key = project.publish("refunds", "30 days.", "About refunds", triggers=triggers)

    assert [change.after.title for change in publish().changes if change.after] == ["retries"]
    repo.write("refunds.md", "14 days.")
    publish()

    lesson = project.get(key)
    assert (lesson.content, lesson.triggers, lesson.origin) == ("14 days.", triggers, "written")


def test_a_late_job_for_an_older_commit_is_superseded(project, repo, publish, tmp_path):
    repo.commit()
    publish()
    repo.write("refunds.md", "A mistake.")
    repo.commit()
    # Cloned before the newer commit exists, so only the server can know the order.
    late = repo.clone(tmp_path / "late")
    repo.write("refunds.md", "30 days.")
    repo.commit()

    assert publish().changes == []
    assert publish(late).superseded
    assert project.sync(late.lessons).superseded
    assert contents(project)["refunds"] == "30 days."


def test_a_hidden_or_broken_order_is_refused_with_the_fix(project, repo, publish, tmp_path):
    repo.commit()
    publish()
    for text in ("20 days.", "14 days."):
        repo.write("refunds.md", text)
        repo.commit()
    shallow = repo.clone(tmp_path / "shallow", "--depth", "1")

    with pytest.raises(Invalid, match="shallow") as refusal:
        publish(shallow)
    assert "fetch-depth: 0" in refusal.value.hint
    assert project.sync(shallow.lessons, mode="check").changes
    shallow.git("fetch", "--unshallow")
    assert publish(shallow).applied

    repo.write("refunds.md", "7 days.")
    repo.git("commit", "--all", "--amend", "-m", "Rewritten")
    with pytest.raises(Invalid, match="doesn't descend"):
        publish()
    assert publish(allow_diverged=True).applied


def test_an_outdated_sync_proposal_cannot_be_applied(project, repo, publish):
    old = project.sync(repo.lessons).proposal_id
    project.close_proposal(old)
    repo.write("refunds.md", "14 days.")
    publish()
    project.reopen_proposal(old)
    project.resolve(old, take="proposal")

    with pytest.raises(SyncMoved):
        project.apply(old)


def test_jobs_at_once_publish_once(project, repo, publish):
    for number in range(450):
        repo.write(f"many/{number}.md", f"Rule {number}.")

    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: publish(), range(3)))

    assert sorted(result.applied for result in results) == [False, False, True]
    assert len(project.ls(recursive=True).lessons) == 452


def test_each_mode_needs_its_role(server, project, repo):
    for role, allowed, refused in (
        ("reader", "check", "propose"),
        ("proposer", "propose", "apply"),
    ):
        client = server.client(project.client.create_token(role, role, project=project.name).token)
        assert client.sync(project.name, repo.lessons, mode=allowed).changes
        with pytest.raises(NotAllowed):
            client.sync(project.name, repo.lessons, mode=refused)
    assert project.history().publications == []


def test_check_prints_the_plan_and_saves_nothing(project, repo, sovara, publish):
    repo.write("refunds.md", "```\n@everyone <img src=x>\n```")

    plan = sovara("lessons sync repo/lessons --check --format markdown")
    assert plan.code == 6
    assert plan.stdout.startswith("### Lessons: 2 added\n\n````diff\n# added    refunds")
    assert "@everyone" in plan.stdout.split("````")[1]
    assert len(json.loads(sovara("lessons sync repo/lessons --check").stdout)["changes"]) == 2
    assert project.proposals(status="all").proposals == []

    publish()
    project.land(project.remove(path="api"))
    drifted = sovara("lessons sync repo/lessons --check --format markdown")
    assert (drifted.code, "api/retries.md: removed" in drifted.stdout) == (0, True)


@pytest.mark.parametrize("seed", range(4))
def test_syncing_twice_is_syncing_once(project, repo, publish, seed):
    dice = random.Random(seed)
    names = [f"{folder}{name}.md" for folder in ("", "a/", "a/b/") for name in "xyz"]
    for step in range(12):
        for name in dice.sample(names, 3):
            file, other = repo.lessons / name, repo.lessons / dice.choice(names)
            if not file.exists() or dice.random() < 0.4:
                repo.write(name, f"Step {step}.", title=f"{name} {dice.randrange(2)}{step}")
            elif other.parent.exists() and dice.random() < 0.6:
                file.replace(other)
            else:
                file.unlink()
        lessons = project.ls(recursive=True).lessons
        if lessons and seed % 2:
            key = dice.choice(lessons).lesson_id
            project.land(
                dice.choice([project.remove(lesson_ids=[key]), project.update(key, content="!")])
            )

        first = publish(take=dice.choice(["files", "server"]))
        head, second = project.head(), publish()

        assert (second.changes, second.drift, project.head()) == ([], first.drift, head)
        if not seed % 2:
            files = [file.read_text().split("\n")[1][7:] for file in repo.lessons.rglob("*.md")]
            assert (sorted(served(project)), first.drift) == (sorted(files), [])
