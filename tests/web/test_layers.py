"""The pages of projects that extend others, and of archived ones."""

import re

import pytest

from tests.support.corpus import Project

pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)


def words(response):
    return " ".join(re.sub("<[^>]+>", "", response.raise_for_status().text).split())


def test_inherited_lessons_are_marked_and_overrides_explained(client, project, visitor):
    parent = Project.new(client)
    kept, replaced, dropped = map(parent.publish, ("Tone", "Refunds <b>", "Shipping"))
    project.extend_project(parent.name)
    http, source = visitor("admin"), f"inherited from {parent.name}"

    assert f"Inherits from{parent.name}" in words(http.get("lessons"))
    for path in ("inherited", "lessons?q=tone", "retrieve?text=tone", f"lessons/{kept}"):
        assert f"From {parent.name}" in words(http.get(path)), path
    page = http.get(f"lessons/{kept}").text
    assert "/edit" not in page and 'value="remove"' not in page and 'id="history"' not in page
    assert http.get(f"lessons/{kept}/edit").status_code == 400

    saved = project.update(replaced, content="Ours.")
    project.remove(lesson_ids=[dropped], proposal=saved.proposal_id)
    diff = words(http.get(f"proposals/{saved.proposal_id}"))
    assert f"Replaces Refunds &lt;b&gt;, {source}." in diff
    assert f"Switches off Shipping, {source}." in diff
    project.land(saved)
    assert "Shipping" not in words(http.get("inherited"))
    assert "it is switched off here" in words(http.get(f"lessons/{dropped}"))
    undo = project.remove(lesson_ids=[saved.lesson_id]).proposal_id
    assert "Agents get that lesson again." in words(http.get(f"proposals/{undo}"))

    project.extend_project(parent.name, remove=True)
    assert "no longer inherited" in words(http.get(f"lessons/{saved.lesson_id}"))


def test_an_archived_project_shows_its_pages_without_actions(server, client, project, visitor):
    lesson, proposal = project.publish("Refunds"), project.propose("Pending").proposal_id
    http, name = visitor("admin"), f"{project.name}-b"
    project.rename_project(name)
    project.archive_project()

    for path in (
        "",
        "lessons",
        f"lessons/{lesson}",
        f"proposals/{proposal}",
        "history",
        "learning",
    ):
        page = http.get(path)
        assert "This project is archived." in words(page), path
        assert re.findall('name="do" value="([^"]+)"', page.text) == ["sign-out"], path
    for refused in (
        http.get("new"),
        http.get("retrieve"),
        http.submit("history", "revert", publication=project.head()),
    ):
        assert refused.status_code == 410
        assert f"archive --undo --project-id {name}" in refused.text
    assert name not in http.get(f"{server.url}/ui?all=1").text
    assert name in http.get(f"{server.url}/ui?all=1&archived=1").text


def test_a_replacement_is_compared_with_the_inherited_lesson(client, project, visitor, sovara):
    parent = Project.new(client)
    key = parent.publish("Refunds", "Ask for a receipt.\nRefund within 30 days.")
    project.extend_project(parent.name)

    saved = project.update(key, content="Refund within 30 days.")

    page = words(visitor("admin").get(f"proposals/{saved.proposal_id}"))
    assert "Ask for a receipt." in page
    assert "- Ask for a receipt." in sovara.text("lessons proposals diff", saved.proposal_id)
