"""What a caller is told of a failure, and what only the log is."""

import logging
import traceback

from sovara_wire.errors import SovaraError, Unreachable

logger = logging.getLogger("sovara")


def for_caller(error: Exception, where: str | None) -> SovaraError:
    if not isinstance(error, SovaraError):
        # Without the exception's message, which may quote users' text.
        frames = "".join(traceback.format_tb(error.__traceback__))
        logger.error("Traceback of %s in %s:\n%s", type(error).__name__, where, frames)
        return SovaraError("The server met an unexpected error.", hint="Its log has the details.")
    if type(error) is Unreachable and error.__cause__ is not None:
        # The cause names the database's host and user, which are the operator's business.
        logger.error("%s", error.message)
        return Unreachable(
            "The server can't use its database just now.",
            hint="Try again soon. The server's log has the cause. If this was an edit, first "
            "check whether it was saved.",
        )
    return error
