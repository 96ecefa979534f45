"""Each endpoint, with the service that is bound to it."""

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
    service: Service

    @cached_property
    def parameters(self) -> frozenset[str]:
        return frozenset(signature(self.service).parameters)


def _import_services() -> None:
    """Importing a module binds its services, so a new one needs no mention here."""
    for package in iter_modules(sovara_server.__path__, "sovara_server."):
        if package.ispkg and package.name not in _WITHOUT_SERVICES:
            for module in iter_modules(import_module(package.name).__path__, f"{package.name}."):
                import_module(module.name)


@cache
def all_routes() -> tuple[Route, ...]:
    _import_services()
    if unserved := [name for name, endpoint in ENDPOINTS.items() if endpoint not in SERVICES]:
        raise LookupError(f"No function has @serves for: {', '.join(unserved)}.")
    return tuple(Route(name, endpoint, SERVICES[endpoint]) for name, endpoint in ENDPOINTS.items())
