"""Seeded simulations, looked at after every session. `scripts/bench trials` runs more of them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sovara_server.trials import interval
from tests.support import trial_simulation as simulation
from tests.support.trial_simulation import ever_missed, first_winners, z_test


def test_at_most_5_percent_of_1000_trials_with_no_effect_ever_name_a_winner():
    winners, _ = first_winners(simulation.NO_EFFECT, 1_000)
    assert np.count_nonzero(winners) <= 50


def test_80_percent_of_1000_trials_find_a_lift_from_60_to_75_percent_within_1500_sessions():
    winners, _ = first_winners(simulation.LIFT, 1_000)
    assert np.mean(winners == 1) >= 0.8
    assert -1 not in winners


@pytest.mark.parametrize("name", simulation.HARDER_NULLS)
def test_harder_cases_name_no_false_winner_where_the_z_test_does(name):
    scenario = simulation.HARDER_NULLS[name]
    assert np.mean(first_winners(scenario, 60)[0] != 0) <= 0.05
    assert np.mean(first_winners(scenario, 60, decide=z_test)[0] != 0) > 0.15


def test_changes_of_share_keep_the_evidence():
    assert np.mean(first_winners(simulation.RAISED_SHARE_LIFT, 100)[0] == 1) >= 0.8


@pytest.mark.parametrize("scenario", [simulation.LIFT, simulation.RAISED_SHARE_LIFT])
def test_the_interval_covers_the_true_difference_at_every_look(scenario):
    assert ever_missed(scenario, 100) <= 0.05


@pytest.mark.parametrize("share", [0.01, 0.2, 0.99])
@pytest.mark.parametrize(("production", "proposal"), [(0.6, 0.6), (0.6, 0.75), (1, 0), (0, 1)])
def test_every_bet_is_fair_at_the_true_difference(share, production, proposal):
    """The guarantee rests on this. The simulations have too much slack to show a small error."""
    factors = interval._wealth_factors(proposal - production, np.array(share))
    chances = np.array([[1 - production, production], [1 - proposal, proposal]])
    chances = chances * [[1 - share], [share]]
    assert np.einsum("sy,syb->b", chances, factors) == pytest.approx(1, abs=1e-9)
    assert factors.min() > 0


def test_rates_are_compared_within_each_share():
    # Both sides go from 20% to 80% as the share rises. Plain totals would say 41% against 75%.
    counts = np.array([[[760, 190], [40, 10]], [[100, 400], [100, 400]]], float)
    found = interval.compare(np.array([0.05, 0.5]), counts)
    assert found.production == pytest.approx(found.proposal)
    assert found.low < 0 < found.high


def test_nothing_is_compared_until_one_share_has_both_sides():
    counts = np.array([[[5, 5], [0, 0]], [[0, 0], [1, 90]]], float)
    assert interval.compare(np.array([0.2, 1.0]), counts) is None


cells = st.sampled_from([0, 1, 7, 40, 300, 100_000])
tables = st.dictionaries(st.integers(1, 100), st.tuples(*[cells] * 4), min_size=1, max_size=3)


@settings(max_examples=30)
@given(tables)
def test_the_interval_holds_the_estimate_and_agrees_with_the_winner(by_share):
    shares = np.array(list(by_share)) / 100
    counts = np.array(list(by_share.values()), float).reshape(-1, 2, 2)
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        found, (winner,) = interval.compare(shares, counts), interval.winner(shares, counts[None])
    if found is None:
        assert winner == 0
    else:
        assert -1 <= found.low <= found.proposal - found.production <= found.high <= 1
        assert winner == (found.low > 0) - (found.high < 0)
