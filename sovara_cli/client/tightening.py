"""The operation that splits lessons into single rules."""

from collections.abc import Sequence
from typing import Unpack

from sovara_cli.client.editing import EditOptions
from sovara_cli.client.sending import Sender
from sovara_wire import endpoints
from sovara_wire.tightening import Rule, Split, SplitLessons


async def split(
    sender: Sender, project: str, rules: Sequence[Rule], **options: Unpack[EditOptions]
) -> Split:
    """Propose splitting lessons into rules, each of them word for word from its lesson.

    Text that no rule takes is still delivered as it was before.
    """
    request = SplitLessons(rules=list(rules), **options)
    return await sender.send(endpoints.SPLIT_LESSONS, request, project=project)
