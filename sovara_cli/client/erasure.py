"""Operations that erase a text from a project."""

from sovara_cli.client.sending import Sender
from sovara_wire import endpoints
from sovara_wire.erasure import Erase, Erased, Erasures


async def erase(sender: Sender, project: str, text: str, *, dry_run: bool = False) -> Erased:
    """Replace the text wherever the project stored it. This can't be undone."""
    return await sender.send(endpoints.ERASE, Erase(text=text, dry_run=dry_run), project=project)


async def erasures(sender: Sender, project: str) -> Erasures:
    """Who erased a text and when, newest first."""
    return await sender.send(endpoints.LIST_ERASURES, project=project)
