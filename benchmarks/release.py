"""A server that runs the code of an earlier release, on a database of that release's schema."""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import copy_database
from tests.support.servers import Server, clean_environment

# The release runs this itself, so that its own client talks to its own server.
_STOCK = """
import sys
from pathlib import Path
from benchmarks.corpora import Writer
from tests.support.corpus import Project
from tests.support.servers import Server

stock, size, model = Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
with Server(stock, SOVARA_EMBEDDING_MODEL=model) as server, server.client() as client:
    client.create_project("bench")
    Project(client, "bench").publish_all(Writer(seed=size).lessons(size))
(stock / "token").write_text(server.token)
"""


def released_server_with_lessons(folder, size, options, *, embedded=True):
    """As `server_with_lessons`, with the same lessons, for the checkout in `options.release`."""
    checkout = options.release.resolve()
    if not (checkout / "server" / "sovara_server").is_dir():
        sys.exit(f"{checkout} is not a checkout of sovara.")
    # Without a safe path, Python would prefer the code in the current folder.
    its_code = {"PYTHONPATH": f"{checkout}:{checkout / 'server'}", "PYTHONSAFEPATH": "1"}
    model = "" if embedded else "none"
    name = f"{size}-release" if embedded else f"{size}-release-without-vectors"
    stock = options.stock.resolve() / name
    if not (stock / "token").exists():
        stock.mkdir(parents=True)
        command = [sys.executable, "-c", _STOCK, stock, str(size), model]
        subprocess.run(command, env=clean_environment(**its_code), check=True)
    server = Server(Path(tempfile.mkdtemp(dir=folder)), SOVARA_EMBEDDING_MODEL=model, **its_code)
    # Today's code has opened the server's first database, so the release gets another.
    own = Path(tempfile.mkdtemp(dir=folder))
    copy_database(stock, own)
    server.database, server.token = f"sqlite:///{own}/server.db", (stock / "token").read_text()
    return server
