"""Made-up trials, each looked at after every session."""

from typing import NamedTuple

import numpy as np

from sovara_server.trials import interval

_SESSIONS_AT_ONCE = 20


class Scenario(NamedTuple):
    """`phases` are (sessions, share, production's success rate), in order of time."""

    phases: tuple[tuple[int, int, float], ...]
    lift: float = 0
    # The chance that a session's outcome is reported: for production, and for the proposal.
    reported: tuple[float, float] = (1, 1)


def steady(share, rate, lift=0, sessions=1_500):
    return Scenario(((sessions, share, rate),), lift)


NO_EFFECT = steady(20, 0.60)
LIFT = steady(20, 0.60, lift=0.15)
RAISED_SHARE_LIFT = Scenario(((500, 20, 0.60), (500, 30, 0.50), (500, 50, 0.65)), lift=0.15)
HARDER_NULLS = {
    "share 5": steady(5, 0.60),
    "share 50": steady(50, 0.60),
    "base rate 2%": steady(20, 0.02),
    "base rate 98%": steady(20, 0.98),
    "share 5 and base rate 2%": steady(5, 0.02),
    "share raised as the base rate rises": Scenario(
        ((400, 5, 0.30), (350, 5, 0.45), (400, 50, 0.65), (350, 50, 0.80))
    ),
    "one side reported half as often": NO_EFFECT._replace(reported=(1, 0.5)),
}


def looks(scenario, trials, seed):
    """The shares, and batches of the counts after each session: (trial, look, share, 2, 2)."""
    lengths, percents, rates = zip(*scenario.phases, strict=True)
    percent, rate = np.repeat(percents, lengths), np.repeat(rates, lengths)
    shares, table = np.unique(percent, return_inverse=True)
    draws = np.random.default_rng(seed).random((3, trials, len(percent)))
    side = (draws[0] < percent / 100).astype(int)
    success = draws[1] < rate + side * scenario.lift
    reported = draws[2] < np.array(scenario.reported)[side]
    cell, one_hot = 4 * table + 2 * side + success, np.eye(4 * len(shares))

    def batches():
        so_far = 0
        for start in range(0, len(percent), _SESSIONS_AT_ONCE):
            now = np.s_[:, start : start + _SESSIONS_AT_ONCE]
            counts = so_far + (one_hot[cell[now]] * reported[now][..., None]).cumsum(axis=1)
            so_far = counts[:, -1:]
            yield counts.reshape(trials, -1, len(shares), 2, 2)

    return shares / 100, batches()


def first_winners(scenario, trials, *, seed=0, decide=interval.winner):
    """For each trial, the first winner that any look named (or 0), and after how many sessions."""
    shares, batches = looks(scenario, trials, seed)
    winners, when, seen = np.zeros(trials, int), np.zeros(trials, int), 0
    for counts in batches:
        undecided = np.flatnonzero(winners == 0)
        named = decide(shares, counts[undecided])
        first = (named != 0).argmax(axis=1)
        winners[undecided] = named[np.arange(len(undecided)), first]
        when[undecided] = seen + first + 1
        seen += counts.shape[1]
    return winners, when


def ever_missed(scenario, trials, *, seed=0):
    """The part of the trials whose interval left out the true difference at some look."""

    def misses(shares, counts):
        return interval.compared_with(scenario.lift, shares, counts)

    return np.mean(first_winners(scenario, trials, seed=seed, decide=misses)[0] != 0)


def z_test(shares, counts):
    """The ordinary test of two proportions at 5%, which is valid for one look only."""
    totals = counts.sum(axis=-3)
    sessions, successes = totals.sum(axis=-1), totals[..., 1]
    with np.errstate(all="ignore"):
        rates, pooled = successes / sessions, successes.sum(axis=-1) / sessions.sum(axis=-1)
        error = np.sqrt(pooled * (1 - pooled) * (1 / sessions).sum(axis=-1))
        z = (rates[..., 1] - rates[..., 0]) / error
    return (z > 1.96).astype(int) - (z < -1.96)
