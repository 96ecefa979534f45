"""Whether an assistant that stops after a failure or a pause is asked for a lesson."""

from sovara_server.access.call import ProjectCall
from sovara_server.services import serves
from sovara_server.store import tokens
from sovara_wire import endpoints
from sovara_wire.upkeep import StopQuestion


@serves(endpoints.STOP_QUESTION)
def stop_question(call: ProjectCall) -> StopQuestion:
    """Say whether the project wants the caller's assistant to be asked for a lesson."""
    if not call.project.settings.ask_at_stop or call.project.archived_at is not None:
        return StopQuestion(ask=False)
    # A hook's token only reads. Its assistant proposes with the token that it was derived from.
    with call.database.connect() as connection:
        role = tokens.role_of_parent(connection, call.caller.token_id) or call.caller.role
    return StopQuestion(ask=call.caller._replace(role=role).has("proposer"))
