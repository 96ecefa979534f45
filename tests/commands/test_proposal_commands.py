"""`sovara lessons proposals`: a proposal's life, its diff, and its review."""

import jsonpatch
import msgspec
import pytest

from tests.support.refusals import nothing_saved, refused
from tests.support.terminal import spawn


@pytest.fixture
def proposals(sovara):
    return lambda line, *extra, **options: sovara(f"lessons proposals {line}", *extra, **options)


def test_a_proposal_s_life_is_on_its_timeline(proposals, project):
    draft = proposals("create")["proposal_id"]
    project.propose("First", proposal=draft)
    project.propose("Second", proposal=draft)
    assert proposals("show", draft[:10])["title"] == 'Add "First"'

    assert proposals(f"rename {draft} --title Policy")["title"] == "Policy"
    proposals(f"comment {draft} --body Agreed")
    assert proposals("close", draft)["status"] == "closed"
    assert "reopen" in refused(proposals("apply", draft), "not_open", "closed")["hint"]
    assert proposals("reopen", draft)["status"] == "open"
    applied = proposals("apply", draft).json
    assert applied == {"proposal_id": draft, "revision_id": project.head(), "published": True}
    refused(proposals("close", draft), "not_open", "applied")

    events = proposals("timeline", draft)["events"]
    kinds = "created edited edited renamed commented closed reopened applied"
    assert [event["kind"] for event in events] == kinds.split()
    assert (events[4]["author"], events[4]["body"]) == ("admin", "Agreed")


def test_list_filters_by_status_and_pages(proposals, http, project):
    made = {name: project.propose(name).proposal_id for name in ("open", "closed", "applied")}
    project.close_proposal(made["closed"])
    project.apply(made["applied"])

    def listed(page):
        return [entry["proposal_id"] for entry in page["proposals"]]

    assert listed(proposals("list")) == [made["open"]]
    for status, proposal in made.items():
        assert listed(proposals("list --status", status)) == [proposal]
    first = http.get("/proposals?status=all&limit=2").json()
    rest = http.get(f"/proposals?status=all&cursor={first['next_cursor']}").json()
    assert listed(first) + listed(rest) == listed(proposals("list --status all"))
    assert listed(first) + listed(rest) == [*made.values()][::-1]


@pytest.mark.parametrize(
    "action",
    ["rename --title T", "comment --body B", "close", "reopen", "review", "apply", "rebase"],
)
def test_every_action_takes_a_guard(proposals, project, action):
    old = project.propose("First")
    new = project.propose("Second", proposal=old.proposal_id)
    line = f"{action} {old.proposal_id} --expected-revision"
    with nothing_saved(project):
        refused(proposals(line, old.revision_id), "stale_revision", new.revision_id, 3)
    assert proposals(line, new.revision_id[:10]).code == 0


def test_apply_is_pinned_to_production_and_safe_to_retry(proposals, project):
    saved, read = project.propose("Mine"), project.head()
    project.publish("Theirs")
    line = (
        f"apply {saved.proposal_id} --expected-revision {saved.revision_id} --expected-production"
    )
    with nothing_saved(project):
        stale = refused(proposals(line, read), "stale_production", project.head(), 3)
    assert stale["revision_id"] == saved.revision_id

    first = proposals(line, stale["production_revision_id"]).json
    project.publish("Later")
    with nothing_saved(project):
        assert proposals(line, stale["production_revision_id"]).json == first


