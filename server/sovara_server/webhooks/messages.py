"""An event as a request's body and headers, by the Standard Webhooks specification."""

import hmac
import html
import secrets
from base64 import b64decode, b64encode
from typing import Any

from sovara_server.access.browser_sessions import PAGES
from sovara_server.corpus.ids import short
from sovara_server.proposals.lifecycle import UNTITLED
from sovara_server.store.webhooks import ANNOUNCED, WaitingEvent
from sovara_wire import codec
from sovara_wire.short_text import one_line
from sovara_wire.webhooks import WebhookFormat

_SECRET_PREFIX = "whsec_"
_TRIAL_VERBS = {
    "trial_started": "started a trial of",
    "trial_changed": "changed the trial of",
    "trial_ended": "ended the trial of",
}


def new_secret() -> str:
    return _SECRET_PREFIX + b64encode(secrets.token_bytes(32)).decode()


def signed_headers(secret: str, message_id: str, sent_at: int, body: bytes) -> dict[str, str]:
    key = b64decode(secret.removeprefix(_SECRET_PREFIX))
    signature = hmac.digest(key, f"{message_id}.{sent_at}.".encode() + body, "sha256")
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(sent_at),
        "webhook-signature": f"v1,{b64encode(signature).decode()}",
    }


def body_of(event: WaitingEvent, format: WebhookFormat, public_url: str | None) -> bytes:
    link = None
    if public_url is not None:
        link = f"{public_url}{PAGES}/p/{event.project_id}/proposals/{event.proposal_id}"
    return codec.encode(_for_slack(event, link) if format == "slack" else _as_json(event, link))


def _as_json(event: WaitingEvent, link: str | None) -> dict[str, Any]:
    return {
        "type": f"proposal.{ANNOUNCED[event.kind]}",
        "timestamp": event.at,
        "data": {
            "project": event.project,
            "project_id": event.project_id,
            "proposal_id": event.proposal_id,
            "revision_id": event.revision_id,
            "title": event.title or UNTITLED,
            "author": event.author,
            "actor": event.actor,
            "url": link,
        },
    }


def _for_slack(event: WaitingEvent, link: str | None) -> dict[str, Any]:
    """Users' text goes in a plain-text block, in which Slack finds no link, mention or markup."""
    verb = _TRIAL_VERBS.get(event.kind, ANNOUNCED[event.kind])
    action = f"{event.actor} {verb} a proposal in {event.project}"
    sentence = _escaped(one_line(f"{action}: {event.title or UNTITLED}"))
    footer = f"Proposal {short(event.proposal_id)}"
    if link is not None:
        footer = f"<{_escaped(link)}|{footer}>"
    return {
        # Beside blocks, Slack uses this only for notifications.
        "text": sentence,
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
        "blocks": [
            {"type": "section", "text": {"type": "plain_text", "text": sentence, "emoji": False}},
            {"type": "section", "text": {"type": "mrkdwn", "text": footer, "verbatim": True}},
        ],
    }


def _escaped(text: str) -> str:
    """Slack's control characters are &, < and >, and it decodes no other entity."""
    return html.escape(text, quote=False)
