"""The real application and database behind the real client, without sockets, for speed."""

import httpx

from sovara_cli import Client
from sovara_server.access.tokens import issue_admin
from sovara_server.api.app import Api
from sovara_server.process.foreground import open_database
from sovara_wire.server_settings import ServerSettings
from tests.support.databases import open_migrated


class InProcessServer:
    def __init__(self, location, embedding_model="none"):
        self.location, self._embedding_model = location, embedding_model
        self.database = open_migrated(location)
        self.client = Client("http://127.0.0.1", issue_admin(self.database, "admin"))
        self._connect()

    def _connect(self):
        api = Api(self.database, ServerSettings(embedding_model=self._embedding_model))
        self.client.close()
        self.client._transport.http = httpx.Client(transport=httpx.WSGITransport(api.wsgi()))

    def restart(self):
        """Lose all but the database."""
        self.database.close()
        self.database = open_database(self.location)
        self._connect()

    def close(self):
        self.client.close()
        self.database.close()
