"""How often a trial names a false winner or finds a real one, looked at after every session."""

import numpy as np

from tests.support import trial_simulation as simulation
from tests.support.trial_simulation import ever_missed, first_winners, steady, z_test

_TRIALS = 5_000


def run(report, folder, options):
    report.note(f"{_TRIALS:,} trials each; share 20, 60% and 1,500 sessions unless stated")
    nulls = {
        "no effect": simulation.NO_EFFECT,
        **simulation.HARDER_NULLS,
        "10,000 sessions": steady(20, 0.60, sessions=10_000),
    }
    for name, scenario in nulls.items():
        named = np.mean(first_winners(scenario, _TRIALS, seed=1)[0] != 0)
        ordinary = np.mean(first_winners(scenario, _TRIALS, seed=1, decide=z_test)[0] != 0)
        detail = f"the ordinary z-test: {ordinary:.3f}"
        report.bar(f"false winners, {name}", named, at_most=0.05, detail=detail)
    lifts = {"60% to 75%": simulation.LIFT, "15 points, share raised": simulation.RAISED_SHARE_LIFT}
    for name, scenario in lifts.items():
        found, detail = _found(scenario)
        report.bar(f"found, {name}", found, at_least=0.8, detail=detail)
        missed = ever_missed(scenario, _TRIALS, seed=1)
        report.bar(f"interval ever missed the truth, {name}", missed, at_most=0.05)
    for share, lift, sessions in ((50, 0.15, 1_500), (20, 0.30, 1_500), (50, 0.05, 15_000)):
        found, detail = _found(steady(share, 0.60, lift, sessions), trials=1_000)
        report.note(f"60% to {0.60 + lift:.0%} at share {share}: found in {found:.3f}, {detail}")


def _found(scenario, trials=_TRIALS):
    winners, when = first_winners(scenario, trials, seed=1)
    return np.mean(winners == 1), f"half of the trials within {np.median(when):,.0f} sessions"
