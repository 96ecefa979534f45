"""Private keys, whatever a tool put before each line, and with either end cut off."""

import re
from collections.abc import Iterator

from sovara_wire.detection import Span
from sovara_wire.detection.values import looks_random

# How the body of a PKCS#1, PKCS#8, EC, Ed25519 or OpenSSH key starts, for one without its label.
_BODY_STARTS = (
    *("IBAAKCA", "IBAAKBg", "IBADANBgkqhkiG9w0", "MHcCAQEEI", "AgEAMBMGByqGSM49"),
    *("MC4CAQAwBQYDK2V", "b3BlbnNzaC1rZXktdjE"),
)
_PUTTY = "Private-Lines:"
_PARTS = re.compile(
    rf"(?P<label>-{{4,5}} ?(?:BEGIN|END) [ A-Z0-9]{{1,50}}-{{4,5}}|{_PUTTY})"
    r"|\\u[0-9a-f]{4}|\\[nrt]|(?:[A-Za-z0-9+/]|\\/|(?!)){16,}+={0,2}"
)
# Room for a line's prefix, such as a path and a line number, or for an encrypted key's headers.
_LONGEST_GAP = 400
_SHORTEST_BODY = 32
_LAST_LINE = re.compile(r"[A-Za-z0-9+/=]{1,15}(?=\Z|[\n\"']|\\)")


def private_keys(text: str) -> Iterator[Span]:
    if not any(sign in text for sign in ("PRIVATE KEY", _PUTTY, *_BODY_STARTS)):
        return
    for block in _blocks(text):
        body = [part for part in block if not part["label"]]
        if any(len(part[0]) >= _SHORTEST_BODY for part in body) and any(map(_is_private, block)):
            yield Span(block[0].start(), _end(text, block), "private-key")


def _blocks(text: str) -> Iterator[list[re.Match[str]]]:
    """Runs of labels and base64 lines that lie close together."""
    block: list[re.Match[str]] = []
    for part in _PARTS.finditer(text):
        label = part["label"] or ""
        # A path, a hash or one of JSON's escapes may lie between the lines.
        if not label and (part[0].islower() or not looks_random(part[0])):
            continue
        opens = label and "END " not in label
        if block and (opens or part.start() - block[-1].end() > _LONGEST_GAP):
            yield block
            block = []
        block.append(part)
        if "END " in label:
            yield block
            block = []
    yield block


def _is_private(part: re.Match[str]) -> bool:
    if part["label"]:
        return "PRIVATE" in part[0].upper()
    return any(start in part[0][:40] for start in _BODY_STARTS)


def _end(text: str, block: list[re.Match[str]]) -> int:
    """A key that was cut off may end in a short line, behind the same prefix as the others."""
    end = block[-1].end()
    if block[-1]["label"] or len(block) < 2:
        return end
    gap = text[block[-2].end() : block[-1].start()]
    if re.sub(r"\d", "0", gap) != re.sub(r"\d", "0", text[end : end + len(gap)]):
        return end
    last = _LAST_LINE.match(text, end + len(gap))
    return last.end() if last else end
