"""A form that is sent twice, as by a double click, is carried out once.

Each form on a page has a key of its own. The second sending gets the first one's answer, with its
cookies, since a browser drops the first answer unread.
"""

from collections.abc import Callable

import msgspec

from sovara_server.web.visit import Visit
from sovara_wire.errors import SovaraError


class _Answer(msgspec.Struct):
    location: str
    cookies: dict[str, str]


def once(visit: Visit, act: Callable[[], None]) -> None:
    key = visit.form.get("once")
    if not key or visit.call is None:
        return act()
    sent = msgspec.json.encode([visit.req.path, visit.form])
    receipt = visit.call.receipt = visit.receipt(key, sent)
    has_answered = False

    def carry_out() -> bytes:
        nonlocal has_answered
        act()
        has_answered = True
        location = visit.resp.get_header("Location") or visit.here()
        return msgspec.json.encode(_Answer(location, visit.changed_cookies()))

    try:
        reply = receipt.once(carry_out)
    except SovaraError:
        # It may have been refused only because the first sending had just changed things.
        if receipt.is_stored or not receipt.exists():
            raise
        reply = receipt.once(carry_out)
    if not has_answered:
        first = msgspec.json.decode(reply, type=_Answer)
        for purpose, value in first.cookies.items():
            visit.cookie(purpose).set(value)
        visit.go(first.location)
    return None
