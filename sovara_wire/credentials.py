"""Finding credentials in text, to refuse it or to redact it. Scanning never calls out."""

import re
import threading
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kingfisher_sdk import Finding, Scanner

REDACTED = "[REDACTED]"
# The scanner rates these below "high", yet each has a prefix that nothing else uses.
_UNMISTAKABLE = re.compile(r"npm_|sk-or-v|xai-|SG\.|do[por]_v1_|xapp-|xoxe[.-]|PMAK-")
_PLACEHOLDER = re.compile(
    r"^[A-Z]+(?:[_-][A-Z]+)+$|(?i:(?<![a-z0-9])(?:your|my|example|placeholder|redacted)[_-]"
    r"|[_-]here$|x{8}|[:/](?:password|passwd|pass|secret)@|^[a-z]+:(?:password|pass|secret)$"
    r"|@(?:localhost|127\.0\.0\.1|\[::1\])(?![\w.-]))"
)
_OWN_TOKEN = re.compile(r"sovara_[0-9a-f]{64}")
# The rules were written for code, and miss a token that a full stop or a bracket follows. So long
# words are also read with spaces around them: with their slashes, as in base64, and without.
_LONG_WORD = re.compile(r"([\w+=/-]{20,})", re.ASCII)
_WITHOUT_SLASHES = re.compile(r"[\w+=-]{20,}", re.ASCII)
# Whole, or cut off as a log may have it.
_KEY_BLOCK = re.compile(
    r"-----BEGIN[ A-Z0-9]{0,30}PRIVATE KEY[ A-Z]{0,6}-----(?:[\w+/=\s\\:,]|-(?!----))*"
    r"(?:-----END[ A-Z0-9]{0,50}-----)?"
)
# A password or a session has no shape for the scanner to know. Only the name before it tells.
_NAMES = ("passw", "passphrase", "secret", "authorization", "cookie")
_NAMED = re.compile(
    r"""(?P<name>(?i:password|passwd|passphrase|secret(?:_key)?)\\?["']?[ ]{0,9}[=:][ ]{0,9})
        (?: (?P<quote>\\?["'])(?![$<{%\s),;])(?:(?!(?P=quote)).){4,200}(?=(?P=quote)(?!\w))
          # Unquoted and without a digit, it is more often code or prose, except in a shell,
          # a flag or a URL, or as the last word of a line in a settings file.
          | (?: (?<=[A-Z]=) | (?<=[-?&;]password=) | (?=[^\s"']{0,200}\d)
              | (?=[^\s"'.,;:)]{6,200}+[ ]{0,9}(?:[\r\n]|\Z)) )
            (?![$<{%=])[^\s"'(\[]{6,200}+(?![(\[]) )
      | (?P<header>(?i:authorization\\?["']?:[ ]{0,9}\\?["']?(?:bearer|basic|token)[ ]))
        [\w.~+/=-]{12,}
      | (?P<cookie>(?i:cookie:[ ]))[\w.-]{1,200}=[^\r\n"']+""",
    re.VERBOSE,
)
_loading = threading.Lock()


def credentials(text: str) -> Iterator[tuple[str, str]]:
    """The kind and the value of each that is beyond much doubt."""
    for token in _OWN_TOKEN.findall(text):
        yield "sovara-token", token
    for _, finding in _findings(text):
        if _is_certain(finding):
            yield re.split("[./]", finding.rule_id)[-1], finding.secret


def redact(text: str) -> str:
    """Without what a trace must not keep."""
    return redact_credentials(text)


def redact_credentials(text: str) -> str:
    """Hides doubtful findings too, since a false alarm costs little here."""
    text = _OWN_TOKEN.sub(REDACTED, _KEY_BLOCK.sub(REDACTED, text))
    found = set()
    for reading, finding in _findings(text):
        if finding.is_base64_encoded:
            span = finding.location
            found.add(reading.encode()[span["start_offset"] : span["end_offset"]].decode())
        elif len(finding.secret) >= 6 and not _PLACEHOLDER.search(finding.secret):
            found.add(finding.secret)
    for secret in sorted(filter(None, found), key=len, reverse=True):
        text = text.replace(secret, REDACTED)
    if any(map(text.lower().__contains__, _NAMES)):
        text = _NAMED.sub(rf"\g<name>\g<quote>\g<header>\g<cookie>{REDACTED}", text)
    return text


def redact_all(value: Any) -> Any:
    """Every string within lists and dicts."""
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, dict):
        return {key: redact_all(item) for key, item in value.items()}
    return [redact_all(item) for item in value] if isinstance(value, list | tuple) else value


def _findings(text: str) -> Iterator[tuple[str, "Finding"]]:
    with _loading:
        scanner = _scanner()
    # One pass over the text, since finding the words takes longer than the scan.
    parts = _LONG_WORD.split(text)
    spaced = " ".join(parts)
    parts[1::2] = [_WITHOUT_SLASHES.sub(r" \g<0> ", word) for word in parts[1::2]]
    for reading in dict.fromkeys([text, spaced, "".join(parts)]):
        for finding in scanner.scan(reading):
            yield reading, finding


def _is_certain(finding: "Finding") -> bool:
    confident = finding.confidence == "high" or _UNMISTAKABLE.match(finding.secret)
    is_key_block = "PRIVATE KEY" in finding.secret
    placeholder = not is_key_block and _PLACEHOLDER.search(finding.secret)
    return bool(finding.visible and confident and not placeholder)


@cache
def _scanner() -> "Scanner":
    from kingfisher_sdk import Rules, Scanner

    # Some high-confidence rules, AWS's among them, fire only beside a medium helper rule.
    return Scanner(Rules(confidence="medium"))
