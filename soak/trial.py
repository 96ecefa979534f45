"""One soak on one deployment, from the first edit to the verdict."""

from typing import NamedTuple

from soak.checker import Fault, check
from soak.clients import running_clients
from soak.deployment import PROJECT
from soak.figures import figures
from soak.final_state import FinalState, read_final_state
from soak.journal import Journal
from soak.kills import Disruptor, Stalled


class Result(NamedTuple):
    journal: Journal
    final: FinalState
    figures: dict
    faults: list


def run(deployment, *, seed, kills, clients=32, on_progress=lambda killed: None):
    journal = Journal()
    with running_clients(clients, seed, deployment.servers, journal) as authors:
        try:
            Disruptor(deployment, authors, journal, seed).run(kills, on_progress)
        except Stalled as error:
            journal.unexpected_errors.append(str(error))
    final = read_final_state(deployment, PROJECT)
    counted = figures(journal, final)
    faults = [
        *check(journal, final),
        *(Fault("unexpected", error) for error in journal.unexpected_errors),
        *(Fault("server", problem) for problem in deployment.problems()),
    ]
    # A reply may already be on its way when the signal arrives, so a few kills do miss.
    if counted["kills that cut off an apply"] * 2 < counted["kills"]:
        faults.append(Fault("too gentle", "most kills cut off no apply, so this proves little"))
    return Result(journal, final, counted, faults)
