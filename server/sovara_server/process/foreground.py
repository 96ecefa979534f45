"""`sovara server run`."""

import os
import sys
import tempfile
from contextlib import ExitStack, closing
from functools import partial
from ipaddress import ip_address
from typing import Any

from sovara_server.process import serving
from sovara_server.process.serving import Tls
from sovara_server.store.database import Database
from sovara_server.store.schema import VERSIONS, migrate
from sovara_wire.server_settings import ServerSettings


def open_database(location: str) -> Database:
    """Migrated to this release's schema, and usable only while it has that schema."""
    with closing(Database(location)) as database:
        migrate(database)
    return Database(location, VERSIONS[-1])


def run(location: str, host: str, port: int, workers: int, tls: Tls | None) -> None:
    if tls is not None:
        tls.check()
    # Asked first too: the port's holder may be an older release, still using this database.
    serving.claim_port(host, port)
    open_database(location).close()
    host, port = serving.claim_port(host, port)
    if tls is None and not ip_address(host).is_loopback:
        _say(
            "This is plain HTTP beyond loopback: put a proxy with TLS in front, or pass --tls-cert."
        )
    shown = f"[{host}]" if ":" in host else host
    _say(f"sovara is serving at {'https' if tls else 'http'}://{shown}:{port}")
    with ExitStack() as stack:
        if workers > 1:
            shared = stack.enter_context(tempfile.TemporaryDirectory(prefix="sovara-metrics-"))
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = shared
        serving.serve(partial(_application, location), host, port, workers=workers, tls=tls)


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _application(location: str) -> Any:
    from sovara_server.api.app import Api
    from sovara_server.web.site import with_pages

    database = Database(location, VERSIONS[-1])
    return with_pages(Api(database, ServerSettings.from_environment(), log_requests=True))
