"""Keeping the local server small, since it runs all day on someone's own computer."""

import ctypes
import platform
import sys

_IS_GLIBC = platform.libc_ver()[0] == "glibc"
# M_ARENA_MAX in malloc.h.
_MOST_HEAPS = -8
SCANNER_IDLE_SECONDS = 30


def share_one_heap() -> None:
    """Before any thread starts. Each would get a heap of its own, whose end is never trimmed."""
    if _IS_GLIBC:
        ctypes.CDLL(None).mallopt(_MOST_HEAPS, 1)


def release_unused(*, has_worked: bool) -> None:
    """Call it between requests."""
    # To import the scanner here would cost memory, and another thread may be halfway through that.
    rules = getattr(sys.modules.get("sovara_wire.detection.scanner"), "RULES", None)
    has_unloaded = rules is not None and rules.unload_if_unused_for(SCANNER_IDLE_SECONDS)
    if _IS_GLIBC and (has_worked or has_unloaded):
        # Linux's C library would keep tens of megabytes that have been freed.
        ctypes.CDLL(None).malloc_trim(0)
