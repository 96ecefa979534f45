"""One soak on one deployment, from the first edit to the verdict."""

from typing import NamedTuple

from soak.checker import Fault, check
from soak.clients import at_work
from soak.deployment import PROJECT
from soak.figures import figures
from soak.final_state import Remains, gather
from soak.journal import Journal
from soak.kills import Stalled, Striker


class Result(NamedTuple):
    journal: Journal
    remains: Remains
    figures: dict
    faults: list


def run(deployment, *, seed, kills, clients=32, on_progress=lambda killed: None):
    journal = Journal()
    with at_work(clients, seed, deployment.servers, journal) as authors:
        try:
            Striker(deployment, authors, journal, seed).strike(kills, on_progress)
        except Stalled as error:
            journal.surprises.append(str(error))
    remains = gather(deployment, PROJECT)
    counted = figures(journal, remains)
    faults = [
        *check(journal, remains),
        *(Fault("unexpected", surprise) for surprise in journal.surprises),
        *(Fault("server", complaint) for complaint in deployment.complaints()),
    ]
    # A reply may already be on its way when the signal arrives, so a few kills do miss.
    if counted["kills that cut off an apply"] * 2 < counted["kills"]:
        faults.append(Fault("too gentle", "most kills cut off no apply, so this proves little"))
    return Result(journal, remains, counted, faults)
