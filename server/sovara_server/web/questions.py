"""Forms that only ask. They are posted, since a long question doesn't fit in an address."""

from sovara_server.web import drafts
from sovara_server.web.visit import Visit

ACTIONS = ("ask", "search")
# Well within what servers and proxies accept, even when it is inside a sign-in address.
_LONGEST_ADDRESS = 2_000


def asked(visit: Visit, name: str) -> str:
    return visit.form.get(name, visit.query(name)).strip()


def go_to_answer(visit: Visit, page: str, fields: dict[str, str], **query: str) -> None:
    """A short question goes in the address, which can then be shared. A long one is a draft."""
    address = visit.url(page, **query, **fields)
    if len(address) > _LONGEST_ADDRESS:
        address = visit.url(page, **query, kept=drafts.keep(visit, fields))
    visit.go(address)
