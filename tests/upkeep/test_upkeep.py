"""`sovara lessons validate`, `prune` and `merge`."""

import json
import os

import pytest

from sovara_cli.client.git_paths import repository_paths
from sovara_server.upkeep.dead_globs import dead_globs, successors
from sovara_wire.errors import NotAllowed
from sovara_wire.lessons import Evidence, Lesson, Triggers
from sovara_wire.upkeep import RepositoryPaths
from tests.support.refusals import nothing_saved, refused
from tests.support.repository import Repository


@pytest.fixture
def repository(tmp_path, monkeypatch):
    made = Repository.new(tmp_path / "repository")
    monkeypatch.chdir(made.lessons)
    return made


def add(repository, *names):
    for name in names:
        file = repository.root / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(os.urandom(20).hex())
    repository.commit()


def commit(repository, *command):
    repository.git(*command)
    repository.commit()


def test_dead_globs_are_found_and_follow_renames(sovara, project, repository):
    add(repository, "api/a.py", "api/deep/b.py", "old.cfg", "docs/a.md", "docs/b.md")
    globs = ("api/**/*.py", "old.cfg", "docs/*.md", "planned/**")
    lesson = project.publish("Layout", triggers=Triggers(globs, keywords=("old.cfg",)))
    assert sovara("lessons validate")["verdict"] == "clean"
    commit(repository, "mv", "api", "service")
    commit(repository, "mv", "service", "backend")
    commit(repository, "rm", "old.cfg", "docs/a.md")

    outcome = sovara("lessons validate")
    findings = json.loads(outcome.stdout)["findings"]
    assert (outcome.code, [finding["code"] for finding in findings]) == (6, ["dead_glob"] * 2)
    assert 'is now "backend/' in sovara.text("lessons validate")
    with nothing_saved(project):
        assert sovara("lessons prune")["proposal_id"] is None
        assert 'Replace it with "backend/**/*.py"' in sovara.text("lessons prune")

    proposal = sovara("lessons prune --propose")["proposal_id"]
    assert project.get(lesson).triggers.files == globs
    assert sovara("lessons prune --proposal", proposal)["fixes"] == []
    project.apply(proposal)
    assert project.get(lesson).triggers == Triggers(
        ("backend/**/*.py", *globs[2:]), (), ("old.cfg",)
    )
    assert sovara("lessons validate")["findings"] == []
    assert sovara("lessons prune --propose")["proposal_id"] is None


def test_warnings_fail_only_when_strict(sovara, project):
    text = "Refunds close thirty days after the parcel is delivered."
    twins = {project.publish("Refunds", text, path=path) for path in ("a", "b")}
    alone = project.publish("Style", triggers=Triggers(files=("**",)))
    mixed = project.publish("Pushing", triggers=Triggers(commands=(".*", "git push")))

    outcome = sovara("lessons validate")
    assert "not a git repository" in outcome.stderr
    found = [(finding["code"], {*finding["lesson_ids"]}) for finding in outcome["findings"]]
    broad = [("broad_trigger", {mixed}), ("broad_trigger", {alone})]
    assert found == [*broad, ("near_duplicate", twins)]
    assert sovara("lessons validate --strict").code == 6

    pruned = project.prune(propose=True)
    assert [finding.lesson_ids for finding in pruned.unfixed] == [[alone]]
    (change,) = project.diff(pruned.proposal_id).changes
    assert change.after.triggers == Triggers(commands=("git push",))


def test_a_trigger_that_only_seems_broad_is_left_to_a_person(project):
    commands = ("^(git|npm|make|pytest|docker)", "terraform apply")
    project.publish("Health", triggers=Triggers(commands=commands, keywords=("who",)))

    pruned = project.prune(propose=True)

    assert (pruned.proposal_id, pruned.fixes, len(pruned.unfixed)) == (None, [], 2)


def test_pruning_is_guarded_and_saving_needs_a_proposer(sovara, server, project):
    lesson = project.publish("Pushing", triggers=Triggers(commands=(".*", "git push")))
    read = project.head()
    project.land(project.update(lesson, content="Newer."))
    token = project.client.create_token("reader", "reader", project=project.name).token

    with nothing_saved(project), server.client(token) as reader:
        outcome = sovara("lessons prune --propose --expected-revision", read)
        refused(outcome, "stale_revision", "has changed", 3)
        assert len(reader.prune(project.name).fixes) == 1
        with pytest.raises(NotAllowed):
            reader.prune(project.name, propose=True)


def test_a_fix_that_would_pass_the_limit_is_left_to_a_person(project):
    words = tuple(f"word{number}" for number in range(63))
    project.publish("Full", triggers=Triggers(files=("*.ini",), keywords=words))
    moved = {"a.ini": "x/a.toml", "b.ini": "y/b.yaml"}
    found = project.prune(RepositoryPaths(tracked=[*moved.values()], gone=moved), propose=True)
    assert (found.proposal_id, [finding.code for finding in found.unfixed]) == (None, ["dead_glob"])


