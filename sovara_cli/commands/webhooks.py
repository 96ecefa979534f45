"""`sovara webhooks`."""

from typing import get_args

import click

from sovara_cli.commands.app import App
from sovara_cli.commands.framework import command, group
from sovara_cli.files.text import read_text
from sovara_cli.terminal import webhooks as render
from sovara_wire import limits
from sovara_wire.webhooks import NewWebhook, Webhook, WebhookFormat, Webhooks


@group("webhooks", example="sovara webhooks add https://example.com/hooks/sovara")
def webhooks() -> None:
    """Tell Slack or your own service about a project's proposals."""


@command(
    "add",
    under=webhooks,
    example="sovara webhooks add https://hooks.slack.com/services/... --format slack",
    output=NewWebhook,
)
@click.argument("url")
@click.option(
    "--format",
    type=click.Choice(get_args(WebhookFormat)),
    default="json",
    help="The format of the messages. Default: json.",
)
@click.option(
    "--public-url",
    metavar="URL",
    help="The address at which people open the server, for the links in messages. Default: the "
    "address that you use.",
)
@click.option(
    "--allow-http", is_flag=True, help="Accept a plain HTTP URL, even for another computer."
)
def add(
    app: App, url: str, format: WebhookFormat, public_url: str | None, allow_http: bool
) -> None:
    """Send a message to URL when a proposal is opened, approved, applied or closed.

    This needs a server-wide admin. Messages are signed. They hold titles and links, but never a
    lesson's content. If URL is -, it is read from stdin, which keeps it out of your shell's
    history. Adding a URL again changes its options, resumes the webhook if it is paused, and keeps
    its secret.
    """
    if url == "-":
        url = read_text("-", limits.MIB).strip()
    webhook = app.client.add_webhook(
        app.project, url, format=format, public_url=public_url, allow_http=allow_http
    )
    app.show(webhook, lambda: render.added(webhook, is_local=app.client.is_local))


@command("list", under=webhooks, example="sovara webhooks list", output=Webhooks)
def list_webhooks(app: App) -> None:
    """List the project's webhooks, with their unsent events and their last errors."""
    found = app.client.webhooks(app.project)
    app.show(found, lambda: render.listing(found))


@command("rm", under=webhooks, example="sovara webhooks rm 7c1e", output=Webhook)
@click.argument("webhook_id", metavar="ID")
def remove(app: App, webhook_id: str) -> None:
    """Remove a webhook and its unsent events. This needs a server-wide admin."""
    webhook = app.client.remove_webhook(app.project, webhook_id)
    app.show(webhook, lambda: render.removed(webhook))
