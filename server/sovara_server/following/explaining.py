"""What a caller is told when its copy is old, or missing."""

from sovara_server.following.files import Record
from sovara_wire import errors
from sovara_wire.errors import CopyExpired, CopyLoading, SovaraError, Unreachable
from sovara_wire.retrieval import Answer

# A copy is out of touch once a poll has failed, or this long after the last that didn't.
_IN_TOUCH_SECONDS = 60


def still_loading(url: str, selector: str) -> CopyLoading:
    return CopyLoading(
        f"The lessons of {selector} are still being copied from {url}.",
        hint="Try again in a moment.",
    )


def why_no_copy(poll_error: SovaraError, record: Record | None, now: float) -> SovaraError:
    if record is None or record.deleted_because is None:
        return again(poll_error)
    kind = CopyExpired if record.is_expired(now) else Unreachable
    return kind(
        f"The local copy of {record.project} was deleted because {record.deleted_because}. "
        + poll_error.message,
        hint="It comes back by itself once the team server answers.",
        copy_deleted=True,
    )


def say_if_out_of_touch(answer: Answer, record: Record, now: float, *, poll_failed: bool) -> None:
    seconds = max(now - record.contact_at, 0)
    if poll_failed or seconds > _IN_TOUCH_SECONDS:
        answer.out_of_touch_seconds = int(seconds)
        answer.notices.append(
            f"These lessons come from a local copy, which was last checked against {record.url} "
            f"at {record.last_contact}."
        )


def again(error: SovaraError) -> SovaraError:
    """A new exception, since one that is raised many times gathers all their tracebacks."""
    return errors.error_from_json(error.to_json()["error"])
