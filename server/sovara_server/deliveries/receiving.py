"""The team server's side of forwarding."""

from msgspec.structs import replace

from sovara_server.access.call import ProjectCall
from sovara_server.deliveries import effectiveness, retention
from sovara_server.indexing.engine import Engine
from sovara_server.layers.stack import Stack
from sovara_server.services import serves
from sovara_server.store import followers, forwarded, trial_sessions, trials
from sovara_server.store.database import Connection
from sovara_server.store.followers import Follower
from sovara_server.store.sql import timestamp
from sovara_wire import endpoints
from sovara_wire.forwarding import AffectedSession, Forward, Forwarded
from sovara_wire.trials import Trial


@serves(endpoints.FORWARD)
def receive(call: ProjectCall, engine: Engine, request: Forward) -> Forwarded:
    """Record the deliveries and outcomes of a local copy. Sending them again changes nothing."""
    retention.tidy_hourly(call, engine)
    follower = Follower(call.project.project_id, request.follower_id)
    # It waits for the disk, since the copy forgets whatever the reply confirms.
    with call.transaction(f"follower-{follower.follower_id}") as connection:
        last_batch = followers.last_batch(connection, follower)
        if request.batch < last_batch:
            return Forwarded(last_batch)
        followers.save_last_batch(connection, follower, request.batch)
        _store(connection, call, follower, request)
    _reassess(call, request)
    return Forwarded(request.batch)


def _store(connection: Connection, call: ProjectCall, follower: Follower, request: Forward) -> None:
    known = forwarded.ever_published(connection, {each.lesson_id for each in request.deliveries})
    named = _named_trials(connection, follower.project_id, request)
    delivered = [
        each
        for each in request.deliveries
        if (each.trial_id in named if each.trial_id else each.lesson_id in known)
    ]
    for affected in request.affected:
        if trial := named.get(affected.trial_id):
            _count(connection, call, trial, affected)
    if call.project.settings.outcomes:
        forwarded.save_failures(connection, follower.project_id, request.failures)
    else:
        delivered = [replace(each, missed_at=None) for each in delivered]
    forwarded.save_deliveries(connection, call.project, follower, call.caller.name, delivered)
    forwarded.take_back(connection, follower, request.taken_back)


def _named_trials(connection: Connection, project_id: str, request: Forward) -> dict[str, Trial]:
    """Those of the project that the batch names. A restored backup may lack one."""
    trial_ids = {each.trial_id for each in request.deliveries if each.trial_id}
    trial_ids |= {each.trial_id for each in request.affected}
    found = (trials.get(connection, project_id, trial_id) for trial_id in trial_ids)
    return {trial.trial_id: trial.shown() for trial in found if trial}


def _count(connection: Connection, call: ProjectCall, trial: Trial, sent: AffectedSession) -> None:
    # A clock that runs ahead must not keep a session from going quiet.
    now = timestamp()
    sent = replace(sent, affected_at=min(sent.affected_at, now))
    if not call.project.settings.outcomes:
        sent = replace(sent, hook_seen_at=None, hook_failed=False)
    elif sent.hook_seen_at:
        sent = replace(sent, hook_seen_at=min(sent.hook_seen_at, now))
    # A copy that was out of touch may have served a trial after it was stopped.
    was_running = trial.ended_at is None or sent.affected_at <= trial.ended_at
    if was_running and any(each.share == sent.share for each in trial.shares):
        trial_sessions.save(connection, call.project.project_id, sent)


def _reassess(call: ProjectCall, request: Forward) -> None:
    """It goes by the request, not by what was new, so a repeat makes up for a crash before this."""
    doubted = call.project.ineffective
    affected = {each.lesson_id for each in request.taken_back}
    affected |= {
        each.lesson_id for each in request.deliveries if each.missed_at or each.lesson_id in doubted
    }
    if affected:
        with call.read() as (connection, project):
            current = Stack.read(connection, project).find(connection, affected)
        effectiveness.reassess(call, filter(None, current.values()))
