import time

import pytest
from sqlalchemy import select

from sovara_server.store.database import Database
from sovara_server.store.tables import tokens
from sovara_wire.errors import NotAllowed, NotFound, NotSignedIn
from tests.support.corpus import Project
from tests.support.servers import Server


def test_create_list_and_revoke(sovara, project, server, monkeypatch):
    made = sovara("tokens create --name ci --role reader --expires 90d").json
    (listed,) = sovara("tokens list --project-id", project.name)["tokens"]

    assert listed == {key: value for key, value in made.items() if key != "token"}
    assert (listed["project"], listed["role"]) == (project.name, "reader")
    assert made["token"] not in sovara.text("tokens list")
    assert sovara("tokens revoke", made["token"]).code == 2
    with monkeypatch.context() as patch:
        patch.setenv("SOVARA_API_KEY", made["token"])
        assert sovara("status")["user"] == {"name": "ci", "role": "reader"}
        refused = sovara("lessons mkdir a")
        assert (refused.code, refused.error["code"]) == (4, "not_allowed")

    assert sovara("tokens revoke", made["token_id"][:8])["revoked_at"]
    monkeypatch.setenv("SOVARA_API_KEY", made["token"])
    refused = sovara("lessons ls")
    assert (refused.code, refused.error["message"]) == (4, "The token has been revoked.")


def test_only_an_admin_is_server_wide_unless_asked(sovara, monkeypatch):
    monkeypatch.delenv("SOVARA_PROJECT")

    assert sovara("tokens create --name a --role publisher").code == 2
    assert sovara("tokens create --name a --role admin")["project_id"] is None
    assert sovara("tokens create --name a --role reader --all-projects")["project_id"] is None


@pytest.mark.parametrize("expires", ["90", "0d", "-1d", "soon", "", "999999y"])
def test_a_bad_lifetime_is_refused(sovara, expires):
    outcome = sovara("tokens create --name a --role reader --expires", expires)

    assert "length of time" in outcome.error["message"]


def test_a_token_expires(server, project):
    token = project.client.create_token("brief", "reader", project=project.name, expires="1s")
    time.sleep(1.1)

    with pytest.raises(NotSignedIn, match="expired"):
        server.client(token.token).projects()


def test_a_project_token_learns_nothing_of_other_projects(server, project):
    client, own_id = project.client, project.status().project.project_id
    others = [Project.new(client) for _ in range(40)]
    # A name comes before an ID's prefix, but only among the projects that the token can see.
    client.create_project(own_id[:6])
    admin = server.client(client.create_token("lead", "admin", project=project.name).token)

    assert [found.name for found in admin.projects().projects] == [project.name]
    assert [token.name for token in admin.tokens().tokens] == ["lead"]
    assert (
        admin.status(own_id[0]).project.name
        == admin.status(own_id[:6]).project.name
        == project.name
    )

    def refusal(selector):
        with pytest.raises(NotFound) as caught:
            admin.ls(selector)
        return str(caught.value.to_json()).replace(selector, "")

    assert refusal(others[0].name) == refusal("never-made")
    with pytest.raises(NotAllowed):
        admin.create_token("escape", "admin", project=None)
    with pytest.raises(NotFound):
        admin.revoke_token(client.tokens().tokens[0].token_id)


def test_revocation_holds_on_every_replica_and_no_secret_is_kept(tmp_path, new_database):
    url = new_database()
    with Server(tmp_path, url) as first, Server(tmp_path, url) as second:
        project = Project.new(first.client())
        made = project.client.create_token("ci", "publisher", project=project.name)
        there = Project(second.client(made.token), project.name)
        there.publish("Kumquat", "Papaya.", path="quince")
        assert there.titles("kumquat", session="medlar") == ["Kumquat"]
        with pytest.raises(NotFound):
            there.ls("loquat")

        project.client.revoke_token(made.token_id)

        with pytest.raises(NotSignedIn, match="revoked"):
            there.ls()
    with Database(url).read() as connection:
        stored = repr(connection.execute(select(tokens)).all())
    log = second.log.read_text().lower()
    assert made.token_id in log and "/v1/projects/{project}/retrieve" in log
    assert made.token[7:] not in stored + log
    for text in ("kumquat", "papaya", "quince", "medlar", "loquat", project.name):
        assert text not in log
