"""A trial on its proposal's page: the result, and where its interval is drawn."""

from typing import NamedTuple

from sovara_server.trials import result as results
from sovara_server.web.visit import Visit
from sovara_wire.errors import NotFound
from sovara_wire.trial_results import Difference, TrialResult

# How far the axis may reach on each side of zero, in percentage points.
_REACHES = (2, 5, 10, 20, 30, 50, 100)


class Drawing(NamedTuple):
    """The places are percentages of the axis's width, with no difference at 50."""

    reach: int
    low: float
    estimate: float
    high: float


def latest_result(visit: Visit, proposal_id: str) -> TrialResult | None:
    try:
        return visit.ask(results.trial_result, proposal=proposal_id)
    except NotFound:
        return None


def lay_out(difference: Difference) -> Drawing:
    fractions = difference.low, difference.estimate, difference.high
    reach = next(each for each in _REACHES if each >= 100 * max(map(abs, fractions)))
    return Drawing(reach, *(round(50 + 50 * 100 * each / reach, 2) for each in fractions))
