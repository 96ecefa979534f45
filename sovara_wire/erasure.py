"""The messages about erasing a text. No reply holds the text."""

from msgspec import Struct

from sovara_wire.codec import Request


class Erase(Request, kw_only=True):
    text: str
    dry_run: bool = False


class Erased(Struct, kw_only=True):
    records: dict[str, int]
    """How many records of each kind change, such as `{"trace steps": 3}`."""
    lesson_ids: list[str]
    """The lessons whose past versions change."""
    proposal_ids: list[str]
    """The open and closed proposals that get a new revision."""
    erasure_id: str | None = None
    """None in a dry run. Each replacement starts with `erased-` and this ID's first six digits."""


class Erasure(Struct):
    erasure_id: str
    author: str
    erased_at: str


class Erasures(Struct):
    erasures: list[Erasure]
