"""What a person typed and has not saved, carried from one page to the next.

The pages have no script, so the server holds a draft for a day, sealed under a key that only the
next page's address has. That page finds it in `visit.form`, as it would a refused form.
"""

import secrets
from urllib.parse import urlencode

import msgspec

from sovara_server.corpus import ids
from sovara_server.web.visit import Visit, parse_form
from sovara_wire import limits
from sovara_wire.errors import NotSignedIn, TooLarge

_MOST_MIB = 8
_OF_ONE_SENDING = ("csrf", "once")
_NOT_TYPED = (
    *_OF_ONE_SENDING,
    "do",
    "token",
    "unsent",
    "old_title",
    "opened",
    "offered",
    "replaces",
    "row",
)
_CHOICES = ("on", "production", "proposal", "own")
_SESSION_ENDED = "Your session had ended, so nothing was changed. You can now try again."


def keep(visit: Visit, fields: dict[str, str]) -> str | None:
    """The value for `kept` in the next page's address, if there is anything to keep."""
    if not fields:
        return None
    key, encoded = secrets.token_hex(16), msgspec.json.encode(fields)
    if len(encoded) > _MOST_MIB * limits.MIB:
        raise TooLarge(f"What you typed is over the limit of {_MOST_MIB} MiB.")
    visit.note("draft", key).keep(encoded)
    return key


def restore(visit: Visit) -> None:
    """Put the draft that the address names into `visit.form`."""
    key = visit.query("kept")
    if key and visit.call is not None and (kept := visit.note("draft", key).kept()):
        visit.form = msgspec.json.decode(kept, type=dict[str, str])
        # Only a form that was never carried out still has its action.
        if "do" in visit.form:
            visit.error = NotSignedIn(_SESSION_ENDED)


def unsent(visit: Visit) -> dict[str, str]:
    """The form that an ended session sent, whether it came now or through the sign-in form."""
    if visit.form.get("do") == "sign-in":
        return parse_form(visit.form.get("unsent", "").encode())
    return {name: text for name, text in visit.form.items() if name not in _OF_ONE_SENDING}


def packed(visit: Visit) -> str:
    """That form as one value, for the sign-in form to carry."""
    return urlencode(unsent(visit))


def texts(visit: Visit) -> list[str]:
    """What was typed, for a person to copy when its own page can't be shown."""
    return [
        text
        for name, text in unsent(visit).items()
        if text.strip() and name not in _NOT_TYPED and text not in _CHOICES
        if not ids.is_whole(text)
    ]
