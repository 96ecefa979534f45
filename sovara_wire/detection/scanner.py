"""Tokens that have a provider's shape, found by Kingfisher's rules. Scanning never calls out."""

import re
import string
import threading
import time
from collections.abc import Iterator

from kingfisher_sdk import Finding, Rules, Scanner

from sovara_wire.detection import Span
from sovara_wire.detection.values import is_placeholder, looks_random

_OWN_TOKEN = re.compile(r"sovara_[0-9a-f]{64}")
# These guess from a name or a place. The other modules do that, and tell code and prose apart.
_GUESSING_RULES = re.compile(r"generic|curl-auth|\.private-key|mongodb-conn|hashicorp-tf-password")
_ESCAPE = re.compile(rb"\\[nrt]")
_WORD_CHARACTERS = (string.ascii_letters + string.digits + "_+=/-").encode()
_AS_LETTERS = bytes.maketrans(_WORD_CHARACTERS, b"a" * len(_WORD_CHARACTERS))
_LONG_WORD = b"a" * 20
_PUNCTUATION = b"()[]{}<>*?!,&#|\\"
_WITHOUT_PUNCTUATION = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))
_WITHOUT_SEPARATORS = bytes.maketrans(b"/.:@", b"    ")
_WINDOW = 40_000
_OVERLAP = 8_000


def provider_tokens(text: str) -> Iterator[Span]:
    """The text is ASCII, so that the scanner's offsets in bytes are offsets in it."""
    for token in _OWN_TOKEN.finditer(text):
        yield Span(*token.span(), "sovara-token")
    scanner = RULES.scanner()
    # Some rules take quadratic time, so a long text is scanned in windows that overlap.
    for offset in range(0, max(1, len(text) - _OVERLAP), _WINDOW - _OVERLAP):
        for start, end, kind in _scan(scanner, text[offset : offset + _WINDOW]):
            yield Span(offset + start, offset + end, kind)


def _scan(scanner: Scanner, text: str) -> Iterator[Span]:
    for reading in _readings(text):
        findings = [finding for finding in scanner.scan(reading) if _is_secret(finding)]
        # A hidden finding is the other half of a pair, and says nothing alone.
        if any(finding.visible for finding in findings):
            for finding in findings:
                place, kind = finding.location, re.split("[./]", finding.rule_id)[-1]
                yield Span(place["start_offset"], place["end_offset"], kind)


def _readings(text: str) -> list[bytes]:
    """The rules were written for code, and miss a token that a full stop or a bracket follows.

    So the text is also read with spaces in place of those. Every reading has the same length.
    """
    plain = _ESCAPE.sub(b" \n", text.encode().replace(b"\0", b" "))
    # Private keys have their own module, and this keeps the scanner's slowest rule from running.
    plain = plain.replace(b"PRIVATE KEY", b"           ")
    if _LONG_WORD not in plain.translate(_AS_LETTERS):
        return [plain]
    spaced = (plain + b" ").translate(_WITHOUT_PUNCTUATION)
    spaced = spaced.replace(b". ", b"  ").replace(b".\n", b" \n")[:-1]
    return list(dict.fromkeys([plain, spaced, spaced.translate(_WITHOUT_SEPARATORS)]))


def _is_secret(finding: Finding) -> bool:
    secret = finding.secret
    if _GUESSING_RULES.search(finding.rule_id):
        return finding.is_base64_encoded and ("PRIVATE KEY" in secret or looks_random(secret))
    if not finding.visible and not re.search(
        r"secret(?:-access-key)?$|passphrase$|token$", finding.rule_id
    ):
        return False
    if is_placeholder(secret.removeprefix("https://")):
        return False
    return finding.confidence == "high" or looks_random(secret)


class _LoadedRules:
    def __init__(self) -> None:
        self._scanner: Scanner | None = None
        self._used_at = 0.0
        self._loading = threading.Lock()

    def scanner(self) -> Scanner:
        with self._loading:
            if self._scanner is None:
                # Some high-confidence rules, AWS's among them, fire only beside a medium one.
                self._scanner = Scanner(Rules(confidence="medium"))
            self._used_at = time.monotonic()
            return self._scanner

    def unload_if_unused_for(self, seconds: float) -> bool:
        """They take 25 MB, and a quarter of a second to read again from Kingfisher's cache."""
        with self._loading:
            if self._scanner is None or time.monotonic() - self._used_at < seconds:
                return False
            # With no cache, they would take several seconds to compile again.
            if self._scanner.rules.cache_status == "bypassed":
                return False
            self._scanner = None
            return True


RULES = _LoadedRules()
