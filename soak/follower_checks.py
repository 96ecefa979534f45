"""Checking the followers against what their agents were told. It shares no code with the server."""

from collections import Counter
from typing import NamedTuple

from soak.checker import Fault, reads_match_their_revision


class Followed(NamedTuple):
    """What the team server has counted, and the last answers for each folder."""

    deliveries: list
    failures: list
    team_answers: dict
    follower_answers: list


def check_followers(journal, final, followed):
    return [
        *reads_match_their_revision(journal.follower_reads, journal, final),
        *_counted_once("delivery", journal.deliveries, followed.deliveries),
        *_counted_once("failure", journal.failures, followed.failures),
        *_same_answers(followed),
        *_known_revisions(journal, final),
    ]


def _counted_once(noun, made, counted):
    for lost in Counter(made) - Counter(counted):
        yield Fault("not counted", f"the team server lacks the {noun} {lost}")
    for extra in Counter(counted) - Counter(made):
        yield Fault("overcounted", f"the team server has the {noun} {extra} once too often")


def _same_answers(followed):
    for follower, answers in enumerate(followed.follower_answers):
        for folder, expected in followed.team_answers.items():
            if answers[folder] != expected:
                detail = f"follower {follower} gives {answers[folder]} for {folder}, not {expected}"
                yield Fault("wrong copy", detail)


def _known_revisions(journal, final):
    named = {read.revision_id for read in journal.follower_reads}
    for revision_id in named - final.positions().keys():
        yield Fault("wrong copy", f"a follower answered at {revision_id}, which history lacks")
