"""No route changes a protected folder, or what agents get from it, without its approvals.

A new writing route needs an entry.
"""

import re
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from sovara_wire.edits import ImportedLesson
from sovara_wire.endpoints import ENDPOINTS
from sovara_wire.errors import ApprovalRequired
from sovara_wire.tightening import Rule
from tests.access.test_roles import Scene
from tests.learning.test_reflection import RULE, make_automatic, reflecting  # noqa: F401
from tests.support.corpus import Project, numbered
from tests.support.runs import failed_run, findings

pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
FOLDER = "shop/billing"
NEW = {"title": "New", "content": "Text.", "when_to_use": "A case"}


def sync(author, _):
    Path("files").mkdir()
    Path("files/a.md").write_text("---\ntitle: A\nwhen_to_use: Always\n---\nDo A.\n")
    author.sync("files", path=FOLDER, source="files", mode="apply")


def resolve(author, given):
    """Settling a conflict is what moves the lesson into the folder."""
    clashing = author.update(given.outside, content="Ours.").proposal_id
    author.land(author.update(given.outside, content="Theirs."))
    author.move(lesson_ids=[given.outside], to=FOLDER, proposal=clashing)
    author.resolve(clashing, take="proposal")


def drop(author, given):
    key = author.update(given.inside, content="Never.").proposal_id
    author.update(given.outside, content="Never.", proposal=key)
    author.drop_changes(key, [given.outside])


def propose_candidates(author, _):
    (found,) = author.capture(failed_run(author), findings=findings("Migrate first.")).candidates
    author.decide("use", [found.candidate_id])
    author.propose_candidates(path=FOLDER)


def draft_gap(author, given):
    given.admin.learning_mode("suggest")
    author.annotate(failed_run(author), step="3", feedback="up")
    author.draft_gap(author.gaps().gaps[0].gap_id, path=FOLDER)


def reflect(author, given):
    make_automatic(given.admin)
    failed_run(author)
    given.reflecting({"rule": RULE})
    result = author.reflect()
    assert result.test.verdict == "passed" and not result.applied
    assert "It awaits review. learned/ needs one approval from finance-lead" in result.outcome


# The routes that can bring a change to lessons or folders, each aimed at the protected folder.
ATTEMPTS = {
    "create_lesson": [lambda a, _: a.create(**NEW, path=f"{FOLDER}/deeper")],
    "update_lesson": [
        lambda a, given: a.update(given.inside, content="Never."),
        lambda a, given: a.update(given.inside, expires_at="1d"),
    ],
    "split_lessons": [
        lambda a, given: a.split([Rule(lesson_id=given.inside, title="A", when_to_use="B")])
    ],
    "make_folder": [lambda a, _: a.mkdir(f"{FOLDER}/empty")],
    "move": [
        lambda a, given: a.move(lesson_ids=[given.outside], to=FOLDER),
        lambda a, given: a.move(lesson_ids=[given.inside], to="elsewhere"),
        lambda a, _: a.move(path="shop", to="elsewhere"),
    ],
    "copy": [lambda a, given: a.copy(lesson_ids=[given.outside], to=FOLDER)],
    "remove": [
        lambda a, given: a.remove(lesson_ids=[given.inside]),
        lambda a, _: a.remove(path="shop"),
    ],
    "merge_lessons": [lambda a, given: a.merge(given.inside, given.outside)],
    "prune": [lambda a, _: a.prune(propose=True)],
    "revert": [lambda a, given: a.revert(given.revision)],
    "upload": [
        lambda a, _: a.import_lessons([ImportedLesson(**f) for f in numbered(201, path=FOLDER)])
    ],
    "import_lessons": [lambda a, _: a.import_lessons([ImportedLesson(**NEW, path=FOLDER)])],
    "sync": [sync],
    "resolve": [resolve],
    "drop_changes": [drop],
    "apply": [lambda a, _: a.publish("New", path=FOLDER)],
    "run_trial": [
        lambda a, given: a.run_trial(a.update(given.inside, content="No.").proposal_id, share=100)
    ],
    "teach": [lambda a, _: a.teach(failed_run(a), "2", "Migrate first.", path=FOLDER)],
    "propose_candidates": [propose_candidates],
    "draft_gap": [draft_gap],
    "reflect": [reflect],
}
# The other routes that write. Each is called as in the test of roles, with everything protected.
CHANGE_NO_LESSON = [
    "fetch_model",
    "create_token",
    "derive_token",
    "create_link",
    "revoke_token",
    "create_project",
    "rename_project",
    "extend_project",
    "archive_project",
    "change_settings",
    "protect",
    "get_lessons",
    "retrieve",
    "forward",
    "validate",
    "create_proposal",
    "preview",
    "review",
    "list_questions",
    "test",
    "add_cases",
    "remove_cases",
    "rename",
    "comment",
    "close",
    "reopen",
    "approve",
    "stop_trial",
    "record_trace",
    "record_spans",
    "annotate",
    "remove_trace",
    "capture",
    "decide",
    "place_candidates",
    "change_mode",
    "erase",
    "add_webhook",
    "remove_webhook",
]


