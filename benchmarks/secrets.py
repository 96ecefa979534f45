"""How many made-up secrets are found, how often real text is mistaken for one, and at what cost."""

import json
import time

from sovara_wire import codec
from sovara_wire.credentials import credentials, redact
from tests.support.leaks import HARMLESS, escapings, leaks

_SEEDS = range(100, 120)
_HOSTILE = [
    *("key=", "password=", "token: a1 ", "password=a1b2c3d4&", 'secret="', "pass", "mysql "),
    *("curl -u ", "://a:", "://a:b@", "cookie: a=", "bearer ", "4242 ", "\\", "aB3", "eyJa."),
    *("\x1b[0mkey", "a,password\n", "password,", "| token ", '"password","a":"b",', "auth=("),
    "-----BEGIN PRIVATE KEY-----\n",
]


def run(report, folder, options):
    _detection_rate(report)
    _false_alarms(report, "texts made to resemble secrets", HARMLESS)
    if options.texts:
        files = [path for top in options.texts for path in top.rglob("*") if path.is_file()]
        _false_alarms(report, "real texts", [text for file in files for text in _texts(file)])
    else:
        report.note("false alarms on real text skipped: pass --texts DIR")
    _cost(report)


def _detection_rate(report):
    made = [leak for seed in _SEEDS for leak in leaks(seed).values()]
    cases = [(text, leak.pieces) for leak in made for text in escapings(leak.text)]
    redacted = [(redact(text), pieces) for text, pieces in cases]
    hidden = sum(all(piece not in text for piece in pieces) for text, pieces in redacted)
    refused = sum(any(credentials(text)) for text, _ in cases)
    for name, count in (("redacted", hidden), ("refused", refused)):
        detail = f"{count:,} of {len(cases):,}, in {len(made) // len(_SEEDS)} forms"
        report.bar(f"secrets {name}", count / len(cases), at_least=1, detail=detail)


def _false_alarms(report, name, texts):
    detail = f"of {len(texts):,}, with {sum(map(len, texts)):,} characters"
    refused = sum(any(credentials(text)) for text in texts)
    changed = sum(redact(text) != text for text in texts)
    report.bar(f"{name} refused", refused, at_most=0, detail=detail)
    report.bar(f"{name} redacted", changed, at_most=0, detail=detail)


def _texts(file):
    """A file as it is, and each string in it if it is JSON."""
    whole = file.read_text(encoding="utf-8")
    documents = {".json": [whole], ".jsonl": whole.split("\n")}.get(file.suffix, [])
    parsed = [json.loads(document) for document in documents if document]
    return [whole, *(text for _, text in codec.strings(parsed))]


def _cost(report):
    lesson = "Run the tests with pytest before each commit, and never log a token. " * 8
    report.bar("ms to check a lesson", _seconds(lesson) * 1000, at_most=0.3)
    times = {
        unit: [_seconds(unit * (size // len(unit))) for size in (25_000, 100_000)]
        for unit in _HOSTILE
    }
    growth, unit = max((large / small, unit) for unit, (small, large) in times.items())
    slowest = max(large for _, large in times.values())
    detail = f"for {unit!r}; 4 is linear, and the slowest takes {slowest:.2f} s"
    report.bar("100 KB of hostile text over 25 KB", growth, at_most=6, detail=detail)


def _seconds(text):
    def once():
        start = time.process_time()
        redact(text)
        return time.process_time() - start

    return min(once() for _ in range(3))
