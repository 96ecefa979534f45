"""Webhooks."""

from sovara_cli.terminal.text import bold, line, short, table, when
from sovara_wire.plurals import counted
from sovara_wire.webhooks import NewWebhook, Webhook, Webhooks

_PAUSES = {
    "restored": "it was restored from a backup",
    "gone": "its receiver answered 410 Gone",
}


def added(webhook: NewWebhook, *, is_local: bool) -> str:
    lines = [f"Webhook {short(webhook.webhook_id)} sends events to {line(webhook.address)}"]
    if webhook.public_url is not None:
        lines.append(f"Links start with {line(webhook.public_url)}; --public-url changes that.")
    elif is_local:
        lines.append("Its messages have no links, since only `sovara ui` opens the local server.")
    else:
        lines.append(
            "Its messages have no links, since you reach the server at an address that only "
            "this machine can open. To get links, add it again with --public-url."
        )
    if webhook.format == "json":
        lines.append(f"The receiver checks signatures with this secret:\n  {bold(webhook.secret)}")
    return "\n".join(lines)


def listing(found: Webhooks) -> str:
    if not found.webhooks:
        return "No webhooks."
    rows = [
        (
            short(webhook.webhook_id),
            line(webhook.address),
            webhook.format,
            f"{webhook.waiting:,}",
            when(webhook.last_sent_at) if webhook.last_sent_at else "never",
        )
        for webhook in found.webhooks
    ]
    problems = [problem for webhook in found.webhooks for problem in _problems(webhook)]
    return "\n".join([table(("ID", "Address", "Format", "Waiting", "Last sent"), rows), *problems])


def removed(webhook: Webhook) -> str:
    unsent = f", with {counted(webhook.waiting, 'unsent event')}" if webhook.waiting else ""
    return f"Removed webhook {short(webhook.webhook_id)} ({line(webhook.address)}){unsent}."


def _problems(webhook: Webhook) -> list[str]:
    name, problems = short(webhook.webhook_id), []
    if webhook.paused is not None:
        problems.append(
            f"{name} is paused, since {_PAUSES[webhook.paused]}. Add its URL again to resume it."
        )
    elif webhook.last_error is not None:
        times = counted(webhook.failures, "time")
        problems.append(f"{name} has failed {times} in a row: {line(webhook.last_error)}.")
    if webhook.dropped:
        problems.append(f"{name} gave up on {counted(webhook.dropped, 'event')}.")
    return problems
