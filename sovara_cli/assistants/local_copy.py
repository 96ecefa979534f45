"""The local server's copies of team projects, as MCP and the commands use them."""

from contextlib import suppress
from typing import Unpack

import msgspec

from sovara_cli.assistants.hook import post
from sovara_cli.client import local_server, settings
from sovara_cli.client.api import Client
from sovara_cli.client.reading import RetrieveOptions, retrieval_request
from sovara_cli.client.saved_token import token_for
from sovara_wire import codec, following
from sovara_wire.copies import LIST_COPIES, REMOVE_COPIES, CopyStatus, RemoveCopies
from sovara_wire.errors import CopyLoading
from sovara_wire.home import Home
from sovara_wire.lessons import LessonAtRevision
from sovara_wire.retrieval import Answer

# Longer than the 20 seconds after which the local server says that a copy is still loading.
_TIMEOUT_SECONDS = 30


class LocalCopies:
    """Those of one team server's projects."""

    def __init__(self, home: Home, choice: settings.Choice) -> None:
        settings.refuse_plain_http(choice.url, home)
        # The hook's token comes first, since the two share a copy and it needs no keyring.
        token = choice.hook_token or token_for(choice)
        self._upstream = following.Upstream(choice.url, token, following.connection_environment())
        self._home = home

    def retrieve(
        self, project: str, text: str | None = None, **options: Unpack[RetrieveOptions]
    ) -> Answer:
        """As `Client.retrieve`, but nothing of the request leaves this computer."""
        request = msgspec.json.decode(codec.encode(retrieval_request(text, options)))
        server = local_server.ensure_running(self._home)
        answer = post.retrieve(server, self._upstream, project, request, _TIMEOUT_SECONDS)
        return msgspec.convert(answer, Answer)

    def get(self, project: str, lesson_id: str) -> LessonAtRevision:
        server = local_server.ensure_running(self._home)
        lesson = post.get_lesson(server, self._upstream, project, lesson_id, _TIMEOUT_SECONDS)
        return msgspec.convert(lesson, LessonAtRevision)

    def fetch(self, project: str) -> None:
        """Make the copy, or bring it up to date. A large one goes on loading afterwards."""
        with suppress(CopyLoading):
            self.retrieve(project, files=[settings.REPOSITORY_FILE], compact=True)


def status_of(home: Home, url: str, project: str) -> CopyStatus | None:
    if not _has_copies(home):
        return None
    with _local_client(home) as client:
        copies = client.call(LIST_COPIES).copies
    return next((copy for copy in copies if (copy.url, copy.project) == (url, project)), None)


def remove(home: Home, url: str) -> list[CopyStatus]:
    """Delete the copies of a team server's projects, and return what they were."""
    if not _has_copies(home):
        return []
    with _local_client(home) as client:
        return client.call(REMOVE_COPIES, RemoveCopies(url=url)).copies


def _has_copies(home: Home) -> bool:
    """Looked up here, so that no server is started only to say that there are none."""
    return any(home.copies.glob("*"))


def _local_client(home: Home) -> Client:
    server = local_server.ensure_running(home)
    return Client(server.url, server.token, timeout=_TIMEOUT_SECONDS)
