"""`sovara server run`."""

import atexit
import os
import socket
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, closing, suppress
from functools import partial
from ipaddress import ip_address
from typing import Any

from sovara_server.corpus import validation
from sovara_server.process import serving
from sovara_server.process.serving import Tls
from sovara_server.store.database import Database
from sovara_server.store.schema import VERSIONS, migrate
from sovara_wire.connecting import http_client
from sovara_wire.errors import Usage
from sovara_wire.following import Upstream
from sovara_wire.home import Home, take_lock
from sovara_wire.server_settings import ServerSettings

# A sidecar that was just killed may take a moment to go.
_LOCK_SECONDS = 2
_PROBE_SECONDS = 0.02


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
    host, port = _announce(host, port, tls)
    with ExitStack() as stack:
        if workers > 1:
            shared = stack.enter_context(tempfile.TemporaryDirectory(prefix="sovara-metrics-"))
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = shared
        serving.serve(partial(_application, location), host, port, workers=workers, tls=tls)


def follow(upstream: Upstream, project: str | None, host: str, port: int, tls: Tls | None) -> None:
    """Serve as a sidecar. The team server need not be there yet."""
    if tls is not None:
        tls.check()
    if project is not None:
        validation.check_name("SOVARA_PROJECT", project)
    # Here, since a worker could only crash on bad proxy or certificate settings.
    http_client(upstream.url, 1).close()
    home = Home()
    home.create()
    if take_lock(home.sidecar_lock, _LOCK_SECONDS) is None:
        raise Usage(
            f"Another sidecar keeps its copies in {home.sidecar_copies}.",
            hint="Give each one a SOVARA_HOME of its own.",
        )
    host, port = _announce(host, port, tls)
    _say(f"This sidecar follows {upstream.url}, and keeps its copies in {home.sidecar_copies}")
    threads = serving.THREADS + serving.RELAY_THREADS
    serving.serve(partial(_sidecar, home, upstream, project), host, port, threads=threads, tls=tls)


def _announce(host: str, port: int, tls: Tls | None) -> tuple[str, int]:
    host, port = serving.claim_port(host, port)
    if tls is None and not ip_address(host).is_loopback:
        _say(
            "Other computers can reach this server over unencrypted HTTP. Put a proxy with TLS in "
            "front, or pass --tls-cert."
        )
    threading.Thread(target=_say_once_listening, args=(host, port, tls), daemon=True).start()
    return host, port


def _say_once_listening(host: str, port: int, tls: Tls | None) -> None:
    """A script may send its first request as soon as it reads this line."""
    reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    while True:
        with suppress(OSError), socket.create_connection((reachable, port), timeout=1):
            break
        time.sleep(_PROBE_SECONDS)
    shown = f"[{host}]" if ":" in host else host
    _say(f"sovara is serving at {'https' if tls else 'http'}://{shown}:{port}")


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _sidecar(home: Home, upstream: Upstream, project: str | None) -> Any:
    from sovara_server.process import sidecar

    return sidecar.application(home, upstream, project)


def _application(location: str) -> Any:
    from sovara_server.api.app import Api
    from sovara_server.trials.watching import start_watching
    from sovara_server.web.site import with_pages
    from sovara_server.webhooks.polling import start_sending

    database = Database(location, VERSIONS[-1])
    # So that SQLite folds its log into the database's one file. The handlers run last to first.
    atexit.register(database.close)
    atexit.register(start_sending(database))
    atexit.register(start_watching(database))
    return with_pages(Api(database, ServerSettings.from_environment(), log_requests=True))
