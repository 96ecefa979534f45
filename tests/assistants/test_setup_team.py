"""Which project a repository gets, what teammates get, and rule files that have moved on."""

import os
import tomllib

import pytest

from sovara_cli.assistants.rule_import import read_rule_files
from sovara_cli.assistants.setup.teammates import what_teammates_get
from sovara_cli.client import logins
from sovara_wire.edits import ImportedLesson
from tests.assistants.folders import Folder
from tests.support.repository import Repository

ONBOARD = "onboard --assistant claude --yes"


@pytest.fixture
def enter(tmp_path, monkeypatch, user, sovara):
    """Makes a repository, in a folder with the same name as every other, and goes there."""
    monkeypatch.delenv("SOVARA_PROJECT")
    name = f"shop-{os.urandom(4).hex()}"

    def make(parent, clone_of=None):
        root = tmp_path / parent / name
        repository = clone_of.clone(root) if clone_of else Repository.new(root)
        if not clone_of:
            # With the name, no two tests have the same first commit, and so the same project.
            rules = f"## Installing\nUse npm in {parent}.\n"
            Folder(root).write({"AGENTS.md": rules, "name.txt": name})
            repository.commit()
        monkeypatch.chdir(root)
        return repository

    return make


def test_unrelated_repositories_get_their_own_projects_and_clones_share(sovara, enter):
    first = enter("a")
    ours = sovara("onboard --assistant claude")["project"]
    second = enter("b")
    outcome = sovara("onboard --assistant claude")

    assert ours == first.root.name != outcome["project"]
    assert outcome["new_project"] and "another repository" in outcome.stderr
    for original, expected in ((first, ours), (second, outcome["project"])):
        clone = enter(f"clone-{expected}", clone_of=original)
        assert sovara("onboard --assistant claude")["project"] == expected
        written = [(each.root / ".sovara.toml").read_text() for each in (original, clone)]
        assert len({tomllib.loads(text)["repository"] for text in written}) == 1


def test_a_project_that_the_first_release_onboarded_is_not_taken_over(sovara, enter, client):
    enter("a")
    ours = sovara(ONBOARD)["project"]
    client.settings(ours, repository=None)
    enter("b")
    assert sovara(ONBOARD)["project"] != ours


def test_a_project_made_by_hand_is_used_and_the_user_told(sovara, enter, client):
    name = client.create_project(enter("a").root.name).name
    outcome = sovara(ONBOARD)
    assert (outcome["project"], "exists already" in outcome.stderr) == (name, True)


def test_onboard_says_which_files_git_keeps_from_teammates(sovara, enter, home):
    repository = enter("a")
    Folder(repository.root).write({".gitignore": ".claude/settings.json\n*.md\n!SKILL.md\n"})

    ignored = sovara(f"{ONBOARD} --dry-run")["teammates"]["ignored_by_git"]

    assert ".claude/settings.json" in ignored and "AGENTS.md" not in ignored
    assert "git add --force .claude/settings.json" in sovara.text(ONBOARD)
    team = "https://lessons.example.com"
    shared = what_teammates_get(repository.root, [".sovara.toml"], team, home)
    assert shared.get_lessons and f"sovara login --url {team}" in shared.notes[0]
    Folder(repository.root).write({".gitignore": ".sovara.toml\n"})
    assert not what_teammates_get(repository.root, [".sovara.toml"], team, home).get_lessons


def test_a_local_project_is_never_passed_off_as_shared(terminal, shop, home, server):
    shop.write({".sovara.toml": 'project = "shop"\nserver = "local"\n'})
    assert "stay on the computer" in terminal("doctor")["problems"][0]["fix"]
    said = terminal.text(ONBOARD)
    assert "yours will start empty" in said and "Teammates will get no lessons" in said

    logins.add(home, logins.Login(server.url, False, server.token))
    assert f"signed in to {server.url}, but this repository doesn't" in terminal.text(ONBOARD)


def test_a_team_server_on_loopback_needs_an_address_and_no_second_move(enter, home):
    notes = what_teammates_get(enter("a").root, [".sovara.toml"], "http://127.0.0.1:1", home).notes
    assert "an address that teammates can reach" in notes[1] and "export" not in notes[1]


def test_a_teammate_who_is_signed_out_is_told_to_sign_in(terminal, shop, server):
    shop.write({".sovara.toml": f'project = "shop"\nserver = "{server.url}"\n'})
    assert f"sovara login --url {server.url}" in terminal(ONBOARD).error["hint"]


def test_two_repositories_in_one_project_each_keep_their_rules(sovara, enter, project):
    for parent in "ab":
        enter(parent)
        imported = sovara(f"{ONBOARD} --project-id", project.name)["imported"]
        assert (imported["added"], imported["updated"]) == (1, 0)
        assert sovara("lessons proposals apply", imported["proposal_id"]).code == 0
        assert sovara(ONBOARD)["imported"] is None
    assert project.status().project.lessons == 2


@pytest.mark.parametrize("role", ["admin", "reader"])
@pytest.mark.parametrize("change", ["edit", "delete"])
def test_doctor_says_which_rule_file_has_moved_on(sovara, enter, client, monkeypatch, role, change):
    file = enter("a").root / "AGENTS.md"
    done = sovara(ONBOARD).json
    sovara("lessons proposals apply", done["imported"]["proposal_id"])
    if role == "reader":
        monkeypatch.setenv("SOVARA_API_KEY", client.derive_token().token)

    def about_rules():
        problems = sovara("doctor")["problems"]
        return [each["message"] for each in problems if "lessons import" in each["fix"]]

    assert about_rules() == []
    if change == "edit":
        file.write_text(file.read_text().replace("npm", "pnpm"))
    else:
        file.unlink()

    (message,) = about_rules()
    assert "AGENTS.md" in message
    assert client.status(done["project"]).project.open_proposals == 0


def test_doctor_leaves_alone_rule_files_that_nobody_imported(sovara, enter):
    enter("a")
    sovara("onboard --assistant claude")
    assert not [each for each in sovara("doctor")["problems"] if "import" in each["fix"]]


@pytest.mark.parametrize("change", ["upgrade", "edit", "delete"])
def test_onboard_offers_an_import_whenever_the_files_differ(sovara, enter, project, client, change):
    file = enter("a").root / "AGENTS.md"
    onboard = f"{ONBOARD} --project-id {project.name}"
    if change == "upgrade":
        (read,) = read_rule_files(file.parent, print).lessons
        names = ("title", "when_to_use", "content", "source", "source_key")
        old = ImportedLesson(**{name: getattr(read, name) for name in names})
        first = client.import_lessons(project.name, [old]).proposal_id
        client.rename_proposal(project.name, first, f"Import the rule files of {file.parent.name}")
        project.apply(first)
    else:
        project.apply(sovara(onboard)["imported"]["proposal_id"])
        file.write_text("## Installing\nUse pnpm.\n" if change == "edit" else "")

    assert sovara(onboard.replace("--yes", ""))["importable_lessons"] == 1
    imported = sovara(onboard)["imported"]

    assert (imported["added"], imported["updated"] + imported["removed"]) == (0, 1)
    assert sovara(onboard)["imported"] is None
    assert project.status().project.open_proposals == 1
    project.apply(imported["proposal_id"])
    assert sovara(onboard)["importable_lessons"] == 0
