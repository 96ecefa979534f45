"""Another process's variables choose the route that they would choose there."""

import httpx
import pytest

from sovara_wire.connecting import http_client, proxy_for
from sovara_wire.errors import Usage

URLS = ["https://example.com", "https://a.example.com:8443", "http://notexample.com"]
URLS += ["https://192.0.2.1", "https://[2001:db8::1]"]


@pytest.mark.parametrize(
    "no_proxy",
    [
        *["", "*", "other, *", "example.com", ".example.com", "EXAMPLE.com", "example.com:8443"],
        *["example.com:1", "https://example.com", "http://example.com", "192.0.2.1", "2001:db8::1"],
    ],
)
def test_the_route_is_the_one_that_httpx_would_choose(monkeypatch, no_proxy):
    given = {"https_proxy": "127.0.0.1:1", "all_proxy": "http://127.0.0.1:2", "no_proxy": no_proxy}
    routes = [proxy_for(url, given) for url in URLS]
    for name, value in given.items():
        monkeypatch.setenv(name, value)
    assert [proxy_for(url) for url in URLS] == routes
    with httpx.Client(verify=False) as http:
        direct = [http._transport_for_url(httpx.URL(url)) is http._transport for url in URLS]
    assert [route is None for route in routes] == direct


def test_given_variables_replace_those_of_the_process(monkeypatch, tmp_path):
    monkeypatch.setenv("https_proxy", "http://127.0.0.1:1")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))
    assert proxy_for(URLS[0], {}) is None
    assert proxy_for(URLS[0], {"HTTPS_PROXY": "127.0.0.1:2"}) == "http://127.0.0.1:2"
    http_client(URLS[0], 1, {}).close()
    with pytest.raises(Usage, match="SSL_CERT_FILE"):
        http_client(URLS[0], 1)
