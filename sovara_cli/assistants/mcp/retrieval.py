"""Where the tools `retrieve_lessons` and `get_lesson` get their answers."""

from contextlib import suppress
from typing import Unpack

from sovara_cli.assistants.checked_retrieval import retrieve_here
from sovara_cli.assistants.local_copy import LocalCopies
from sovara_cli.client import local_server
from sovara_cli.client.api import Client
from sovara_cli.client.reading import RetrieveOptions
from sovara_cli.client.settings import chosen_server
from sovara_wire.errors import SovaraError, Unreachable
from sovara_wire.home import Home
from sovara_wire.lessons import LessonAtRevision
from sovara_wire.retrieval import Answer


def retrieve_locally(
    client: Client, project: str, text: str | None, **options: Unpack[RetrieveOptions]
) -> Answer:
    """From the local server, as the hook does, unless this process may not start one."""
    home = Home()
    choice = None if client.is_local else chosen_server(home)
    if choice is None:
        return retrieve_here(client, project, text, **options)
    try:
        local_server.ensure_running(home)
    except OSError as error:
        # A host's sandbox may leave the network open, and the home folder read-only.
        options.pop("with_personal", None)
        answer = retrieve_here(client, project, text, **options)
        answer.notices.append(
            f"This request went to {choice.url}, since no local copy can be kept in {home.path}: "
            f"{error.strerror}."
        )
        return answer
    return retrieve_here(LocalCopies(home, choice), project, text, **options)


def published_lesson(client: Client, project: str, lesson_id: str) -> LessonAtRevision:
    """The team server is asked first, since an edit should start from the latest text."""
    try:
        return client.get(project, lesson_id)
    except Unreachable:
        home = Home()
        if choice := None if client.is_local else chosen_server(home):
            # If the copy lacks it, the outage is what the caller needs to hear of.
            with suppress(SovaraError, OSError):
                return LocalCopies(home, choice).get(project, lesson_id)
        raise
