"""`ls`, `get` and `history`: in production, in a proposal and in the past."""

from tests.support.corpus import numbered
from tests.support.refusals import refused


def titles(listing):
    return [lesson["title"] for lesson in listing["lessons"]]


def test_ls_gives_one_folder_and_ls_r_everything_without_content(sovara, project):
    for title, path in [("Top", ""), ("Tone", "support"), ("Window", "support/refunds/eu")]:
        project.publish(title, path=path)
    project.publish("Neighbour", path="support-old")

    folder, below = sovara("lessons ls support").json, sovara("lessons ls support -R").json

    assert (folder["folders"], titles(folder)) == (["support/refunds/"], ["Tone"])
    assert folder["revision_id"] == project.head()
    assert folder["lessons"][0]["content"] == "What to know of Tone."
    assert titles(below) == ["Tone", "Window"]
    assert not any("content" in lesson for lesson in below["lessons"])
    assert titles(sovara("lessons ls")) == ["Top"]
    refused(sovara("lessons ls billing"), "not_found", "billing/")


def test_get_takes_prefixes_and_keeps_the_order_asked(sovara, project):
    first, second = project.publish("First"), project.publish("Second")
    assert sovara("lessons get", first[:10].upper())["revision_id"] == project.head()
    assert titles(sovara(f"lessons get {second[:10]},{first}")) == ["Second", "First"]
    assert titles(sovara(f"lessons get {first},{second}")) == ["First", "Second"]
    refused(sovara(f"lessons get {first},{'0' * 16}"), "not_found", "0" * 16)


def test_a_read_reports_the_revision_that_it_read(sovara, project):
    lesson = project.publish("Old")
    past = project.head()
    now = project.land(project.update(lesson, title="Current"))
    draft = project.update(lesson, title="Proposed")

    for flags, title, revision in [
        ("", "Current", now),
        (f"--at {past[:10]}", "Old", past),
        (f"--proposal {draft.proposal_id[:10]}", "Proposed", draft.revision_id),
    ]:
        one = sovara(f"lessons get {lesson} {flags}")
        assert (one["title"], one["revision_id"]) == (title, revision)
        for line in ("ls", f"get {lesson},{lesson}"):
            many = sovara(f"lessons {line} {flags}")
            assert (titles(many)[0], many["revision_id"]) == (title, revision)


def test_what_is_only_in_a_proposal_gets_a_hint_that_names_it(sovara, project):
    saved = project.propose("Refunds", path="support")
    for line in (f"get {saved.lesson_id}", f"rm {saved.lesson_id}", "ls support", "mv support b"):
        error = refused(sovara(f"lessons {line}"), "not_found", "There is no")
        assert f"--proposal {saved.proposal_id}" in error["hint"]


def test_the_cli_follows_pages(sovara, project):
    project.publish_all(numbered(1_001, title="One title"))
    draft = project.propose("One more").proposal_id
    for flags, count in [("", 1_001), ("-R", 1_001), (f"--proposal {draft}", 1_002)]:
        listed = [lesson["lesson_id"] for lesson in sovara(f"lessons ls {flags}")["lessons"]]
        assert len(set(listed)) == len(listed) == count


def test_every_page_of_a_listing_reads_one_revision(http, project):
    first, second = project.publish("A"), project.publish("B")
    draft = project.propose("C").proposal_id
    page = http.get("/lessons", params={"limit": 1}).json()
    draft_page = http.get("/lessons", params={"limit": 1, "proposal": draft}).json()
    project.land(project.remove(lesson_ids=[first, second]))
    project.propose("D", proposal=draft)

    assert titles(http.get("/lessons", params={"cursor": page["next_cursor"]}).json()) == ["B"]
    moved = http.get("/lessons", params={"cursor": draft_page["next_cursor"], "proposal": draft})
    assert moved.status_code == 409


def test_history_is_newest_first_and_pages_by_revision(sovara, project):
    saved = [project.propose(title) for title in "ABC"]
    revisions = [project.land(edit) for edit in saved]

    page = sovara("lessons history --limit 2").json
    rest = sovara("lessons history --before", page["next_cursor"]).json

    found = page["publications"] + rest["publications"]
    assert [entry["revision_id"] for entry in found] == revisions[::-1]
    assert (len(page["publications"]), rest["next_cursor"]) == (2, None)
    assert found[0].pop("published_at")
    assert found[0] == {
        "revision_id": revisions[2],
        "proposal_id": saved[2].proposal_id,
        "title": 'Add "C"',
        "author": "admin",
        "proposed_by": "admin",
        "commit": None,
        "changes": 1,
    }


def test_a_removed_lesson_keeps_its_history(sovara, project):
    lesson = project.publish("Refunds")
    project.publish("Unrelated")
    project.land(project.move(lesson_ids=[lesson], to="old"))
    project.land(project.remove(lesson_ids=[lesson]))

    found = sovara("lessons history --lesson", lesson[:10])["publications"]

    assert [entry["change"]["kind"] for entry in found] == ["removed", "moved", "added"]
    assert "history --lesson" in sovara("lessons get", lesson).error["hint"]


def test_retrieve_reads_production_and_preview_the_proposal(sovara, project):
    draft = project.propose("Gift card refunds").proposal_id
    assert titles(sovara("lessons retrieve 'gift card'")) == []
    assert titles(sovara(f"lessons proposals preview {draft} 'gift card'")) == ["Gift card refunds"]
    error = refused(sovara(f"lessons retrieve card --proposal {draft}"), "usage", "production", 2)
    assert f"preview {draft}" in error["hint"]
