"""Retrieving for a checkout, without the imported rules that don't hold there."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

from msgspec.structs import asdict

from sovara_cli.assistants.hook.places import Places
from sovara_cli.assistants.hook.state_files import HookState
from sovara_wire.home import Home
from sovara_wire.plurals import counted
from sovara_wire.retrieval import Answer, Checkout

if TYPE_CHECKING:
    from sovara_cli.assistants.local_copy import LocalCopies
    from sovara_cli.client.api import Client
    from sovara_cli.client.reading import RetrieveOptions


def retrieve_here(
    client: Client | LocalCopies, project: str, text: str | None, **options: Unpack[RetrieveOptions]
) -> Answer:
    """Unless the working folder is in a checkout that names this project, nothing is left out."""
    here = Places(HookState(Home())).own
    if here.settings.project != project:
        return client.retrieve(project, text, **options)
    checkout = options["checkout"] = Checkout(repository=here.settings.repository, for_hook=False)
    # A rule that is left out makes room for another, which may need checking in its turn.
    while (answer := client.retrieve(project, text, **options)).to_check:
        # Imported here, since most answers have no imported rule to check.
        from sovara_cli.assistants.hook.checkout import states

        checkout.checked |= states(here.root, "", here.root, [], map(asdict, answer.to_check))
    if gone := list(checkout.checked.values()).count("gone"):
        answer.notices.append(
            f"Left out {counted(gone, 'imported rule')} that this checkout has edited or deleted."
        )
    return answer
