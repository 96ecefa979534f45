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
    code, http_status = "invalid", 400


class TooLarge(Invalid):
    code, http_status = "too_large", 413


class SecretFound(Invalid):
    code, http_status = "secret", 422


class Duplicate(Invalid):
    code, http_status = "duplicate", 422


class Ambiguous(Invalid):
    code = "ambiguous"


class NotOpen(Invalid):
    code, http_status = "not_open", 422


class InProduction(Invalid):
    code, http_status = "in_production", 422


class Locked(Invalid):
    code, http_status = "locked", 423


class NotFound(SovaraError):
    code, http_status = "not_found", 404


class ProjectArchived(SovaraError):
    code, http_status = "project_archived", 410


class MethodNotAllowed(SovaraError):
    code, http_status = "method_not_allowed", 405


class Usage(SovaraError):
    code, http_status, exit_code = "usage", 400, 2


class StaleRevision(SovaraError):
    code, http_status, exit_code = "stale_revision", 409, 3


class StaleProduction(SovaraError):
    code, http_status, exit_code = "stale_production", 409, 3


class SyncMoved(SovaraError):
    code, http_status, exit_code = "sync_moved", 409, 3


class MergeConflict(SovaraError):
    code, http_status, exit_code = "merge_conflict", 409, 3


class NotSignedIn(SovaraError):
    code, http_status, exit_code = "not_signed_in", 401, 4


class NotAllowed(SovaraError):
    code, http_status, exit_code = "not_allowed", 403, 4


class ApprovalRequired(NotAllowed):
    code = "approval_required"


class Unreachable(SovaraError):
    code, http_status, exit_code = "unreachable", 503, 5


class StorageFull(Unreachable):
    code, http_status = "storage_full", 507


class CopyLoading(Unreachable):
    code = "copy_loading"


class CopyExpired(Unreachable):
    code = "copy_expired"


class ModelFailed(SovaraError):
    code, http_status, exit_code = "model_failed", 502, 5


class Interrupted(SovaraError):
    code, http_status, exit_code = "interrupted", 503, 5


class AlreadyDone(SovaraError):
    code, http_status, exit_code = "already_done", 410, 5


class GateFailed(SovaraError):
    code, http_status, exit_code = "gate_failed", 412, CHECK_FOUND_SOMETHING


class GateUntested(GateFailed):
    code = "gate_untested"


class GateStale(GateFailed):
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
