"""A personal project through the commands, the hook and MCP, as real processes."""

from sovara_cli.client import local_server
from tests.assistants.hooks import Hook
from tests.assistants.test_local_copy import over_mcp
from tests.assistants.test_mcp import call
from tests.support.corpus import Project
from tests.support.local_servers import without_a_model
from tests.support.recording_proxy import RecordingProxy
from tests.support.servers import Server

OWN, SHARED = "Rebase on kumquat first.", "Never force a push."


def test_it_joins_every_session_and_stays_on_this_computer(terminal, shop, home, tmp_path):
    without_a_model(home)
    stripped = {"SOVARA_HOME": str(home.path)}
    hook = Hook(shop.root, **stripped)
    with Server(tmp_path) as team, team.client() as admin, RecordingProxy(team.port) as proxy:
        project = Project.new(admin)
        shared = project.publish("Pushing", SHARED, always=True)
        assert terminal("login --with-token --url", proxy.url, stdin=team.token).code == 0
        assert "no personal project" in terminal("lessons ls --personal").error["message"]
        assert terminal("projects personal habits")["created"]
        saved = terminal(
            "lessons create --personal --title Rebasing --when-to-use Pushing --content",
            *(OWN, "--trigger-cmd", "git push"),
        )
        assert terminal("lessons proposals apply --personal", saved["proposal_id"]).code == 0
        own = terminal("lessons ls --personal")["lessons"][0]["lesson_id"]

        # No project is chosen here yet.
        assert (OWN in hook.bash("git push", session_id="a"), hook.decision) == (True, "deny")
        assert OWN in over_mcp(shop.root, stripped, command="git push")

        assert terminal("onboard --assistant claude --project-id", project.name).code == 0
        reason = hook.bash("git push", session_id="b")
        assert OWN in reason and SHARED in reason and hook.decision == "deny"
        found = over_mcp(shop.root, stripped, command="git push")
        assert OWN in found and SHARED in found
        assert OWN in call(terminal, "get_lesson", lesson_id=own)
        assert SHARED in call(terminal, "get_lesson", lesson_id=shared)
        change = {"lesson_id": own, "content": OWN * 2, "expected_revision": project.head()}
        assert "--personal" in call(terminal, "propose_update", failing=True, **change)["hint"]
        delivered = terminal("lessons deliveries --personal", own)["deliveries"]
        assert sorted(each["session"] for each in delivered) == ["a", "b"]

        assert terminal("projects personal --remove")["project"] is None
        assert OWN not in hook.bash("git push", session_id="c")
        local_server.stop(home)

        assert len(project.deliveries(shared).deliveries) == 2
        for private in (own, "kumquat", "Rebasing", "habits"):
            assert private.encode() not in proxy.sent
