"""Adding, listing and removing a project's webhooks."""

import re
from typing import Any

import httpx

from sovara_server.access.call import ProjectCall
from sovara_server.corpus import ids
from sovara_server.services import serves
from sovara_server.store import projects, webhooks
from sovara_server.store.database import Connection
from sovara_server.store.sql import timestamp
from sovara_server.store.webhooks import WebhookRow
from sovara_server.webhooks.messages import new_secret
from sovara_wire import endpoints
from sovara_wire.connecting import is_loopback
from sovara_wire.errors import Invalid, NotFound
from sovara_wire.webhooks import AddWebhook, NewWebhook, Webhook, Webhooks

MOST_WEBHOOKS = 20
_URL_CHARACTERS = 2_000
_NOT_IN_A_URL = re.compile(r"[\s<>|\\\"]")
_HOST = re.compile(rb"[\w-]{1,63}(\.[\w-]{1,63})*\.?|[0-9a-fA-F:.]+")
_SEE_LIST = "See `sovara webhooks list`."


@serves(endpoints.ADD_WEBHOOK)
def add_webhook(call: ProjectCall, request: AddWebhook) -> NewWebhook:
    """Send a project's events to a URL. Adding a URL again resumes it, and keeps its secret."""
    call.caller.require_server_wide("add a webhook")
    url = _receiver_url(request)
    chosen: dict[str, Any] = {"format": request.format, "public_url": _public_url(request)}
    with call.write() as (connection, project):
        existing = webhooks.of_project(connection, project.project_id)
        webhook = next((webhook for webhook in existing if webhook.url == url), None)
        if webhook is not None:
            chosen |= {"paused": None, "failures": 0, "last_error": None}
            if webhook.lease_id is None:
                chosen["due_at_ms"] = 0
            webhooks.change(connection, webhook.webhook_id, **chosen)
            webhook = webhook._replace(**chosen)
        elif len(existing) >= MOST_WEBHOOKS:
            raise Invalid(f"A project can have at most {MOST_WEBHOOKS} webhooks.", hint=_SEE_LIST)
        else:
            webhook = WebhookRow(
                ids.new_id(),
                project.project_id,
                url,
                new_secret(),
                created_at=timestamp(),
                **chosen,
            )
            webhooks.add(connection, webhook)
        return NewWebhook(**_shown(connection, webhook), secret=webhook.secret)


@serves(endpoints.LIST_WEBHOOKS)
def list_webhooks(call: ProjectCall) -> Webhooks:
    """List a project's webhooks and their failures, without their secrets or full URLs."""
    with call.read() as (connection, project):
        found = webhooks.of_project(connection, project.project_id)
        return Webhooks([Webhook(**_shown(connection, webhook)) for webhook in found])


@serves(endpoints.REMOVE_WEBHOOK)
def remove_webhook(call: ProjectCall, webhook: str) -> Webhook:
    """Remove a webhook, with the events that still wait for it."""
    call.caller.require_server_wide("remove a webhook")
    # Not `call.write`, which an archived project refuses.
    with call.transaction(call.project.project_id) as connection:
        project = projects.get(connection, call.project.project_id, lock=True)
        by_id = {row.webhook_id: row for row in webhooks.of_project(connection, project.project_id)}
        found = ids.find_by_prefix(by_id, webhook, "webhook")
        if found is None:
            raise NotFound("The project has no webhook with that ID.", hint=_SEE_LIST)
        removed = Webhook(**_shown(connection, found))
        webhooks.remove(connection, found.webhook_id)
        return removed


def _shown(connection: Connection, webhook: WebhookRow) -> dict[str, Any]:
    url = httpx.URL(webhook.url)
    stored = webhook._asdict()
    return {name: stored[name] for name in Webhook.__struct_fields__ if name in stored} | {
        "address": f"{url.scheme}://{url.netloc.decode()}/…",
        "waiting": webhooks.count_waiting(connection, webhook.webhook_id),
    }


def _receiver_url(request: AddWebhook) -> str:
    url = _parsed("The webhook's URL", request.url)
    if url.scheme == "http" and not (request.allow_http or is_loopback(str(url))):
        raise Invalid(
            "The webhook's URL is plain HTTP, so its path and proposals' titles would travel "
            "unencrypted.",
            hint="Use https://, or pass --allow-http on a network that you trust.",
        )
    return str(url)


def _public_url(request: AddWebhook) -> str | None:
    if request.public_url is None:
        return None
    url = _parsed("The public URL", request.public_url)
    if url.userinfo or "?" in str(url) or "#" in str(url):
        raise Invalid(
            "The public URL can't have a password, a query or a fragment.",
            hint="Give the server's address alone, such as https://sovara.example.com.",
        )
    return str(url).rstrip("/")


def _parsed(name: str, typed: str) -> httpx.URL:
    """No error quotes the URL, since it may be a secret."""
    typed = typed.strip()
    if len(typed) > _URL_CHARACTERS:
        raise Invalid(f"{name} is over the limit of {_URL_CHARACTERS:,} characters.")
    if _NOT_IN_A_URL.search(typed):
        raise Invalid(f'{name} has a space or one of < > | \\ " in it.', hint="Percent-encode it.")
    try:
        url = httpx.URL(typed)
        is_loopback(str(url))  # Python's own parser is stricter about brackets.
    except (httpx.InvalidURL, ValueError):
        raise Invalid(f"{name} is not a valid URL.") from None
    if url.scheme not in ("http", "https"):
        raise Invalid(f"{name} must start with https:// or http://.")
    if not _HOST.fullmatch(url.raw_host) or not (url.port is None or 0 < url.port < 2**16):
        raise Invalid(f"{name} has no valid host and port.")
    return url
