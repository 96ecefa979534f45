"""Each endpoint, with the service that is bound to it.

Most services are imported only when a request needs one, since a hook may be waiting for the start.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from inspect import signature
from pkgutil import iter_modules
from typing import Any

import sovara_server
from sovara_server.services import SERVICES, Service
from sovara_wire.endpoints import ENDPOINTS, Endpoint

# The first two import this module, and the store's migrations are slow to import.
_WITHOUT_SERVICES = ("sovara_server.process", "sovara_server.web", "sovara_server.store")


@dataclass(frozen=True)
class Route:
    name: str
    endpoint: Endpoint[Any, Any]
    own_service: Service | None = None
    """For an endpoint that is not in the table."""

    @cached_property
    def service(self) -> Service:
        if self.own_service:
            return self.own_service
        if self.endpoint not in SERVICES:
            all_routes()
        service = SERVICES[self.endpoint]
        # Another thread may be halfway through that module, and this waits for it.
        import_module(service.__module__)
        return service

    @cached_property
    def parameters(self) -> frozenset[str]:
        return frozenset(signature(self.service).parameters)


ROUTES = tuple(Route(name, endpoint) for name, endpoint in ENDPOINTS.items())


def _import_services() -> None:
    """Importing a module binds its services, so a new one needs no mention here."""
    for package in iter_modules(sovara_server.__path__, "sovara_server."):
        if package.ispkg and package.name not in _WITHOUT_SERVICES:
            for module in iter_modules(import_module(package.name).__path__, f"{package.name}."):
                import_module(module.name)


@cache
def all_routes() -> tuple[Route, ...]:
    """With every service imported."""
    _import_services()
    if unserved := [name for name, endpoint in ENDPOINTS.items() if endpoint not in SERVICES]:
        raise LookupError(f"No function has @serves for: {', '.join(unserved)}.")
    return ROUTES
