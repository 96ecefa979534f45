"""The servers and the database under test, all started here and on loopback."""

import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from soak.journal import PATIENCE_SECONDS
from tests.support.postgres import Cluster
from tests.support.servers import SOVARA, Server, clean_environment

PROJECT = "soak"
REPLICAS = {"sqlite": 1, "postgresql": 3}


class Deployment(NamedTuple):
    servers: list
    cluster: Cluster | None = None

    @property
    def database(self):
        return self.servers[0].database

    def problems(self, other_logs=()):
        """What `sovara server check` and the servers' own logs find wrong."""
        done = subprocess.run(
            [*SOVARA, "server", "check", "--database", self.database],
            env=clean_environment(SOVARA_HOME=self.servers[0].environment["SOVARA_HOME"]),
            capture_output=True,
            text=True,
            timeout=10 * PATIENCE_SECONDS,
        )
        if done.returncode != 0:
            yield f"`sovara server check` exited {done.returncode}: {done.stdout}{done.stderr}"
        for log in [*(server.log for server in self.servers), *other_logs]:
            if "Traceback" in log.read_text(errors="replace"):
                yield f"{log} holds a traceback"


@contextmanager
def deployed(kind, folder, *, warm=False):
    """`warm` forks each server from a process that has done the imports, to restart sooner."""
    with ExitStack() as stack:
        cluster = None
        if kind == "postgresql":
            cluster = Cluster()
            stack.enter_context(_reserved(cluster.port))
            stack.push(cluster)
            cluster.start()
        database = cluster.new_database() if cluster else None
        servers = []
        for _ in range(REPLICAS[kind]):
            server = Server(folder, database, warm=warm)
            servers.append(server)
            stack.enter_context(_reserved(server.port))
            stack.callback(_end, server)
        start_together(servers)
        with servers[0].client() as client:
            client.create_project(PROJECT)
        yield Deployment(servers, cluster)


def start_together(servers):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda server: server.start(PATIENCE_SECONDS), servers))


def _end(server):
    # Once a process has been waited for, its ID may be someone else's.
    if server.process is not None and server.process.returncode is None:
        server.kill()


@contextmanager
def _reserved(port):
    """Keeps the system from giving the port away while its server is down."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", port))
        yield
