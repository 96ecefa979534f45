"""A stale revision guard is refused, says what is current, and changes nothing."""

import json

import pytest

from sovara_wire.edits import ImportedLesson
from sovara_wire.errors import NotFound, StaleProduction, StaleRevision
from tests.support.conflicts import into


@pytest.fixture
def key(project):
    fields = {"content": "x", "when_to_use": "y", "path": "a", "source_key": "1"}
    project.publish_all([{"title": "T", **fields}])
    return project.ls("a").lessons[0].lesson_id


IMPORTED = ImportedLesson(title="New", content="x", when_to_use="y", source_key="1")
EDITS_OF_A_LESSON = {
    "update": lambda project, key, **how: project.update(key, always=True, **how),
    "mv -i": lambda project, key, **how: project.move(lesson_ids=[key], to="b", **how),
    "cp -i": lambda project, key, **how: project.copy(lesson_ids=[key], to="b", **how),
    "rm": lambda project, key, **how: project.remove(lesson_ids=[key], **how),
    "mv": lambda project, key, **how: project.move(path="a", to="b", **how),
    "cp": lambda project, key, **how: project.copy(path="a", to="b", **how),
    "rm -r": lambda project, key, **how: project.remove(path="a", **how),
    "import": lambda project, key, **how: project.import_lessons([IMPORTED], **how),
    "revert": lambda project, key, **how: project.revert(first_revision(project), **how),
}
EDITS = EDITS_OF_A_LESSON | {
    "create": lambda project, key, **how: project.propose("N", path="a", **how),
    "mkdir": lambda project, key, **how: project.mkdir("a/b", **how),
}


def first_revision(project):
    return project.history().publications[-1].revision_id


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_to_a_proposal_that_has_moved_on(project, key, edit):
    read = project.propose("First")
    current = project.propose("Second", **into(read))

    with pytest.raises(StaleRevision) as refusal:
        EDITS[edit](project, key, expected_revision=read.revision_id, **into(read))
    assert refusal.value.details["revision_id"] == current.revision_id
    assert refusal.value.details["production_revision_id"] == project.head()
    saved = EDITS[edit](project, key, expected_revision=current.revision_id[:8], **into(read))
    assert saved.revision_id != current.revision_id


@pytest.mark.parametrize(
    "action", ["apply", "resolve", "review", "close_proposal", "reopen_proposal"]
)
def test_an_action_on_a_proposal_that_has_moved_on(project, action):
    read = project.propose("First")
    project.propose("Second", **into(read))
    events = project.timeline(read.proposal_id).events

    with pytest.raises(StaleRevision):
        getattr(project, action)(read.proposal_id, expected_revision=read.revision_id)
    assert project.timeline(read.proposal_id).events == events
    assert project.tree() == []


@pytest.mark.parametrize("action", ["apply", "resolve"])
def test_production_that_has_moved_on(project, action):
    saved, read = project.propose("Ours"), project.head()
    project.publish("Theirs")

    for stale in (read, "not a revision"):
        with pytest.raises(StaleProduction) as refusal:
            getattr(project, action)(saved.proposal_id, expected_production=stale)
        assert refusal.value.details["production_revision_id"] == project.head()
        assert refusal.value.details["revision_id"] == saved.revision_id
    assert project.tree() == ["Theirs"]
    getattr(project, action)(saved.proposal_id, expected_production=project.head()[:8])
    assert project.tree(**into(saved)) == ["Ours", "Theirs"]


def test_applying_again_with_the_first_guards_gives_the_first_result(project):
    saved = project.propose("Ours")
    guards = {"expected_revision": saved.revision_id, "expected_production": project.head()}
    first = project.apply(saved.proposal_id, **guards)
    project.publish("Later")

    assert project.apply(saved.proposal_id, **guards) == first
    assert len(project.history().publications) == 2


@pytest.mark.parametrize("edit", EDITS_OF_A_LESSON)
def test_a_read_is_stale_once_the_lesson_has_changed(project, key, edit):
    read = project.head()
    project.land(project.update(key, content="Theirs"))

    with pytest.raises(StaleRevision):
        EDITS[edit](project, key, expected_revision=read)
    assert project.proposals().proposals == []


@pytest.mark.parametrize("edit", EDITS)
def test_a_read_is_stale_once_the_folder_has_gone(project, key, edit):
    read = project.head()
    project.land(project.remove(path="a"))

    with pytest.raises(StaleRevision):
        EDITS[edit](project, key, expected_revision=read)


@pytest.mark.parametrize("edit", ["mv", "cp", "rm -r"])
def test_a_read_of_a_folder_is_stale_once_it_holds_more(project, key, edit):
    read = project.head()
    project.publish("Theirs", path="a")

    with pytest.raises(StaleRevision):
        EDITS[edit](project, key, expected_revision=read)


@pytest.mark.parametrize("edit", EDITS)
def test_a_read_outlasts_unrelated_publications(project, key, edit):
    read = project.head()
    project.publish("Unrelated", path="b")

    saved = EDITS[edit](project, key, expected_revision=read)
    assert project.diff(saved.proposal_id).changes


def test_a_lesson_that_never_existed_is_not_found_rather_than_stale(project, key):
    read = project.head()
    project.publish("Unrelated")

    with pytest.raises(NotFound):
        project.update("0" * 16, title="U", expected_revision=read)


def test_a_read_of_an_unknown_revision_is_stale(project, key):
    with pytest.raises(StaleRevision, match="no revision"):
        project.update(key, title="U", expected_revision="0" * 16)


@pytest.fixture
def overtaken(project):
    """A lesson as it was read, just before someone else changed it."""
    read = project.get(project.publish("Timeout", "10 s"))
    project.land(project.update(read.lesson_id, content="20 s"))
    return read


def test_an_update_from_a_stale_read_is_refused(sovara, project, overtaken):
    guard = f"--expected-revision {overtaken.revision_id}"
    outcome = sovara(f"lessons update {overtaken.lesson_id} --content '30 s' {guard}")

    assert (outcome.code, outcome.error["code"]) == (3, "stale_revision")
    assert project.get(overtaken.lesson_id).content == "20 s"
    assert project.proposals().proposals == []


def send_chunked(http, method, path, body):
    encoded = json.dumps(body).encode()
    response = http.request(method, path, content=iter([encoded[:9], encoded[9:]]))
    assert response.request.headers["Transfer-Encoding"] == "chunked"
    return response


def test_guards_hold_in_a_chunked_body(http, project, overtaken):
    body = {"content": "30 s", "expected_revision": overtaken.revision_id}
    refused = send_chunked(http, "PATCH", f"/lessons/{overtaken.lesson_id}", body)
    assert (refused.status_code, refused.json()["error"]["code"]) == (409, "stale_revision")

    apply = f"/proposals/{project.update(overtaken.lesson_id, content='30 s').proposal_id}/apply"
    refused = send_chunked(http, "POST", apply, {"expected_production": overtaken.revision_id})
    assert (refused.status_code, refused.json()["error"]["code"]) == (409, "stale_production")
    assert project.get(overtaken.lesson_id).content == "20 s"

    assert send_chunked(http, "POST", apply, {"expected_production": project.head()}).is_success
