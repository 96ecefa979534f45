"""Looking for thousands of strings in megabytes of text, without holding the interpreter's lock."""

import numpy as np

_WIDTH = 8


class LongText:
    """Every run of eight bytes in a text, as sorted numbers. NumPy sorts while others run."""

    def __init__(self, text: str) -> None:
        encoded = text.encode()
        padded = encoded + bytes(_WIDTH)
        self._runs = np.ndarray(len(encoded), ">u8", padded, strides=(1,)).astype(np.uint64)
        self._runs.sort()

    def may_contain(self, needle: str) -> bool:
        """Never false for a string that is there, and seldom true for one that is not."""
        encoded = needle.encode()
        last = max(len(encoded) - _WIDTH, 0)
        starts = [last, *range(0, last, _WIDTH)]
        return all(self._has_run(encoded[start : start + _WIDTH]) for start in starts)

    def _has_run(self, prefix: bytes) -> bool:
        lowest = np.uint64(int.from_bytes(prefix.ljust(_WIDTH, b"\0"), "big"))
        place = self._runs.searchsorted(lowest)
        if place == len(self._runs):
            return False
        return int(self._runs[place]).to_bytes(_WIDTH, "big").startswith(prefix)
