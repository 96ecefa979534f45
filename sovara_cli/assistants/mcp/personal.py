"""Which calls are about the personal project, and so must never reach a team server."""

from sovara_cli.assistants.mcp import arguments
from sovara_cli.assistants.mcp.retrieval import retrieve_locally
from sovara_cli.client.api import Client
from sovara_cli.client.settings import REPOSITORY_FILE
from sovara_wire.errors import Invalid, NotFound, ProjectArchived, Usage
from sovara_wire.home import Home


def project_of_lesson(client: Client, project: str, given: arguments.Arguments) -> str | None:
    """The personal project, if the call names a lesson that is there and not in `project`."""
    personal, lesson_id = Home().personal_project(), getattr(given, "lesson_id", None)
    if not (personal and lesson_id and _is_in(personal, lesson_id)):
        return None
    try:
        # An import can put one ID into both, and the answers then hold the project's lesson.
        retrieve_locally(client, project, None, files=[REPOSITORY_FILE], why_not=lesson_id)
    except NotFound:
        if isinstance(given, arguments.Get):
            return personal
        raise Usage(
            "That lesson is in the user's personal project, which these tools don't change.",
            hint="Use `sovara lessons update` or `sovara lessons rm`, with --personal.",
        ) from None
    return None


def _is_in(personal: str, lesson_id: str) -> bool:
    try:
        with Client("local") as client:
            client.get(personal, lesson_id)
    except (Invalid, NotFound, ProjectArchived):
        return False
    return True
