"""The messages about local copies, and their routes, which only a local server has."""

from msgspec import Struct

from sovara_wire.codec import Request
from sovara_wire.endpoints import Endpoint, NoRequest


class CopyStatus(Struct, kw_only=True):
    url: str
    project: str
    """The name or ID by which it was asked for."""
    revision_id: str | None = None
    """None until the first fetch has ended, and after the copy was deleted."""
    lessons: int = 0
    last_contact: str | None = None
    queued: int = 0
    """Deliveries and outcomes that wait to be forwarded."""
    dropped: int = 0
    """Those that were lost because the queue was full."""
    last_error: str | None = None
    """Why the last contact failed, or why the copy was deleted."""


class CopyList(Struct):
    copies: list[CopyStatus]


class RemoveCopies(Request, kw_only=True):
    url: str


LIST_COPIES = Endpoint("GET", "/v1/copies", "admin", NoRequest, CopyList)
REMOVE_COPIES = Endpoint(
    "POST", "/v1/copies/remove", "admin", RemoveCopies, CopyList, repeatable=True
)
"""Its reply lists the copies that were removed."""
