"""Operations on a project's webhooks."""

from contextlib import suppress

from sovara_cli.client.sending import Sender
from sovara_wire import endpoints
from sovara_wire.connecting import is_loopback
from sovara_wire.errors import Usage
from sovara_wire.webhooks import AddWebhook, NewWebhook, Webhook, WebhookFormat, Webhooks


async def add_webhook(
    sender: Sender,
    project: str,
    url: str,
    *,
    format: WebhookFormat = "json",
    public_url: str | None = None,
    allow_http: bool = False,
) -> NewWebhook:
    """Send a project's events to a URL. Links in them start with `public_url`, which by
    default is this client's address for the server."""
    if public_url is None:
        public_url = await _address_for_links(sender, url)
    request = AddWebhook(url=url, format=format, public_url=public_url, allow_http=allow_http)
    return await sender.send(endpoints.ADD_WEBHOOK, request, project=project)


async def webhooks(sender: Sender, project: str) -> Webhooks:
    """List a project's webhooks and their failures."""
    return await sender.send(endpoints.LIST_WEBHOOKS, project=project)


async def remove_webhook(sender: Sender, project: str, webhook_id: str) -> Webhook:
    """Remove a webhook, with the events that still wait for it."""
    if "/" in webhook_id:
        # It would become part of the request's path, which can end up in a proxy's log.
        raise Usage("Give the webhook's ID, not its URL.", hint="See `sovara webhooks list`.")
    return await sender.send(endpoints.REMOVE_WEBHOOK, project=project, webhook=webhook_id)


async def _address_for_links(sender: Sender, receiver_url: str) -> str | None:
    server = await sender.server()
    if sender.remote is None:
        # The address of the local server's pages is a secret, and is new at each start.
        return None
    # The server explains a URL that can't be parsed.
    with suppress(ValueError):
        if is_loopback(server.url) and not is_loopback(receiver_url):
            # Readers on other machines couldn't open such a link.
            return None
    return server.url
