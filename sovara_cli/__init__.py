"""The sovara command and its Python API: `from sovara_cli import Client`."""

# Not imported from `typing`, and the rest is lazy: every command starts through this file.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from sovara_cli.client.api import Client
    from sovara_cli.client.async_client import AsyncClient
    from sovara_wire.errors import SovaraError

__all__ = ["AsyncClient", "Client", "SovaraError"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name == "AsyncClient":
        from sovara_cli.client.async_client import AsyncClient

        return AsyncClient
    from sovara_cli.client.api import Client
    from sovara_wire.errors import SovaraError

    return Client if name == "Client" else SovaraError
