"""How a server is reached: through which proxy, and trusting which certificates.

The CLI and the hook share this. httpx is imported only when its client is asked for.
"""

import os
import ssl
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.request import getproxies

from sovara_cli.client.settings import is_loopback
from sovara_wire import __version__
from sovara_wire.errors import Usage

if TYPE_CHECKING:
    import httpx

HEADERS = {"User-Agent": f"sovara/{__version__}", "Content-Type": "application/json"}
_CONNECT_SECONDS = 10


def may_need_proxy(url: str) -> bool:
    """If so, httpx decides, by HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY."""
    return not is_loopback(url) and bool(getproxies().keys() & {"http", "https", "all"})


def trusted_roots() -> ssl.SSLContext:
    """Those in SSL_CERT_FILE, or else in SSL_CERT_DIR, or else certifi's."""
    file, folder = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
    try:
        if folder and not file:
            return ssl.create_default_context(capath=folder)
        return ssl.create_default_context(cafile=file or _certifi_file())
    except OSError as error:
        raise Usage(
            f"The certificates in SSL_CERT_FILE can't be loaded: {error.strerror or error}.",
            hint="Set it to a file of PEM certificates, or unset it.",
        ) from error


def http_client(url: str, timeout: float) -> "httpx.Client":
    """For requests to `url`'s host. It follows no redirect."""
    import httpx

    # Plain HTTP has no use for root certificates, which take longer to load than a request takes.
    roots = url.startswith("https:") and trusted_roots()
    try:
        return httpx.Client(
            headers=HEADERS,
            timeout=httpx.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
            follow_redirects=False,
            verify=roots,
            trust_env=may_need_proxy(url),
        )
    except (ImportError, ValueError, httpx.InvalidURL) as error:
        # The error's own text may quote the proxy's password.
        raise Usage(
            "The proxy settings in the environment can't be used.",
            hint="HTTPS_PROXY, HTTP_PROXY and ALL_PROXY take an http:// or https:// URL, and "
            "NO_PROXY a list of hosts. A SOCKS proxy needs the package socksio beside sovara.",
        ) from error


def _certifi_file() -> Path:
    """Found without importing the package, which the hook has no time for."""
    package = find_spec("certifi")
    assert package and package.origin
    return Path(package.origin).with_name("cacert.pem")
