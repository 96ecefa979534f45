"""The difference between two success rates, with an interval that may be looked at any time.

It is a confidence sequence made by betting (Waudby-Smith and Ramdas, "Estimating means of bounded
random variables by betting", JRSS B 86, 2024). A session with outcome Y (1 or 0) was put on the
proposal's side (T = 1) with a known chance p. For any guess m at the base rate, its score

    (T - p) * (Y - m)   has the mean   p * (1 - p) * difference,

whatever the base rate is at that moment. To test a difference, a gambler bets on each score at the
odds which that difference makes fair. If it is the true one, then by Ville's inequality the chance
that the wealth *ever* grows 40-fold is at most 1 in 40. With one such test for each end, the
interval holds at every look with a probability of 95%. No approximation is involved.

The wealth is split over a fixed set of guesses and stakes, so it depends only on counts, and not on
the order in which outcomes arrived. Sessions are counted separately for each share.

An array of counts has the shape (..., shares, 2, 2). The last two axes are the side (production,
proposal) and the outcome (failure, success). Shares are fractions, one for each table.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

ERROR_RATE = 0.05
_ENOUGH_WEALTH = 2 / ERROR_RATE
_HALVINGS = 20
# Guesses are closer together near 0 and 1, where being a little wrong costs more.
_GUESSES = np.sin(np.linspace(0.1, np.pi / 2 - 0.1, 7)) ** 2
# The part of its wealth that a bet risks on a session. Small stakes find small differences.
_STAKES = np.array([0.8, 0.5, 0.3, 0.17, 0.08, 0.03, 0.01])
_GUESS, _STAKE = (grid.ravel() for grid in np.meshgrid(_GUESSES, _STAKES))


class Comparison(NamedTuple):
    """Rates are fractions. `low` and `high` bound the proposal's rate less production's."""

    production: float
    proposal: float
    low: float
    high: float


def compare(shares: Floats, counts: Floats) -> Comparison | None:
    """None until some share has outcomes on both sides."""
    production, proposal = _rates(counts)
    if np.isnan(production):
        return None
    low, high = _lower_bound(shares, counts), -_lower_bound(shares, _reversed(counts))
    return Comparison(float(production), float(proposal), low, high)


def winner(shares: Floats, counts: Floats) -> NDArray[np.int_]:
    """For each of a stack of counts: 1 if the proposal wins, -1 if production does, else 0."""
    return compared_with(0, shares, counts)


def compared_with(difference: float, shares: Floats, counts: Floats) -> NDArray[np.int_]:
    """1 where the whole interval is above this difference, -1 where it is below, else 0."""
    above = _exceeds(difference, shares, counts)
    below = _exceeds(-difference, shares, _reversed(counts))
    return np.asarray(above.astype(int) - below.astype(int))


def _rates(counts: Floats) -> Floats:
    """Each side's success rate, or NaN if there is nothing to compare.

    Both rates weight the shares alike (Mantel and Haenszel, 1959). Plain totals would favour the
    side that got more of its sessions while things were going well for everyone.
    """
    sessions = counts.sum(axis=-1)
    weights = sessions.prod(-1, keepdims=True) / np.maximum(sessions.sum(-1, keepdims=True), 1)
    by_share = counts[..., 1] / np.maximum(sessions, 1)
    with np.errstate(invalid="ignore"):
        return np.asarray((weights * by_share).sum(axis=-2) / weights.sum(axis=-2))


def _lower_bound(shares: Floats, counts: Floats) -> float:
    """The wealth falls as the difference under test rises, so bisection finds where it ends."""
    ruled_out, possible = -1.0, 1.0
    for _ in range(_HALVINGS):
        middle = (ruled_out + possible) / 2
        if _exceeds(middle, shares, counts[np.newaxis])[0]:
            ruled_out = middle
        else:
            possible = middle
    return ruled_out


def _exceeds(difference: float, shares: Floats, counts: Floats) -> NDArray[np.bool_]:
    """For each of a stack of counts, whether the true difference is shown to be above this one.

    The first test gives the guarantee. The other two can only widen the interval.
    """
    shown = _wins(difference, shares, counts)
    passed = counts[shown]
    # If one side's outcomes are reported more often, the share is not the chance that a *judged*
    # session had the proposal. So the bets must also win at the proportions that were observed.
    sessions = passed.sum(axis=-1)
    observed = sessions[..., 1] / np.maximum(sessions.sum(axis=-1), 1)
    # The bets weight the shares a little differently, yet the interval must hold the estimate.
    production, proposal = _rates(passed).T
    shown[shown] = _wins(difference, observed, passed) & (proposal - production > difference)
    return shown


def _wins(difference: float, shares: Floats, counts: Floats) -> NDArray[np.bool_]:
    factors = _wealth_factors(difference, shares)
    log_wealth = np.einsum("...ksy,...ksyb->...b", counts, np.log(factors))
    # The cap keeps a vast wealth from overflowing.
    wealth = np.exp(np.minimum(log_wealth, 100)).mean(axis=-1)
    return np.asarray(wealth >= _ENOUGH_WEALTH)


def _wealth_factors(difference: float, shares: Floats) -> Floats:
    """What one session multiplies a bet's wealth by: for each share, side, outcome and bet."""
    share = shares[..., np.newaxis, np.newaxis, np.newaxis]
    side, outcome = np.array([0, 1]).reshape(2, 1, 1), np.array([0, 1]).reshape(2, 1)
    score = (side - share) * (outcome - _GUESS)
    worst = np.maximum((1 - share) * _GUESS, share * (1 - _GUESS))
    fair_price = share * (1 - share) * difference + worst
    return np.asarray(1 - _STAKE + _STAKE * (score + worst) / fair_price)


def _reversed(counts: Floats) -> Floats:
    """With success and failure swapped, which negates the difference."""
    return counts[..., ::-1]
