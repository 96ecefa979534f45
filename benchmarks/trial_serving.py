"""What a trial adds to a session's retrieval, before and after it has affected the session."""

from itertools import count

from benchmarks.corpora import Writer
from benchmarks.harness import Http, medians, server_with_lessons

_SIZE = 10_000
_TRIED = {
    "title": "Freeze",
    "content": "Don't deploy on a Friday.",
    "when_to_use": "Deploying",
    "triggers": {"commands": ["deploy"]},
}


def run(report, folder, options):
    with (
        server_with_lessons(folder, _SIZE, options) as plain_server,
        server_with_lessons(folder, _SIZE, options) as trial_server,
    ):
        plain, tried = Http(plain_server, "bench"), Http(trial_server, "bench")
        proposal_id = tried.post("lessons", **_TRIED)["proposal_id"]
        tried.post(f"proposals/{proposal_id}/trial", share=50)
        # They never share a question, since the second would find its vector in a cache.
        writer = Writer(seed=2)
        requests = {
            "search": lambda: {"text": writer.query()},
            "tool call": lambda: {"command": "ls", "checkout": {}, "call": {"can_refuse": True}},
        }
        for name, request in requests.items():
            without, before, after = medians(
                _asker(plain, f"{name} a", request, first=None),
                _asker(tried, f"{name} b", request, first=None),
                _asker(tried, f"{name} c", request, first="deploy"),
                rounds=300,
            )
            report.note(
                f"{name}, {_SIZE:,} lessons: {without:.2f} ms without a trial, {before:.2f} ms "
                f"until it affects the session, and {after:.2f} ms afterwards"
            )


def _asker(http, name, request, first):
    """Each session makes ten requests. Its `first` command is too rare to move the median."""
    numbers = count()

    def ask():
        session, step = divmod(next(numbers), 10)
        opening = {"command": first} if step == 0 and first else {}
        answer = http.post("retrieve", session=f"{name} {session}", **request() | opening)
        assert not answer["keywords_only"], answer["notices"]

    return ask
