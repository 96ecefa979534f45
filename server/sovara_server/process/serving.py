"""Serving a WSGI application with Granian."""

import atexit
import gc
import multiprocessing
import os
import socket
import sys
import threading
from collections.abc import Callable
from functools import partial
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, NamedTuple

from granian import Granian
from granian.constants import HTTPModes, Interfaces, SSLProtocols
from granian.log import LogLevels
from granian.server import MTServer

from sovara_wire.errors import Invalid

THREADS = 16
# A sidecar has these too, for requests that wait for its team server.
RELAY_THREADS = 48
_SWITCH_SECONDS = 0.0005
# How long requests that are under way may hold up a stop.
_STOP_SECONDS = 30


class Tls(NamedTuple):
    certificate: Path
    key: Path

    def check(self) -> None:
        """Here, since a worker could only crash on them."""
        import ssl

        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(*self, password=lambda: "")
        except OSError as error:
            raise Invalid(
                f"Can't use {self.certificate} with {self.key}: {error.strerror}.",
                hint="Give a PEM certificate chain, and its unencrypted private key.",
            ) from error


def claim_port(host: str, port: int) -> tuple[str, int]:
    """An address that nothing listens on, with port 0 made a real one.

    Granian neither reports the port behind 0 nor refuses to share one that is in use.
    """
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        with socket.create_server((str(address[0]), port), family=family) as probe:
            bound: tuple[str, int] = probe.getsockname()[:2]
            return bound
    except UnicodeError as error:
        raise Invalid(f"{host!r} is not a host's name.", hint="Choose another --host.") from error
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise Invalid(
            f"Can't listen on {host} port {port}: {cause}.", hint="Choose another --host or --port."
        ) from error


def serve(
    load: Callable[[], Any],
    host: str,
    port: int,
    *,
    workers: int = 1,
    threads: int = THREADS,
    tls: Tls | None = None,
) -> None:
    """Serve until told to stop. One worker runs in this process, and ends it.

    Each of several workers is a process that runs `load`, which must therefore be picklable.
    """
    # One product of a matrix and a vector gains nothing from more threads, and they spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    is_alone = workers == 1
    server = (_OneProcess if is_alone else Granian)(
        "sovara",
        address=host,
        port=port,
        interface=Interfaces.WSGI,
        http=HTTPModes.http1,
        websockets=False,
        workers=workers,
        blocking_threads=threads,
        ssl_cert=tls.certificate if tls else None,
        ssl_key=tls.key if tls else None,
        ssl_protocol_min=SSLProtocols.tls12,
        log_level=LogLevels.error,
        workers_kill_timeout=None if is_alone else _STOP_SECONDS,
    )
    server.serve(target_loader=partial(_load_in_worker, load), wrap_loader=False)


class _OneProcess(MTServer):
    """Granian's server whose workers are threads.

    Its usual one would add a parent and a resource tracker: two more interpreters, and 40 MB.
    """

    def _check_gil(self) -> None:
        """Several workers would compete for the interpreter's lock, but there is only one."""

    def signal_handler_reload(self, *_: Any, **__: Any) -> None:
        """SIGHUP would start a second application beside the first, in the same process."""

    def shutdown(self, exit_code: int = 0) -> None:
        # A thread can't be killed, so a request that hangs is ended with the process.
        threading.Timer(_STOP_SECONDS, os._exit, [1]).start()
        try:
            super().shutdown(exit_code)  # type: ignore[no-untyped-call]
        except SystemExit:
            exit_code = 1
        # Python's own exit aborts if it meets a thread that is inside the embedding model.
        atexit._run_exitfuncs()
        os._exit(exit_code)


def _load_in_worker(load: Callable[[], Any]) -> Any:
    if parent := multiprocessing.parent_process():
        threading.Thread(target=_exit_with, args=[parent], daemon=True).start()
    # After each call to the database, a request waits this long for a thread that is computing.
    sys.setswitchinterval(_SWITCH_SECONDS)
    # Imports make many objects and no garbage, so no collection need ever look at them.
    gc.disable()
    application = load()
    gc.freeze()
    # An index is millions of objects with no cycles, and a full collection of them stalls everyone.
    gc.set_threshold(20_000, 20, 50)
    gc.enable()
    return application


def _exit_with(parent: BaseProcess) -> None:
    """Otherwise `kill -9` of the parent would leave its workers serving."""
    parent.join()
    os._exit(1)
