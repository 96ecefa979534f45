"""The messages about webhooks."""

from typing import Literal

from msgspec import Struct

from sovara_wire.codec import Request

WebhookFormat = Literal["json", "slack"]
PauseReason = Literal["restored", "gone"]


class AddWebhook(Request, kw_only=True):
    """`public_url` is where people reach the server. Messages' links start with it."""

    url: str
    format: WebhookFormat = "json"
    public_url: str | None = None
    allow_http: bool = False


class Webhook(Struct, kw_only=True):
    """`address` has only the URL's scheme and host, since the rest may be a secret.

    `waiting` and `dropped` count events. `failures` counts the tries since the last success.
    """

    webhook_id: str
    address: str
    format: WebhookFormat
    public_url: str | None
    created_at: str
    paused: PauseReason | None
    waiting: int
    dropped: int
    failures: int
    last_error: str | None
    last_sent_at: str | None


class NewWebhook(Webhook, kw_only=True):
    secret: str


class Webhooks(Struct):
    webhooks: list[Webhook]
