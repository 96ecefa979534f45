"""Asking the person before an assistant publishes lessons.

It needs no server, so a slow one doesn't let a publication through unasked.
"""

from sovara_cli.assistants.hook.event import Event, Reply
from sovara_cli.assistants.hook.session import Session

_ASK_BEFORE_PUBLISHING = (
    "This command publishes lessons to everyone who uses the sovara project, "
    "tries them on a share of its agents, or approves that in the user's name."
)
_PAUSE_BEFORE_PUBLISHING = (
    f"Paused: {_ASK_BEFORE_PUBLISHING} If the user has approved this very change, repeat the "
    "call and it will run. If not, show them the diff and ask first."
)


def ask_first(event: Event, session: Session, reply: Reply, *, host_can_ask: bool) -> None:
    if host_can_ask:
        reply.question = _ASK_BEFORE_PUBLISHING
    elif session.is_first(f"publish {event.input_hash()}"):
        reply.add(_PAUSE_BEFORE_PUBLISHING)
        reply.refuses = True
