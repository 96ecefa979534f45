"""Checking the final state against the clients' journal. It shares no code with the server."""

from bisect import bisect_left
from collections import Counter, defaultdict
from itertools import accumulate
from typing import NamedTuple

from soak.final_state import LIVE


class Fault(NamedTuple):
    kind: str
    detail: str


def check(journal, final):
    return [
        *_exactly_once(journal, final),
        *_linear_history(journal, final),
        *_atomic_applies(journal, final),
        *_no_stale_reads(journal, final),
        *reads_match_their_revision(journal.reads, journal, final),
    ]


def _exactly_once(journal, final):
    published = defaultdict(list)
    for revision in final.revisions[1:]:
        published[revision.proposal_id].append(revision.revision_id)
    for ack in journal.acknowledged():
        if ack.revision_id not in published.get(ack.proposal_id, ()):
            yield Fault("lost", f"history lacks proposal {ack.proposal_id} as {ack.revision_id}")
    asked = {attempt.proposal_id for attempt in journal.applies}
    for proposal_id, revision_ids in published.items():
        if len(revision_ids) > 1:
            yield Fault("repeated", f"proposal {proposal_id} is published as {revision_ids}")
        if proposal_id not in asked:
            yield Fault("unasked", f"proposal {proposal_id} is published, but nobody applied it")


def _linear_history(journal, final):
    line = final.revisions
    if [revision.seq for revision in line] != list(range(len(line))):
        yield Fault("not one line", "the revisions' numbers have a gap or a repeat")
    if len({revision.revision_id for revision in line}) != len(line):
        yield Fault("not one line", "two revisions share an ID")
    if final.head != (line[-1].seq, line[-1].revision_id):
        yield Fault("not one line", "the head is not the last revision")
    stored = [(revision.revision_id, revision.proposal_id) for revision in line[1:]]
    for replica, served in enumerate(final.served):
        if served.history != stored:
            yield Fault("not one line", f"replica {replica} serves a history of its own")

    positions, first_tried = final.positions(), {}
    for attempt in journal.applies:
        first_tried.setdefault(attempt.proposal_id, attempt.began)
    known_before = newest_before(journal.acknowledged(), positions)
    for revision in line[1:]:
        began = first_tried.get(revision.proposal_id)
        if began is not None and revision.seq <= known_before(began):
            detail = f"{revision.revision_id} precedes an apply acknowledged before it was sent"
            yield Fault("not one line", detail)


def _atomic_applies(journal, final):
    """Each revision's rows are exactly what its proposal was asked to do, and there are no more."""
    started, ended = defaultdict(Counter), defaultdict(Counter)
    for title, content, from_seq, to_seq in final.versions:
        started[from_seq][title, content] += 1
        ended[to_seq][title, content] += 1
    production = {}
    for revision, plan, before, after in _replay(journal, final):
        gone = Counter(before.items() - after.items())
        found = started.pop(revision.seq, Counter()), ended.pop(revision.seq, Counter())
        if found != (Counter(plan.writes.items()), gone):
            yield Fault("half applied", f"{revision.revision_id} differs from its proposal")
        production[plan.folder] = after
    for seq in sorted((started.keys() | ended.keys()) - {LIVE}):
        yield Fault("half applied", f"lessons changed at {seq}, where no proposal explains it")

    published = {(revision.proposal_id, revision.seq) for revision in final.revisions[1:]}
    for proposal_id, _ in published ^ final.applied.items():
        yield Fault("half applied", f"proposal {proposal_id}'s status disagrees with history")
    expected = sorted(pair for lessons in production.values() for pair in lessons.items())
    for replica, served in enumerate(final.served):
        if served.lessons != expected:
            yield Fault("wrong read", f"replica {replica} ends with other lessons than published")


def _no_stale_reads(journal, final):
    """No read is older than what any client had been told, by an apply or a read, when it began."""
    positions = final.positions()
    known_before = newest_before([*journal.acknowledged(), *journal.reads], positions)
    for read in journal.reads:
        if read.revision_id not in positions:
            yield Fault("not one line", f"{_describe(read)}, which history lacks")
            continue
        behind = known_before(read.began) - positions[read.revision_id]
        if behind > 0:
            yield Fault("stale read", f"{_describe(read)}, {behind} behind")


def reads_match_their_revision(reads, journal, final):
    """A read holds the lessons of the revision that it names, so a fresh name can't hide a lag."""
    positions, states = final.positions(), defaultdict(lambda: [(0, {})])
    for revision, plan, _, after in _replay(journal, final):
        states[plan.folder].append((revision.seq, after))
    for read in reads:
        if (seq := positions.get(read.revision_id)) is not None:
            past = states[read.folder]
            _, expected = past[bisect_left(past, seq + 1, key=lambda state: state[0]) - 1]
            if read.lessons != expected:
                yield Fault("wrong read", f"{_describe(read)} with {read.lessons}, not {expected}")


def _replay(journal, final):
    """Each revision with its plan, and its folder's lessons before and after by the plans alone."""
    folders = defaultdict(dict)
    for revision in final.revisions:
        if plan := journal.plans.get(revision.proposal_id):
            before = folders[plan.folder]
            kept = {title: text for title, text in before.items() if title not in plan.removes}
            folders[plan.folder] = kept | plan.writes
            yield revision, plan, before, folders[plan.folder]


def newest_before(replies, positions):
    """Gives, for a moment, the latest position in history that a reply had named by then."""
    told = sorted((reply.ended, positions.get(reply.revision_id, 0)) for reply in replies)
    times = [ended for ended, _ in told]
    newest = list(accumulate((place for _, place in told), max, initial=0))
    return lambda moment: newest[bisect_left(times, moment)]


def _describe(read):
    return f"a {read.kind} of {read.folder} on replica {read.replica} gave {read.revision_id}"
