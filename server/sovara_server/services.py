"""Binding a service, which is a plain function, to the endpoint that it answers."""

from collections.abc import Callable
from typing import Any, ParamSpec

from sovara_wire.endpoints import ENDPOINTS, Endpoint, ReplyT

P = ParamSpec("P")
Service = Callable[..., Any]
SERVICES: dict[Endpoint[Any, Any], Service] = {}


def serves(endpoint: Endpoint[Any, ReplyT]) -> Callable[[Callable[P, ReplyT]], Callable[P, ReplyT]]:
    """The function takes the `Call` first, and the rest by name.

    Those are `request`, the names in the endpoint's path other than `project`, and whichever
    it needs of the server's parts: `engine`, `gateway`, `jobs` and `sessions`.
    """

    def bind(service: Callable[P, ReplyT]) -> Callable[P, ReplyT]:
        if endpoint not in ENDPOINTS.values():
            raise ValueError(f"{endpoint.path} must be declared above `endpoints.ENDPOINTS`.")
        if endpoint in SERVICES:
            raise ValueError(f"{endpoint.method} {endpoint.path} already has a service.")
        SERVICES[endpoint] = service
        return service

    return bind
