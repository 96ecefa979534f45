"""Killing servers and stopping the database, each time in the middle of an apply."""

import random
import time
from collections import Counter
from itertools import cycle

from soak.deployment import start_together
from soak.journal import ANSWERED, PATIENCE_SECONDS, Outage, now

_KILLS_PER_DATABASE_STOP = 10
_STOP_MODES = {"crash": "immediate", "clean stop": "fast"}
_APPLIES_BETWEEN_OUTAGES = 3


class Stalled(Exception):
    pass


class Disruptor:
    """The seed fixes the order of the outages and the pauses; the system's timing does the rest."""

    def __init__(self, deployment, authors, journal, seed):
        self._servers, self._cluster = deployment
        self._authors, self._journal = authors, journal
        self._random = random.Random(f"{seed} outages")

    def run(self, kills, on_progress):
        stops = max(len(_STOP_MODES), kills // _KILLS_PER_DATABASE_STOP) if self._cluster else 0
        kinds, killed, stopped = cycle(_STOP_MODES), 0, 0
        while killed < kills:
            most = min(len(self._servers), kills - killed)
            victims = self._random.sample(range(len(self._servers)), self._random.randint(1, most))
            self._kill(victims)
            killed += len(victims)
            while stopped < stops * killed // kills:
                self._stop_database(next(kinds))
                stopped += 1
            on_progress(killed)
        self._await_recovery()

    def _kill(self, victims):
        self._await_recovery()
        down = []
        try:
            for replica in victims:
                self._await_apply({replica})
                self._journal.outages.append(Outage("kill", replica, now()))
                self._servers[replica].kill()
                down.append(self._servers[replica])
        finally:
            start_together(down)

    def _stop_database(self, kind):
        self._await_recovery()
        self._await_apply(range(len(self._servers)))
        self._journal.outages.append(Outage(kind, None, now()))
        self._cluster.stop(_STOP_MODES[kind])
        self._cluster.start()

    def _await_recovery(self):
        applies, earlier = self._journal.applies, len(self._journal.applies)

        def all_publish():
            done = Counter(one.replica for one in applies[earlier:] if one.outcome == ANSWERED)
            return all(done[each] >= _APPLIES_BETWEEN_OUTAGES for each in range(len(self._servers)))

        wait_for(all_publish, "a replica acknowledged too few applies")

    def _await_apply(self, replicas):
        # Otherwise every outage would come just after an acknowledgement.
        time.sleep(self._random.uniform(0, 0.2))
        wait_for(
            lambda: any(author.applying_on in replicas for author in self._authors),
            "no apply was under way",
        )


def wait_for(condition, failure):
    deadline = now() + PATIENCE_SECONDS
    while not condition():
        if now() > deadline:
            raise Stalled(f"{failure} in {PATIENCE_SECONDS} s")
        time.sleep(0.002)
