"""How a caller asks the local server to answer from its copy of a team's project.

The hook imports this, so it uses only light modules of the standard library.
"""

import json
import os

from sovara_wire.errors import Invalid
from sovara_wire.named_tuple import NamedTuple

HEADER = "Sovara-Follow"
_CONNECTION_VARIABLES = frozenset(
    ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR")
)


class Upstream(NamedTuple):
    """A team server, and how the caller reaches it."""

    url: str
    token: str
    environment: dict[str, str]
    """The caller's proxy and certificate variables. The local server may have others."""


def connection_environment() -> dict[str, str]:
    """This process's part of `Upstream.environment`."""
    return {
        # The local server has another working directory.
        name: os.path.abspath(value) if value and name.startswith("SSL_") else value  # noqa: PTH100
        for name, value in os.environ.items()
        if name.upper() in _CONNECTION_VARIABLES
    }


def encode(upstream: Upstream) -> str:
    """The header's value: JSON in URL-safe base64."""
    from binascii import b2a_base64

    fields = {"url": upstream.url, "token": upstream.token, "environment": upstream.environment}
    encoded = b2a_base64(json.dumps(fields).encode(), newline=False).decode()
    return encoded.replace("+", "-").replace("/", "_")


def decode(header: str) -> Upstream:
    from binascii import a2b_base64

    try:
        fields = json.loads(a2b_base64(header.replace("-", "+").replace("_", "/") + "=="))
        url, token, environment = fields["url"], fields["token"], fields.get("environment", {})
        if not all(isinstance(text, str) for text in (url, token, *environment.values())):
            raise TypeError
    except (ValueError, LookupError, TypeError, AttributeError):
        # The cause may quote the token.
        raise Invalid(
            f"The header {HEADER} can't be read.",
            hint='It is URL-safe base64 of the JSON {"url", "token", "environment"}.',
        ) from None
    return Upstream(url.rstrip("/"), token, environment)
