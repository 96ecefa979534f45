"""What the server says of itself."""

from sovara_server.access.call import Call
from sovara_server.indexing.engine import Engine
from sovara_server.language_model.gateway import Gateway
from sovara_server.services import serves
from sovara_wire import __version__, endpoints
from sovara_wire.projects import Identity, ServerStatus
from sovara_wire.retrieval import ModelStatus


@serves(endpoints.SERVER_STATUS)
def server_status(call: Call, engine: Engine, gateway: Gateway) -> ServerStatus:
    """Show the server's version, who is calling, and its models."""
    caller = call.caller
    user = Identity(caller.user, caller.role, None if caller.name == caller.user else caller.name)
    return ServerStatus(__version__, user, engine.model.status(), gateway.name)


@serves(endpoints.FETCH_MODEL)
def fetch_model(call: Call, engine: Engine) -> ModelStatus:
    """Start to download the embedding model if need be, and show how far it is."""
    return engine.model.status(fetch=True)
