"""Every route against every kind of caller. The rules are stated here apart from the code."""

import re
import uuid

import msgspec
import pytest

from sovara_wire.endpoints import ENDPOINTS
from sovara_wire.errors import NotAllowed
from sovara_wire.sync import Sync
from tests.support.corpus import Project
from tests.support.runs import failed_run, findings

ROLES = ["reader", "proposer", "publisher", "admin", "server admin"]
LESSON = {"title": "New", "content": "Text.", "when_to_use": "A case"}
SYNC = {"source": "s", "files": {"a.md": "1"}, "lessons": [{**LESSON, "location": "a.md"}]}
# For each endpoint: the least role that may call it, and a request that then succeeds.
RULES = {
    "server_status": ("reader", None),
    "fetch_model": ("reader", {}),
    "derive_token": ("reader", {}),
    "create_link": ("reader", {}),
    "list_projects": ("reader", None),
    "project_status": ("reader", None),
    "show_settings": ("reader", None),
    "list_lessons": ("reader", None),
    "get_lesson": ("reader", None),
    "get_lessons": ("reader", {"lesson_ids": ["{lesson}"]}),
    "lesson_runs": ("reader", None),
    "list_deliveries": ("reader", None),
    "stop_question": ("reader", None),
    "read_feed": ("reader", None),
    "list_history": ("reader", None),
    "retrieve": ("reader", {"text": "refund", "session": "s"}),
    "forward": ("reader", {"follower_id": "f0", "batch": 1}),
    "list_proposals": ("reader", None),
    "show_proposal": ("reader", None),
    "timeline": ("reader", None),
    "diff": ("reader", None),
    "conflicts": ("reader", None),
    "preview": ("reader", {"text": "refund"}),
    "sync_state": ("reader", {"source": "s"}),
    "sync": ("reader", {**SYNC, "mode": "check"}),
    "list_expiring": ("reader", None),
    "lesson_stats": ("reader", None),
    "validate": ("reader", {}),
    "prune": ("reader", {}),
    "merge_lessons": ("proposer", {"loser": "{other}", "keeper": "{lesson}"}),
    "split_lessons": (
        "proposer",
        {"rules": [{"lesson_id": "{lesson}", "title": "A", "when_to_use": "B"}]},
    ),
    "create_lesson": ("proposer", LESSON),
    "update_lesson": ("proposer", {"content": "Other."}),
    "make_folder": ("proposer", {"path": "new"}),
    "move": ("proposer", {"path": "a", "destination": "b"}),
    "copy": ("proposer", {"path": "a", "destination": "b"}),
    "remove": ("proposer", {"path": "a"}),
    "upload": ("proposer", {"lessons": [LESSON]}),
    "import_lessons": ("proposer", {"lessons": [LESSON]}),
    "create_proposal": ("proposer", {}),
    "review": ("proposer", {}),
    "list_questions": ("proposer", {}),
    "test": ("proposer", {}),
    "show_job": ("reader", None),
    "list_cases": ("reader", None),
    "add_cases": ("publisher", {"cases": [{"input": "a refund", "contains": ["days"]}]}),
    "remove_cases": ("publisher", {"case_ids": []}),
    "drop_changes": ("proposer", {"lesson_ids": ["{lesson}"]}),
    "rename": ("proposer", {"title": "Better"}),
    "comment": ("proposer", {"body": "Fine."}),
    "close": ("proposer", {}),
    "reopen": ("proposer", {}),
    "resolve": ("proposer", {"take": "proposal"}),
    "approve": ("publisher", {}),
    "show_policy": ("reader", None),
    "policy_log": ("reader", None),
    "protect": ("admin", {"path": "a"}),
    "run_trial": ("publisher", {"share": 20}),
    "trial_result": ("reader", None),
    "stop_trial": ("proposer", {}),
    "apply": ("publisher", {}),
    "revert": ("publisher", {"revision": "{revision}"}),
    "list_traces": ("proposer", None),
    "record_trace": ("proposer", {"steps": [{"kind": "user"}]}),
    "record_spans": ("proposer", {}),
    "probe": ("proposer", {"trace": "{trace}"}),
    "capture_brief": ("proposer", {"trace": "{trace}"}),
    "annotate": ("proposer", {"trace": "{trace}", "label": "failure"}),
    "remove_trace": ("proposer", {"trace": "{trace}"}),
    "teach": ("proposer", {"trace": "{trace}", "step": "1", "content": "Text."}),
    "capture": ("proposer", {"traces": ["{trace}"]}),
    "list_candidates": ("proposer", None),
    "decide": ("proposer", {"candidate_ids": ["{candidate}"], "decision": "use"}),
    "placing_brief": ("proposer", None),
    "place_candidates": ("proposer", {"plans": []}),
    "propose_candidates": ("proposer", {}),
    "show_mode": ("reader", None),
    "list_flagged": ("proposer", None),
    "list_gaps": ("proposer", None),
    "draft_gap": ("proposer", {"gap_id": "{gap}"}),
    "reflect": ("publisher", {}),
    "change_mode": ("admin", {"mode": "suggest"}),
    "erase": ("admin", {"text": "Nowhere Ltd", "dry_run": True}),
    "list_erasures": ("admin", None),
    "change_settings": ("admin", {"settings": {"limit": 5}}),
    "list_tokens": ("admin", None),
    "create_token": ("admin", {"name": "n", "role": "reader", "project": "{project}"}),
    "revoke_token": ("admin", {}),
    "list_webhooks": ("admin", None),
    "add_webhook": ("server admin", {"url": "{receiver}"}),
    "remove_webhook": ("server admin", {}),
    "extend_project": ("server admin", {"parent": "{parent}"}),
    "archive_project": ("admin", {}),
    "rename_project": ("server admin", {"name": "{project}-3"}),
    "create_project": ("server admin", {"name": "{project}-2"}),
}


