"""How a server is reached: through which proxy, and trusting which certificates.

An `environment` stands in for the process's own variables, so that the local server can reach a
team server exactly as its caller would. Slow imports wait until they are needed, since the hook
imports this module.
"""

import os
from collections.abc import Callable, Mapping
from urllib.parse import urlsplit

from sovara_wire import __version__
from sovara_wire.errors import Usage

TYPE_CHECKING = False
if TYPE_CHECKING:
    import ssl
    from concurrent.futures import Future
    from typing import Any, TypeVar

    import httpx

    HttpT = TypeVar("HttpT", httpx.Client, httpx.AsyncClient)

HEADERS = {"User-Agent": f"sovara/{__version__}", "Content-Type": "application/json"}
_CONNECT_SECONDS = 10
_roots_on_their_way: "dict[tuple[str | None, str | None], Future[ssl.SSLContext]]" = {}


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    if host in ("localhost", "127.0.0.1"):
        return True
    from ipaddress import ip_address

    try:
        return ip_address(host).is_loopback
    except ValueError:
        return False


def proxy_for(url: str, environment: Mapping[str, str] | None = None) -> str | None:
    """By HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY. Loopback never goes through one."""
    if is_loopback(url):
        return None
    proxies, parts = _proxies(environment), urlsplit(url)
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    exceptions = proxies.get("no", "").split(",")
    if not proxy or any(_is_excepted(url, entry.strip().lower()) for entry in exceptions):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def trusted_roots(environment: Mapping[str, str] | None = None) -> "ssl.SSLContext":
    """Those in SSL_CERT_FILE, or else in SSL_CERT_DIR, or else certifi's."""
    source = _source_of_roots(os.environ if environment is None else environment)
    loading = _roots_on_their_way.pop(source, None)
    return loading.result() if loading else _load_roots(*source)


def load_roots_meanwhile(url: str) -> None:
    """For the next client. OpenSSL reads them on another core, while this one imports httpx."""
    if url.startswith("https:"):
        import ssl  # noqa: F401 - so that the thread has nothing left to do in Python
        from concurrent.futures import ThreadPoolExecutor

        source, pool = _source_of_roots(os.environ), ThreadPoolExecutor(1)
        _roots_on_their_way[source] = pool.submit(_load_roots, *source)
        pool.shutdown(wait=False)


def _source_of_roots(variables: Mapping[str, str]) -> tuple[str | None, str | None]:
    return variables.get("SSL_CERT_FILE"), variables.get("SSL_CERT_DIR")


def _load_roots(file: str | None, folder: str | None) -> "ssl.SSLContext":
    import ssl

    try:
        if folder and not file:
            return ssl.create_default_context(capath=folder)
        return ssl.create_default_context(cafile=file or _certifi_file())
    except OSError as error:
        raise Usage(
            f"The certificates in SSL_CERT_FILE can't be loaded: {error.strerror or error}.",
            hint="Set it to a file of PEM certificates, or unset it.",
        ) from error


def http_client(
    url: str, timeout: float, environment: Mapping[str, str] | None = None
) -> "httpx.Client":
    """For requests to `url`'s host. It follows no redirect."""
    import httpx

    return client_factory(httpx.Client, url, timeout, environment)()


def client_factory(
    kind: "type[HttpT]", url: str, timeout: float, environment: Mapping[str, str] | None = None
) -> "Callable[[], HttpT]":
    """Reads the certificates once, so that making each client is quick."""
    import httpx

    # Plain HTTP needs no TLS context, which takes longer to make than a request takes.
    # Given None, httpx makes none, and httpcore would make its default if it ever needed one.
    roots: Any = trusted_roots(environment) if url.startswith("https:") else None
    address = proxy_for(url, environment)
    proxy_roots = trusted_roots(environment) if str(address).startswith("https:") else None

    def make() -> "HttpT":
        try:
            return kind(
                headers=HEADERS,
                timeout=timeouts(timeout),
                follow_redirects=False,
                verify=roots,
                proxy=httpx.Proxy(address, ssl_context=proxy_roots) if address else None,
                trust_env=False,
            )
        except (ImportError, ValueError, httpx.InvalidURL) as error:
            # The error's own text may quote the proxy's password.
            raise Usage(
                "The proxy settings in the environment can't be used.",
                hint="HTTPS_PROXY, HTTP_PROXY and ALL_PROXY take an http:// or https:// URL, "
                "and NO_PROXY a list of hosts. A SOCKS proxy needs the package socksio, "
                "installed in the same environment as sovara.",
            ) from error

    return make


def timeouts(seconds: float) -> "httpx.Timeout":
    import httpx

    return httpx.Timeout(seconds, connect=min(seconds, _CONNECT_SECONDS))


def _proxies(environment: Mapping[str, str] | None) -> dict[str, str]:
    """By scheme, as urllib gives them. It and httpx can read only the process's own variables."""
    from urllib.request import getproxies, getproxies_environment

    if environment is None:
        return getproxies()
    found = {}
    for scheme in ("http", "https", "all", "no"):
        name = f"{scheme}_proxy"
        if value := environment.get(name, environment.get(name.upper())):
            found[scheme] = value
    if found or getproxies_environment():
        return found
    # With no variable set, macOS and Windows have system settings.
    return getproxies()


def _is_excepted(url: str, entry: str) -> bool:
    """Whether one entry of NO_PROXY names the URL's host, by httpx's rules."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    scheme, _, name = entry.rpartition("://")
    if not name or scheme not in ("", "all", parts.scheme):
        return False
    if name in ("*", host, parts.netloc):
        return True
    if scheme and not name.startswith("*"):
        return False
    # With a leading dot it names only subdomains.
    ending = "." + name.lstrip("*.")
    return host.endswith(ending) or parts.netloc.endswith(ending)


def _certifi_file() -> str:
    """Found without importing the package, which the hook has no time for."""
    from importlib.util import find_spec
    from pathlib import Path

    package = find_spec("certifi")
    assert package and package.origin
    return str(Path(package.origin).with_name("cacert.pem"))
