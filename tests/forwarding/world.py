"""One project in three real databases: a copy, its team server, and a server asked directly.

Lessons are published on the last and mirrored to the others, so all three have the same IDs.
"""

from sqlalchemy import select

from sovara_server.access.call import Caller, ProjectCall
from sovara_server.deliveries import forwarding
from sovara_server.deliveries.copy_call import CopyCall
from sovara_server.deliveries.retrieving import retrieve
from sovara_server.indexing.engine import Engine
from sovara_server.store import projects, tables
from sovara_wire import endpoints
from sovara_wire.retrieval import AgentCall, Retrieve
from tests.support.corpus import Project

CALLER = Caller("token", "admin", "reader")


class World:
    def __init__(self, direct, team, copy):
        self.direct, self.team, self.copy = direct, team, copy
        self.project = Project.new(direct.client)
        self.on_team = Project(team.client, self.project.name)
        self._engines = {each: Engine(each.database, "none") for each in (direct, copy)}
        # A real copy's database holds one project.
        with copy.database.write(durable=False) as connection:
            for table in (tables.forward_queue, tables.followers):
                connection.execute(table.delete())
        for server in (team, copy):
            with server.database.write(durable=False) as connection:
                connection.execute(tables.projects.insert(), self.rows(direct, tables.projects))
        self.mirror()

    def row(self, server):
        with server.database.connect() as connection:
            return projects.named(connection, self.project.name)

    def rows(self, server, table):
        chosen = select(table).where(table.c.project_id == self.row(server).project_id)
        with server.database.connect() as connection:
            return [row._asdict() for row in connection.execute(chosen)]

    def mirror(self):
        head = self.row(self.direct)
        shared = ("head_seq", "head_revision_id", "stored_settings")
        for server in (self.team, self.copy):
            with server.database.write(durable=False) as connection:
                ours = tables.projects.update().where(tables.projects.c.name == head.name)
                connection.execute(ours.values({name: getattr(head, name) for name in shared}))
                for table in (tables.revisions, tables.lesson_versions):
                    connection.execute(table.delete().where(table.c.project_id == head.project_id))
                    if rows := self.rows(self.direct, table):
                        connection.execute(table.insert(), rows)

    def ask(self, session, call=(), **fields):
        """Puts the same request to the copy and to the direct server."""
        request = Retrieve(session=session, call=AgentCall(**dict(call)), **fields)
        for server, kind in ((self.direct, ProjectCall), (self.copy, CopyCall)):
            retrieve(
                kind(server.database, CALLER, self.row(server)), self._engines[server], request
            )

    def send(self, batch):
        return self.team.client.call(endpoints.FORWARD, batch, project=self.project.name)

    def forward(self, send=None):
        return forwarding.forward(self.copy.database, self.row(self.copy), send or self.send)

    def drain(self):
        while self.forward():
            pass

    def backlog(self):
        return forwarding.backlog(self.copy.database)