class Scene:
    """A project with one of everything, and a way to call a route on it."""

    def __init__(self, server, client):
        self.server, self.project = server, Project.new(client)
        self.names = {
            "project": self.project.name,
            "lesson": self.project.publish("Refunds", path="a"),
            "other": self.project.publish("Returns"),
            "revision": self.project.head(),
            "proposal": self.project.propose("Pending").proposal_id,
            # No event follows, so nothing is sent there.
            "receiver": f"{server.url}/hook",
            "token": self.token("reader").token_id,
        } | dict.fromkeys(("job", "trace", "candidate", "gap", "parent", "webhook"), "0" * 16)
        self.project.learning_mode("suggest")

    def give(self, own, name):
        """Make what the route acts on, as the caller's own."""
        wanted = ENDPOINTS[name].path + str(RULES[name])
        if "{parent}" in wanted:
            self.names["parent"] = Project.new(self.project.client).name
        if "{webhook}" in wanted:
            self.names["webhook"] = self.project.add_webhook(self.names["receiver"]).webhook_id
        if "{job}" in wanted:
            check = msgspec.convert({**SYNC, "mode": "check", "review": True}, Sync)
            self.names["job"] = own.client.call(ENDPOINTS["sync"], check, project=own.name).job_id
            return
        self.names["proposal"] = own.mkdir(f"folder-{uuid.uuid4().hex}").proposal_id
        if name == "drop_changes" or "/trial" in wanted:
            own.update(self.names["lesson"], title="Other", proposal=self.names["proposal"])
        if "/trial" in wanted and name != "run_trial":
            if running := self.project.status().project.trial:
                self.project.stop_trial(running.proposal_id)
            self.project.run_trial(self.names["proposal"], share=20)
        if name == "approve":
            self.names["proposal"] = self.project.mkdir("by-another").proposal_id
        if re.search("{(trace|candidate|gap)}", wanted):
            self.names["trace"] = trace = failed_run(own, trace_id=self.names["proposal"])
            own.annotate(trace, step="3", feedback="up")
            self.names["gap"] = own.gaps().gaps[0].gap_id
            (found,) = own.capture(trace, findings=findings("Migrate first.")).candidates
            self.names["candidate"] = found.candidate_id

    def token(self, role):
        project = None if role == "server admin" else self.project.name
        return self.project.client.create_token(f"the {role}", role.split()[-1], project=project)

    def call(self, http, name):
        def fill(value):
            if isinstance(value, str):
                return re.sub(r"{(\w+)}", lambda match: self.names[match[1]], value)
            if isinstance(value, list):
                return list(map(fill, value))
            return {k: fill(v) for k, v in value.items()} if isinstance(value, dict) else value

        route, body = ENDPOINTS[name], fill(RULES[name][1])
        place = "params" if route.method == "GET" else "json"
        return http.request(route.method, fill(route.path), **{place: body})


def test_every_route_has_a_rule():
    assert sorted(ENDPOINTS) == sorted(RULES)


@pytest.mark.parametrize("name", ENDPOINTS)
def test_each_caller_gets_what_its_role_allows(server, client, name):
    route = ENDPOINTS[name]
    scene = Scene(server, client)
    revoked = scene.token("admin")
    client.revoke_token(revoked.token_id)
    outsider = client.create_token("outsider", "admin", project=Project.new(client).name).token

    with server.http(revoked.token) as http:
        assert scene.call(http, name).status_code == 401
        del http.headers["Authorization"]
        assert scene.call(http, name).status_code == 401
    with server.http(outsider) as http:
        response = scene.call(http, name)
        if response.is_success:
            assert "{" not in route.path and scene.project.name not in response.text
        else:
            assert response.status_code == (403 if name == "create_project" else 404)

    for role in ROLES:
        allowed = ROLES.index(role) >= ROLES.index(RULES[name][0])
        if allowed and route.method != "GET":
            scene = Scene(server, client)
        token, head = scene.token(role).token, scene.project.head()
        if name == "trial_result":
            scene.give(scene.project, name)
        elif role != "reader" or name == "show_job":
            with server.client(token) as own:
                scene.give(Project(own, scene.project.name), name)
        with server.http(token) as http:
            response = scene.call(http, name)
        assert response.status_code == (200 if allowed else 403), (role, response.text)
        assert (scene.project.head() != head) == (allowed and name == "apply")


def test_a_proposer_changes_only_its_own_proposals(server, project):
    def acting(name, role):
        token = project.client.create_token(name, role, project=project.name).token
        return Project(server.client(token), project.name)

    author, other = acting("assistant", "proposer"), acting("another", "proposer")
    theirs = author.propose("Refunds").proposal_id

    for attempt in (
        lambda: other.propose("More", proposal=theirs),
        lambda: other.rename_proposal(theirs, "Mine"),
        lambda: other.drop_changes(theirs, ["0"]),
        lambda: other.resolve(theirs, take="proposal"),
        lambda: other.close_proposal(theirs),
        lambda: other.reopen_proposal(theirs),
    ):
        with pytest.raises(NotAllowed, match="only its own"):
            attempt()
    other.comment(theirs, "Looks right.")
    other.review(theirs)

    publisher = acting("release", "publisher")
    publisher.propose("More", proposal=theirs)
    publisher.apply(theirs)
    (publication,) = project.history().publications
    assert (publication.author, publication.proposed_by) == ("release", "assistant")