def test_a_diff_lists_each_kind_of_change_and_is_a_working_patch(proposals, project):
    edited, moved, removed = (project.publish(title) for title in ("Edit", "Move", "Remove"))
    project.land(project.mkdir("old/inner"))
    draft = project.mkdir("empty~/one").proposal_id
    project.move(path="old", to="new/place", proposal=draft)
    added = project.propose("Add", proposal=draft).lesson_id
    project.update(edited, content="New", proposal=draft)
    project.move(lesson_ids=[moved], to="empty~", proposal=draft)
    project.remove(lesson_ids=[removed], proposal=draft)

    def production():
        listing = project.ls(recursive=True)
        lessons = project.get_many([lesson.lesson_id for lesson in listing.lessons]).lessons
        document = {
            "lessons": {lesson.lesson_id: lesson for lesson in lessons},
            "folders": {path: {"path": path} for path in listing.folders},
        }
        return msgspec.json.decode(msgspec.json.encode(document))

    changes = proposals("diff", draft)["changes"]
    kinds = {change.get("lesson_id") or change["path"]: change["kind"] for change in changes}
    expected = {added: "added", edited: "updated", moved: "moved", removed: "removed"}
    assert kinds.items() >= (expected | {"empty~/one/": "added"}).items()
    assert "+ New" in proposals(f"diff {draft} --format text").stdout

    patched = jsonpatch.apply_patch(production(), proposals(f"diff {draft} --format patch").json)
    project.apply(draft)
    assert patched == production()


def test_review_warns_of_weak_lessons_and_never_blocks(proposals, project):
    rule = "Refunds close thirty days after delivery unless the parcel arrived damaged."
    original = project.publish("Refund window", rule, "A customer wants money back")
    twin = project.propose("Refund period", f"{rule} Always.", "A customer wants money back")
    draft = twin.proposal_id
    echo = project.propose("Gift cards", "Never expire.", "Gift card", proposal=draft)
    long = project.propose("Shipping", "word " * 1_000, "A parcel is late", proposal=draft)

    review = proposals(f"review {draft} --strict").json

    assert (review["verdict"], review["stale"]) == ("warnings", False)
    assert {found["code"]: found["lesson_ids"] for found in review["findings"]} == {
        "near_duplicate": [twin.lesson_id, original],
        "hint_repeats_title": [echo.lesson_id],
        "long_content": [long.lesson_id],
    }
    assert proposals("show", draft)["review"] == review
    assert proposals("apply", draft)["revision_id"] == project.head()


def test_a_review_goes_stale_when_the_proposal_or_production_changes(proposals, project):
    draft = project.propose("Refunds", when_to_use="A customer wants money back").proposal_id
    assert proposals("show", draft)["review"] is None
    for change, stale in [
        (lambda: project.comment(draft, "Looks right"), False),
        (lambda: project.mkdir("a", proposal=draft), True),
        (lambda: project.publish("Unrelated"), True),
    ]:
        assert proposals("review", draft)["verdict"] == "clean"
        change()
        assert proposals("show", draft)["review"]["stale"] is stale


def test_only_strict_turns_a_review_s_errors_into_exit_6(proposals, project):
    lesson = project.publish("Refunds")
    draft = project.update(lesson, title="Ours").proposal_id
    project.land(project.update(lesson, title="Theirs"))
    assert proposals("review", draft)["verdict"] == "errors"
    strict = proposals(f"review {draft} --strict")
    assert strict.code == 6
    assert '"verdict":"errors"' in strict.stdout


def test_a_script_can_read_and_resolve_a_conflict_with_stdin_closed(project, signed_in):
    key = project.publish("Timeout", "timeout 10 s")
    first, second = (project.update(key, content=f"timeout {n} s").proposal_id for n in (20, 30))

    assert spawn("lessons proposals apply", first, **signed_in).code == 0
    refused = spawn("lessons proposals apply", second, **signed_in)
    assert (refused.code, refused.error["code"]) == (3, "merge_conflict")
    [conflict] = refused.error["conflicts"]
    values = [conflict[side] for side in ("base", "production", "proposal")]
    assert values == ["timeout 10 s", "timeout 20 s", "timeout 30 s"]

    assert spawn("lessons proposals resolve --take proposal", second, **signed_in).code == 0
    assert spawn("lessons proposals apply", second, **signed_in).code == 0
    assert project.get(key).content == "timeout 30 s"
