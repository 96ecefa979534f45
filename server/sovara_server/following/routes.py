"""The services that only a local server has, for its user's copies."""

from sovara_server.access.call import Call
from sovara_server.following.copies import Copies
from sovara_wire.copies import CopyList, RemoveCopies


def list_copies(call: Call, copies: Copies) -> CopyList:
    """List the local copies of teams' projects."""
    call.caller.require_server_wide("list the local copies")
    return CopyList(copies.status())


def remove_copies(call: Call, copies: Copies, request: RemoveCopies) -> CopyList:
    """Delete the local copies of one team server's projects."""
    call.caller.require_server_wide("remove local copies")
    return CopyList(copies.remove(request.url))
