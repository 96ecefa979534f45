"""The OpenAPI description, made from the table of endpoints and the wire types."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec

from sovara_server.api import otlp
from sovara_server.api.routes import Route
from sovara_wire import __version__
from sovara_wire.endpoints import NoRequest
from sovara_wire.projects import Health

_TEXT = {"description": "Done.", "content": {"text/plain": {"schema": {"type": "string"}}}}


class Problem(msgspec.Struct):
    """Some codes add fields, such as the current revisions or the conflicts."""

    code: str
    message: str
    hint: str | None


class Failure(msgspec.Struct):
    error: Problem


def describe(routes: Sequence[Route]) -> dict[str, Any]:
    used = [kind for route in routes for kind in (route.endpoint.request, route.endpoint.reply)]
    kinds = [kind for kind in dict.fromkeys([Failure, Health, *used]) if kind is not NoRequest]
    references, components = msgspec.json.schema_components(
        kinds, ref_template="#/components/schemas/{name}"
    )
    schemas = dict(zip(kinds, references, strict=True))
    paths: dict[str, dict[str, Any]] = {
        "/healthz": _public("Say that the server is up.", schemas[Health]),
        "/readyz": _public("Say whether the server can use its database.", schemas[Health]),
        "/metrics": {"get": {"summary": "Prometheus metrics.", "responses": {"200": _TEXT}}},
        "/openapi.json": _public("Describe every route.", {"type": "object"}),
    }
    for path in paths.values():
        path["get"]["responses"]["default"] = {
            "description": "An error.",
            **_json(schemas[Failure]),
        }
    for route in routes:
        operation = _operation(route, schemas, components)
        paths.setdefault(route.endpoint.path, {})[route.endpoint.method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "sovara", "version": __version__},
        "security": [{"token": []}],
        "paths": paths | otlp.described(),
        "components": {
            "schemas": components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(route: Route, schemas: dict[Any, Any], components: dict[str, Any]) -> dict[str, Any]:
    endpoint = route.endpoint
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        for name in re.findall(r"{(\w+)}", endpoint.path)
    ]
    operation: dict[str, Any] = {
        "operationId": route.name,
        "summary": route.service.__doc__,
        "description": f"Needs the {endpoint.role} role.",
        "parameters": parameters,
        "responses": {
            "200": {"description": "Done.", **_json(schemas[endpoint.reply])},
            "default": {"description": "An error.", **_json(schemas[Failure])},
        },
    }
    if endpoint.request is not NoRequest:
        shape = components[endpoint.request.__name__]
        if endpoint.method == "GET":
            fields = shape["properties"].items()
            parameters += [{"name": name, "in": "query", "schema": kind} for name, kind in fields]
        else:
            required = bool(shape.get("required"))
            operation["requestBody"] = {"required": required, **_json(schemas[endpoint.request])}
    return operation


def _public(summary: str, schema: dict[str, Any]) -> dict[str, Any]:
    responses = {"200": {"description": "Done.", **_json(schema)}}
    return {"get": {"summary": summary, "security": [], "responses": responses}}


def _json(schema: dict[str, Any]) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema}}}
