"""Sending a local copy's deliveries and outcomes to the team server, so that each counts once.

An entry leaves the queue only once the team server has confirmed it, and the team server
stores each row under its key, so a repeat adds nothing. Batches are numbered, so that one
which was held up on its way can't undo a later one.
"""

from collections.abc import Callable
from typing import NamedTuple

from sovara_server.store import followers, forward_queue
from sovara_server.store.database import Database
from sovara_server.store.projects import ProjectRow
from sovara_wire.forwarding import MOST_IN_A_BATCH, Forward, Forwarded


class Backlog(NamedTuple):
    queued: int
    dropped: int
    """The entries that a full queue has ever had to give up."""


def forward(database: Database, project: ProjectRow, send: Callable[[Forward], Forwarded]) -> bool:
    """Send one batch, and return whether more are waiting. If `send` raises, nothing is lost."""
    with database.connect() as connection:
        if not forward_queue.places(connection):
            return False
    # One transaction, so that a higher number always goes with a later state.
    with database.write(durable=False) as connection:
        follower = followers.own(connection, project.project_id)
        number = followers.last_batch(connection, follower) + 1
        followers.save_last_batch(connection, follower, number)
        batch = forward_queue.oldest(connection, project.project_id, MOST_IN_A_BATCH)
    reply = send(
        Forward(
            follower_id=follower.follower_id,
            batch=number,
            deliveries=batch.deliveries,
            taken_back=batch.taken_back,
            failures=batch.failures,
            affected=batch.affected,
        )
    )
    with database.write(durable=False) as connection:
        if reply.last_batch == number:
            forward_queue.remove_up_to(connection, batch.last_place)
        elif reply.last_batch > followers.last_batch(connection, follower):
            # A power cut or a restored disk has set this copy's count back.
            followers.save_last_batch(connection, follower, reply.last_batch)
        return bool(forward_queue.places(connection))


def backlog(database: Database) -> Backlog:
    with database.connect() as connection:
        return Backlog(len(forward_queue.places(connection)), followers.dropped(connection))
