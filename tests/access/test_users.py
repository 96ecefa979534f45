"""The users behind tokens."""

from contextlib import closing

import pytest
from sqlalchemy import MetaData, Table

from sovara_server.access.call import Call, Caller
from sovara_server.access.tokens import create_token, issue_admin
from sovara_server.access.users import LOCAL_OWNER
from sovara_server.process.foreground import open_database
from sovara_server.store import backups, schema, tokens
from sovara_server.store.database import Database
from sovara_wire.errors import Ambiguous, Invalid, NotAllowed, NotFound
from sovara_wire.tokens import CreateToken
from tests.support.corpus import Project
from tests.support.runs import failed_run

on_sqlite = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)


def maker(project, client=None):
    def make(name, role="proposer", **options):
        options.setdefault("project", project.name)
        return (client or project.client).create_token(name, role, **options)

    return make


@on_sqlite
def test_a_replaced_token_keeps_its_work(server, project, sovara, monkeypatch):
    first = maker(project)("Ana")
    old = Project(server.client(first.token), project.name)
    proposal, trace = old.propose("Refunds").proposal_id, failed_run(old)
    assert old.client.derive_token().user_id == first.user_id
    project.client.revoke_token(first.token_id)

    second = sovara("tokens create --name laptop --user ana --role proposer")
    new = Project(server.client(second["token"]), project.name)
    new.propose("Shipping", proposal=proposal)
    assert [each.trace_id for each in new.traces().traces] == [trace]
    assert {event.author for event in project.timeline(proposal).events} == {"Ana"}
    project.apply(proposal)
    assert project.history().publications[0].proposed_by == "Ana"

    listed = sovara.text("tokens list --project-id", project.name).splitlines()
    rows = [row.split()[1:6] for row in listed]
    assert ["Ana", "laptop", "proposer", project.name, "admin"] in rows
    monkeypatch.setenv("SOVARA_API_KEY", second["token"])
    assert "Ana (proposer, with the token laptop)" in sovara.text("status")


@on_sqlite
def test_spellings_of_a_name_are_one_user_and_look_alikes_are_refused(project):
    make = maker(project)
    first = make("Zoë Park")

    for same in ("zoë park", "ZOË  PARK", "Zoe\u0308 Park", "\uff3aoë Park"):
        token = make(same)
        assert (token.user_id, token.user) == (first.user_id, "Zoë Park")
    for alike in ("Z\u043eë Park", "Zoë \u03a1ark", "Zoë Park\ufe0f", "Zoë\u3164 Park"):
        with pytest.raises(Invalid, match="looks like"):
            make("other", user=alike)
    for bad in ("", " a", "a\u200bb", "\u3164"):
        with pytest.raises(Invalid, match="user"):
            make("other", user=bad)
    assert make("Zoe Park").user_id != first.user_id


@on_sqlite
def test_a_projects_admin_cannot_become_a_user_from_elsewhere(server, client, project):
    other, name = Project.new(client), f"bo of {project.name}"
    theirs = maker(other)(name)
    proposal = Project(server.client(theirs.token), other.name).propose("Refunds").proposal_id
    everywhere = maker(project)(f"auditor of {project.name}", project=None)
    as_admin = maker(project, server.client(maker(project)("boss", "admin").token))

    ours = as_admin("mine", user=name.upper())
    assert ours.user_id != theirs.user_id and ours.user == name.upper()
    with pytest.raises(NotFound):
        server.client(ours.token).close_proposal(other.name, proposal)
    with pytest.raises(NotAllowed, match="server-wide admin"):
        as_admin("mine", user=everywhere.user)
    with pytest.raises(Ambiguous, match="different users"):
        maker(project)("wide", user=name, project=None)

    # A token's name alone is never refused, and gives the same stand-in each time.
    one, again = as_admin(everywhere.user), as_admin(everywhere.user)
    assert one.user_id == again.user_id != everywhere.user_id
    assert maker(project)(name, project=None).user == f"{name}-all-projects"


@on_sqlite
def test_a_server_wide_admin_brings_a_user_into_another_project(client, project):
    name = f"ana of {project.name}"
    made = [maker(project)(name, project=where) for where in (project.name, None)]
    made.insert(1, maker(Project.new(client))(name))

    assert len({token.user_id for token in made}) == 1


def test_the_local_owner_is_a_user(tmp_path):
    with closing(open_database(str(tmp_path / "local.db"))) as database:
        owner = Call(database, Caller(LOCAL_OWNER, "me", "admin"))
        own, other = (create_token(owner, CreateToken(name=n, role="reader")) for n in ("ME", "ci"))

    assert (own.user_id, own.user) == (LOCAL_OWNER, "me")
    assert other.user_id != LOCAL_OWNER


def test_a_restore_leaves_one_user_of_a_name(tmp_path):
    with (
        closing(open_database(str(tmp_path / "old.db"))) as source,
        closing(open_database(str(tmp_path / "new.db"))) as target,
    ):
        issue_admin(source, "ops"), issue_admin(target, "ops")
        backups.copy_into_empty(source, target)
        issue_admin(target, "ops")
        with target.read() as connection:
            users = [(token.user_id, token.user_name) for token in tokens.every(connection)]

    assert len(users) == 3 and len(set(users)) == 1


def test_earlier_tokens_each_become_a_user_of_their_own(new_database):
    past = "2020-01-01T00:00:00Z"
    before = {
        "a1": {"name": "ci", "project_id": "p"},
        "a2": {"name": "CI", "project_id": "p"},
        "a3": {"name": "ci", "project_id": "q"},
        "a4": {"name": "ci", "project_id": "p", "parent_id": "a1"},
        "b1": {"name": "ana", "project_id": "p", "revoked_at": past},
        "b2": {"name": "ana", "project_id": "p", "expires_at": past},
        "b3": {"name": "ana", "project_id": "p"},
        "c1": {"name": "ops"},
        "c2": {"name": "ops", "project_id": "q"},
    }
    with closing(Database(new_database())) as database:
        schema.migrate(database, "0002")
        with database.write() as connection:
            table = Table("tokens", MetaData(), autoload_with=connection)
            for key, fields in before.items():
                row = {"token_id": key, "token_hash": key.encode(), "created_at": past, **fields}
                connection.execute(table.insert().values(role="proposer", **row))
        schema.migrate(database)
        with database.read() as connection:
            after = {t.token_id: (t.user_id, t.user_name) for t in tokens.every(connection)}

    assert after == {
        "a1": ("a1", "ci-a1"),
        "a2": ("a2", "CI-a2"),
        "a3": ("a3", "ci"),
        "a4": ("a1", "ci-a1"),
        "b1": ("b1", "ana-b1"),
        "b2": ("b2", "ana-b2"),
        "b3": ("b3", "ana"),
        "c1": ("c1", "ops-c1"),
        "c2": ("c2", "ops-c2"),
    }
