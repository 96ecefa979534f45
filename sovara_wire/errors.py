"""The one error tree. Each kind states its code, HTTP status and exit code here."""

from __future__ import annotations

# The hook imports this module, and can't afford to import `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, ClassVar, Self

CHECK_FOUND_SOMETHING = 6


class SovaraError(Exception):
    """A failure with a code for programs, a message for people and a next step."""

    code: str = "internal"
    http_status: ClassVar[int] = 500
    exit_code: ClassVar[int] = 1

    def __init__(self, message: str, *, hint: str | None = None, **details: Any) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.details = details

    @classmethod
    def unexpected(cls, error: Exception) -> Self:
        import traceback

        frames = traceback.extract_tb(error.__traceback__)
        place = f", with its place: {frames[-1].filename}:{frames[-1].lineno}" if frames else "."
        return cls(f"sovara met an unexpected error: {error!r}.", hint=f"Please report it{place}")

    def at(self, location: str | None) -> Self:
        """The same error, naming the file and line that caused it."""
        if location is None:
            return self
        details = {**self.details, "location": location}
        return type(self)(f"{location}: {self.message}", hint=self.hint, **details)

    def to_json(self) -> dict[str, Any]:
        head = {"code": self.code, "message": self.message, "hint": self.hint}
        return {"error": head | self.details}


class Invalid(SovaraError):
    """The request or a file is not valid. The message names the cause."""

    code, http_status = "invalid", 400


class TooLarge(Invalid):
    """Something is over a stated limit."""

    code, http_status = "too_large", 413


class SecretFound(Invalid):
    """The text seems to hold a credential, so it was not saved."""

    code, http_status = "secret", 422


class Duplicate(Invalid):
    """The same lesson, or something with the same name, already exists."""

    code, http_status = "duplicate", 422


class Ambiguous(Invalid):
    """More than one thing has that name or ID prefix."""

    code = "ambiguous"


class NotOpen(Invalid):
    """The proposal has already been applied or closed."""

    code, http_status = "not_open", 422


class InProduction(Invalid):
    """The text can't be erased while production or the project's settings still hold it."""

    code, http_status = "in_production", 422


class Locked(Invalid):
    """Something else, such as a running capture or trial, has to end first."""

    code, http_status = "locked", 423


class NotFound(SovaraError):
    """The project, lesson, proposal or other thing does not exist."""

    code, http_status = "not_found", 404


class ProjectArchived(SovaraError):
    """The project is archived, so it can be read but not changed or retrieved from."""

    code, http_status = "project_archived", 410


class MethodNotAllowed(SovaraError):
    """The route does not take that HTTP method."""

    code, http_status = "method_not_allowed", 405


class Usage(SovaraError):
    """The command or method was called with wrong or missing arguments."""

    code, http_status, exit_code = "usage", 400, 2


class StaleRevision(SovaraError):
    """The lesson or proposal has changed since the revision that you expected."""

    code, http_status, exit_code = "stale_revision", 409, 3


class StaleProduction(SovaraError):
    """Production has changed since the revision that you expected."""

    code, http_status, exit_code = "stale_production", 409, 3


class SyncMoved(SovaraError):
    """Another sync of the same files was published first. Sync again."""

    code, http_status, exit_code = "sync_moved", 409, 3


class MergeConflict(SovaraError):
    """The proposal and production have changed the same thing in different ways."""

    code, http_status, exit_code = "merge_conflict", 409, 3


class NotSignedIn(SovaraError):
    """The token is missing, unknown, expired or revoked."""

    code, http_status, exit_code = "not_signed_in", 401, 4


class NotAllowed(SovaraError):
    """The token's role or project does not allow this."""

    code, http_status, exit_code = "not_allowed", 403, 4


class ApprovalRequired(NotAllowed):
    """The change touches a protected folder, and lacks the approvals that it needs."""

    code = "approval_required"


class Unreachable(SovaraError):
    """The server, or its database, could not be reached in time."""

    code, http_status, exit_code = "unreachable", 503, 5


class StorageFull(Unreachable):
    """The server has no room to store the change."""

    code, http_status = "storage_full", 507


class CopyLoading(Unreachable):
    """The local copy is still being fetched for the first time. Try again in a moment."""

    code = "copy_loading"


class CopyExpired(Unreachable):
    """The local copy was deleted after too long without contact with the team server."""

    code = "copy_expired"


class ModelFailed(SovaraError):
    """The language model could not be reached, or gave no usable reply."""

    code, http_status, exit_code = "model_failed", 502, 5


class Interrupted(SovaraError):
    """A restart of the server cut a job off. Run it again."""

    code, http_status, exit_code = "interrupted", 503, 5


class AlreadyDone(SovaraError):
    """A retried request was already carried out, but its reply is no longer stored."""

    code, http_status, exit_code = "already_done", 410, 5


class GateFailed(SovaraError):
    """The proposal did not pass its test, so it was not published."""

    code, http_status, exit_code = "gate_failed", 412, CHECK_FOUND_SOMETHING


class GateUntested(GateFailed):
    """The test could not check the proposal, so it was not published."""

    code = "gate_untested"


class GateStale(GateFailed):
    """The proposal has no up-to-date test, so it was not published."""

    code = "gate_stale"


def error_from_json(fields: dict[str, Any]) -> SovaraError:
    """Rebuild the error that a server sent. A code from a newer release is kept."""
    details = dict(fields)
    code, message = details.pop("code"), details.pop("message")
    # Gateways send {"error": {"code", "message"}} too, but never a hint.
    if not (isinstance(code, str) and isinstance(message, str) and "hint" in details):
        raise ValueError("not a sovara error")
    kinds = [SovaraError]
    # The list grows as it is read, so this visits the whole tree.
    for kind in kinds:
        kinds.extend(kind.__subclasses__())
    matching = next((kind for kind in kinds if kind.code == code), SovaraError)
    error = matching(message, **details)
    error.code = code
    return error


def over_limit(what: str, size: int, limit: int, unit: str = "characters") -> TooLarge:
    return TooLarge(f"{what} has {size:,} {unit}; the limit is {limit:,}.", limit=limit)
