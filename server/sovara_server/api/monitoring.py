"""Request logs and Prometheus metrics. Neither holds users' text, so routes go by template."""

import json
import os
import sys
import time
from contextlib import suppress
from functools import lru_cache

import falcon
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from sovara_server.store.sql import timestamp

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)


class Monitor:
    """Falcon middleware."""

    def __init__(self, *, log: bool) -> None:
        self._log = log
        self._registry = CollectorRegistry()
        durations = Histogram(
            "sovara_request_seconds",
            "How long requests took. Its count is the number of requests.",
            ["method", "route", "status"],
            buckets=_SECONDS,
            registry=self._registry,
        )
        self._durations = lru_cache(maxsize=None)(durations.labels)

    def process_request(self, req: falcon.Request, resp: falcon.Response) -> None:
        req.context.started = time.perf_counter()

    def process_response(
        self, req: falcon.Request, resp: falcon.Response, resource: object, succeeded: bool
    ) -> None:
        context = req.context
        took = time.perf_counter() - getattr(context, "started", time.perf_counter())
        method = req.method if req.method in falcon.HTTP_METHODS else "OTHER"
        route = req.uri_template or getattr(context, "route", "unknown")
        status = resp.status_code
        self._durations(method, route, status).observe(took)
        if self._log and not (route in ("/healthz", "/readyz") and succeeded):
            entry = {
                "at": timestamp(),
                "method": method,
                "route": route,
                "status": status,
                "ms": round(took * 1_000, 2),
                "token_id": context.get("token_id"),
                "project_id": context.get("project_id"),
            }
            # A log on a full disk must not fail the request that it describes.
            with suppress(OSError):
                sys.stderr.write(json.dumps(entry) + "\n")

    def exposition(self) -> tuple[bytes, str]:
        """With several workers, the sum over all of them."""
        registry = self._registry
        if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
            registry = CollectorRegistry()
            MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
        return generate_latest(registry), CONTENT_TYPE_LATEST
