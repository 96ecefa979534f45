"""Telling when a command failed because an assistant ran it in a sandbox."""

import errno
import os
from collections.abc import Iterator
from pathlib import Path

from sovara_wire.errors import Invalid, NotSignedIn, SovaraError, Unreachable
from sovara_wire.home import Home

_HINT = (
    "In an assistant's sandbox, use the sovara MCP tools, such as retrieve_lessons and "
    "propose_lesson, which run outside it. Or ask the user to run this command."
)
_NO_NETWORK = (errno.ENETUNREACH, errno.ENETDOWN)


def sandbox_error(error: Exception) -> SovaraError | None:
    """The same failure with its cause named, if a sandbox can be that cause."""
    codex_has_no_network = bool(os.environ.get("CODEX_SANDBOX_NETWORK_DISABLED"))
    for cause in _system_errors(error):
        if cause.filename is None:
            continue
        file = Path(str(cause.filename))
        in_home = file.is_relative_to(Home().path)
        # Linux's sandboxes mount the disk read-only, and that of macOS answers EPERM.
        is_refused = cause.errno == errno.EPERM or (
            cause.errno == errno.EACCES and codex_has_no_network
        )
        if cause.errno == errno.EROFS or (is_refused and in_home):
            kind = Unreachable if in_home else Invalid
            return kind(f"{file} can't be written: it is read-only to this command.", hint=_HINT)
    if isinstance(error, Unreachable | NotSignedIn):
        # By its class, since a TLS error's number is the same as EPERM's.
        is_cut_off = any(
            isinstance(cause, PermissionError) or cause.errno in _NO_NETWORK
            for cause in _system_errors(error)
            if cause.filename is None
        )
        if is_cut_off or codex_has_no_network:
            return Unreachable(f"This command has no network access. {error.message}", hint=_HINT)
    return None


def _system_errors(error: BaseException | None) -> Iterator[OSError]:
    seen = set()
    # A library that raises an earlier error again can make the chain a loop.
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        if isinstance(error, OSError):
            yield error
        error = error.__cause__ or error.__context__
