"""The table of endpoints agrees with the services and the pages that read it."""

import re
from pathlib import Path
from typing import get_type_hints

import pytest

from sovara_server import web
from sovara_server.access.call import Call, ProjectCall
from sovara_server.api.routes import all_routes
from sovara_server.services import SERVICES, serves
from sovara_wire.endpoints import APPLY, ENDPOINTS, NoRequest

PARTS = {"engine", "gateway", "jobs", "sessions", "personal"}


@pytest.mark.parametrize("name", ENDPOINTS)
def test_each_endpoint_has_a_service_of_its_own_types(name):
    (route,) = (route for route in all_routes() if route.name == name)
    endpoint, types = ENDPOINTS[name], get_type_hints(route.service)
    in_path = set(re.findall(r"{(\w+)}", endpoint.path))

    assert types.pop("return") is endpoint.reply
    assert types.pop("request", NoRequest) is endpoint.request
    assert types.pop("call") is (ProjectCall if "project" in in_path else Call)
    assert types.keys() - PARTS == in_path - {"project"}


def test_no_two_endpoints_share_a_method_and_a_path():
    assert len({(each.method, each.path) for each in ENDPOINTS.values()}) == len(ENDPOINTS)


def test_an_endpoint_takes_only_one_service():
    all_routes()
    with pytest.raises(ValueError, match="already has a service"):
        serves(APPLY)(print)


def test_an_endpoint_without_a_service_is_named(monkeypatch):
    all_routes()
    monkeypatch.delitem(SERVICES, APPLY)
    with pytest.raises(LookupError, match="for: apply"):
        all_routes.__wrapped__()


def test_the_pages_ask_only_about_endpoints_that_exist():
    sources = [file for file in Path(web.__path__[0]).rglob("*") if file.suffix in (".html", ".py")]
    asked = {name for file in sources for name in re.findall(r'\.can\("(\w+)"', file.read_text())}
    assert "apply" in asked
    assert asked <= ENDPOINTS.keys()