@pytest.mark.parametrize(
    ("glob", "gone", "others", "expected"),
    [
        ("a/b.py", {"a/b.py": "c/d.py"}, [], ["c/d.py"]),
        ("a/b.py", {"a/b.py": "b.py"}, [], ["./b.py"]),
        ("api", {"api/a.py": "x/y/a.py", "api/b.py": None}, [], ["x/y"]),
        ("./api/", {"api/a.py": "web/a.py"}, ["web/new.py"], ["web/"]),
        ("src/**/*.js", {"src/a/b.js": "lib/a/b.ts"}, [], ["lib/**/*.ts"]),
        ("*.yml", {"ci/a.yml": "ci/a.yaml"}, [], ["*.yaml"]),
        ("old/**", {"old/a.py": "src/a.py"}, ["src/b.py", "src/c.py"], ["src/a.py"]),
        ("old/*", {"old/a": "x/a", "old/b": "y/b"}, [], ["x/*", "y/*"]),
        ("old/*", {f"old/{n}": f"to{n}/{n}" for n in range(9)}, [], None),
        ("a.txt", {"a.txt": "x/{b}*.txt"}, [], ["x/?b??.txt"]),
        ("a.txt", {"a.txt": "x/[b.txt"}, [], None),
        ("café/*", {"cafe\u0301/a": None}, [], []),
        ("café/*", {"cafe\u0301/a": "the\u0301/a"}, [], ["the\u0301/a"]),
    ],
)
def test_what_takes_a_dead_globs_place(glob, gone, others, expected):
    paths = RepositoryPaths(tracked=[*filter(None, gone.values()), *others], gone=gone)
    lesson = Lesson(lesson_id="", title="", content="", when_to_use="", triggers=Triggers((glob,)))
    assert successors(dead_globs([lesson], paths), paths.tracked) == {glob: expected}


def test_git_reports_odd_names_reused_names_and_staged_changes(repository):
    notices = []
    assert repository_paths(repository.root, notices.append) == RepositoryPaths()
    odd = ["line\nbreak", 'say "é"', os.fsdecode(b"\xff.txt"), "R100"]
    add(repository, *odd, "first", "staged", ".env")
    commit(repository, "rm", "-q", *odd)
    commit(repository, "mv", "first", "second")
    commit(repository, "mv", "second", "third")
    add(repository, "second")
    commit(repository, "rm", "second")
    repository.git("mv", "staged", "moved")
    repository.git("rm", "--cached", ".env")

    paths = repository_paths(repository.lessons, notices.append)
    deleted = dict.fromkeys(["line\nbreak", 'say "é"', "\ufffd.txt", "R100", "second"])
    assert paths.gone == deleted | {"first": "third", "staged": "moved"}
    assert (paths.tracked, notices) == ([".env", "moved", "third"], [])


def test_a_shallow_clone_and_a_missing_git_are_noticed(repository, tmp_path, monkeypatch):
    add(repository, "old", "kept")
    commit(repository, "rm", "old")
    clone, notices = repository.clone(tmp_path / "clone", "--depth", "1"), []

    assert repository_paths(clone.root, notices.append).gone == {}
    monkeypatch.setenv("PATH", str(tmp_path))
    assert repository_paths(clone.root, notices.append) is None
    assert "--unshallow" in notices[0] and "git is not installed" in notices[1]


def test_merge_folds_triggers_and_provenance(sovara, project):
    one, two = (Evidence("run-1"),), (Evidence("run-2", "3"),)
    keeper = project.publish("Refunds", triggers=Triggers(("a/**",)), provenance=one)
    triggers = Triggers(("a/**", "b/**"), ("make",))
    loser = project.publish("Money", path="x", triggers=triggers, provenance=two, always=True)
    read = project.head()
    project.land(project.update(keeper, content="Kept."))

    with nothing_saved(project):
        refused(sovara("lessons merge", keeper, keeper[:8]), "invalid", "into itself")
        refused(sovara("lessons merge zzzz", keeper), "not_found", "zzzz")
        outcome = sovara("lessons merge", loser, keeper, "--expected-revision", read)
        refused(outcome, "stale_revision", "has changed", 3)
    saved = sovara("lessons merge", loser[:8], keeper[:8])
    assert project.tree() == ["Refunds", "x/", "x/Money"]

    project.apply(saved["proposal_id"])
    merged = project.get(saved["lesson_id"])
    assert project.tree() == ["Refunds", "x/"]
    assert (merged.content, merged.always) == ("Kept.", True)
    assert (merged.triggers, merged.provenance) == (triggers, one + two)
