"""Storing what a local copy forwarded. Doing it twice changes nothing."""

from collections.abc import Collection, Iterable

from msgspec.structs import asdict
from sqlalchemy import Connection, and_, bindparam, func, select

from sovara_server.store.followers import Follower
from sovara_server.store.projects import ProjectRow
from sovara_server.store.sql import InsertUnlessPresent, timestamp
from sovara_server.store.tables import deliveries, lesson_versions, outcomes, projects, revisions
from sovara_wire.forwarding import DeliveryKey, ForwardedDelivery, ForwardedFailure

_ADD_DELIVERY, _ADD_FAILURE = InsertUnlessPresent(deliveries), InsertUnlessPresent(outcomes)
# A follower can change only what it forwarded itself, and nobody else is ever shown its ID.
_ITS_OWN = and_(
    *(
        deliveries.c[name] == bindparam(f"its_{name}")
        for name in (*Follower._fields, *DeliveryKey.__struct_fields__)
    )
)
_UPDATE = (
    deliveries.update()
    .where(_ITS_OWN)
    .values(
        withdrawn_at=bindparam("withdrawn"),
        missed_at=func.coalesce(deliveries.c.missed_at, bindparam("missed")),
    )
)
_DELETE = deliveries.delete().where(_ITS_OWN)


def ever_published(connection: Connection, lesson_ids: Collection[str]) -> set[str]:
    """In any project, since a lesson may be inherited from one that is no longer a parent."""
    table = lesson_versions.c
    anywhere = table.project_id.in_(select(projects.c.project_id))
    found = select(table.lesson_id).where(anywhere, table.lesson_id.in_(lesson_ids))
    return set(connection.scalars(found.distinct()))


def save_deliveries(
    connection: Connection,
    project: ProjectRow,
    follower: Follower,
    receiver: str,
    sent: list[ForwardedDelivery],
) -> None:
    """They are stored as not held: only the copy knows what its sessions still have."""
    if not sent:
        return
    seqs = _seqs(connection, project.project_id, {each.revision_id for each in sent})
    now = timestamp()
    shared = {**follower._asdict(), "receiver": receiver, "held": 0, "title": ""}
    new, changes = [], []
    for each in sent:
        row = {
            "lesson_id": each.lesson_id,
            "number": each.number,
            "session": each.session,
            # A restored backup may lack the revision.
            "seq": seqs.get(each.revision_id, project.head_seq),
            "text_mark": each.wording,
            "matched": each.matched,
            "tokens": each.tokens,
            "trial_id": each.trial_id,
            # A clock that runs ahead must not keep a row from expiring.
            "delivered_at": min(each.delivered_at, now),
        }
        new.append(shared | row)
        changes.append(
            _key(follower, each) | {"withdrawn": each.withdrawn_at, "missed": each.missed_at}
        )
    connection.execute(_ADD_DELIVERY.on(connection), new)
    connection.execute(_UPDATE, changes)


def take_back(connection: Connection, follower: Follower, keys: list[DeliveryKey]) -> None:
    if keys:
        connection.execute(_DELETE, [_key(follower, each) for each in keys])


def save_failures(connection: Connection, project_id: str, sent: list[ForwardedFailure]) -> None:
    now = timestamp()
    rows = [asdict(each) | {"project_id": project_id, "at": min(each.at, now)} for each in sent]
    if rows:
        connection.execute(_ADD_FAILURE.on(connection), rows)


def _key(follower: Follower, delivery: DeliveryKey) -> dict[str, object]:
    key = {name: getattr(delivery, name) for name in DeliveryKey.__struct_fields__}
    return {f"its_{name}": value for name, value in (follower._asdict() | key).items()}


def _seqs(connection: Connection, project_id: str, revision_ids: Iterable[str]) -> dict[str, int]:
    table = revisions.c
    found = select(table.revision_id, table.seq).where(
        table.project_id == project_id, table.revision_id.in_(revision_ids)
    )
    return {row.revision_id: row.seq for row in connection.execute(found)}