@pytest.fixture
def server(thinking_server, language_model):
    return thinking_server


def test_every_writing_route_has_an_entry(new_database):
    writing = [name for name, route in ENDPOINTS.items() if route.method != "GET"]

    assert sorted([*ATTEMPTS, *CHANGE_NO_LESSON]) == sorted(writing)


@pytest.mark.parametrize(
    ("name", "attempt"),
    [
        pytest.param(name, attempt, id=f"{name}-{number}")
        for name, attempts in ATTEMPTS.items()
        for number, attempt in enumerate(attempts)
    ],
)
def test_a_change_waits_for_its_approval(project, author, lead, name, attempt, request):
    given = SimpleNamespace(admin=project, reflecting=request.getfixturevalue("reflecting"))
    outside = project.propose("Returns")
    inside = project.propose("Invoices", path=FOLDER, proposal=outside.proposal_id)
    given.outside, given.inside = outside.lesson_id, inside.lesson_id
    given.revision = project.land(inside)
    if name == "prune":
        project.publish("Sale", path=FOLDER, expires_at="2001-01-01")
    # Reflection writes only to learned/ itself.
    protected = "learned" if name == "reflect" else FOLDER
    project.protect(protected, approvers=["finance-lead"])
    before, called = contents(project, protected), routes_called_by(author.client)

    with suppress(ApprovalRequired):
        attempt(author, given)

    assert name in called
    (waiting,) = project.proposals().proposals
    for publisher in (author, project):
        with pytest.raises(ApprovalRequired):
            publisher.apply(waiting.proposal_id)
        with pytest.raises(ApprovalRequired):
            publisher.run_trial(waiting.proposal_id, share=100)
    assert contents(project, protected) == before
    proposed = project.ls(recursive=True, proposal=waiting.proposal_id).lessons[:5]
    text = " ".join(["Invoices", *(f"{each.title} {each.when_to_use}" for each in proposed)])
    delivered = retrieved(project, text, session=None)
    assert retrieved(project, text, session="refused") == delivered
    lead.approve(waiting.proposal_id)
    if name != "make_folder":
        author.run_trial(waiting.proposal_id, share=100)
    on_trial = retrieved(project, text, session="on trial")
    assert contents(project, protected) == before
    author.apply(waiting.proposal_id)
    assert contents(project, protected) != before
    assert on_trial == retrieved(project, text, session=None)
    # These change only a folder, or a lesson that has expired.
    assert on_trial != delivered or name in ("make_folder", "prune")


def test_the_other_routes_publish_nothing(server, client):
    scene = Scene(server, client)
    project, caller = scene.project, scene.token("server admin")
    policy = {"approvers": [caller.user, "absent"], "approvals": 2}
    project.protect("/", **policy)
    text = "Refunds, returns, pending and other"
    head, delivered = project.head(), retrieved(project, text, session=None)

    with server.client(caller.token) as own, server.http(caller.token) as http:
        for name in CHANGE_NO_LESSON:
            # A trial to stop can start only without the protection, whose return ends it.
            if name == "stop_trial":
                for folder in project.policy().folders:
                    project.protect(folder.path or "/", remove=True)
            scene.give(Project(own, project.name), name)
            project.protect("/", **policy)

            response = scene.call(http, name)

            assert response.status_code == 200, (name, response.text)
            if name == "archive_project":
                project.archive_project(undo=True)
            assert retrieved(project, text, session=name) == delivered, name
            # Closed afterwards, so that each proposal is tried once.
            for waiting in project.proposals().proposals:
                with suppress(ApprovalRequired):
                    project.apply(waiting.proposal_id)
                    continue
                project.close_proposal(waiting.proposal_id)
            assert project.head() == head, name


def contents(project, folder):
    entries = project.ls(recursive=True)
    inside = [entry.lesson_id for entry in entries.lessons if entry.path.startswith(folder)]
    lessons = project.get_many(inside).lessons if inside else []
    return lessons, [path for path in entries.folders if path.startswith(folder)]


def retrieved(project, text, session):
    """Without a session it is production's answer, and with a new one it may be a trial's."""
    answer = project.retrieve(text, session=session, min_score=0, limit=50, max_tokens=20_000)
    return sorted(
        (hit.path, hit.title, hit.content, hit.expires_at or "") for hit in answer.lessons
    )


def routes_called_by(client):
    """A set that gains the name of each endpoint that the client then calls."""
    called = set()

    def note(request):
        for name, route in ENDPOINTS.items():
            pattern = re.sub(r"{\w+}", "[^/]+", route.path)
            if request.method == route.method and re.fullmatch(pattern, request.url.path):
                called.add(name)

    client._transport.http.event_hooks["request"].append(note)
    return called
