"""Trials, and the changes to which each is pinned."""

import time
from dataclasses import dataclass, fields

import msgspec
from sqlalchemy import Connection, select

from sovara_server.corpus.ids import new_id
from sovara_server.corpus.overlay import Overlay
from sovara_server.store import projects, proposals, rows
from sovara_server.store.proposals import ProposalRow
from sovara_server.store.sql import as_json, equal, execute_many, timestamp
from sovara_server.store.tables import trial_lessons, trials
from sovara_wire.trials import END_REASONS, EndReason, RunningTrial, Share, Trial

SERVER = "sovara"
"""Whom the timeline names when no user's request has ended a trial."""


class Approver(msgspec.Struct):
    name: str
    token_id: str
    unseen_lesson_ids: list[str] = []
    """Lessons whose change was merged anew after this approval, which doesn't cover them."""


class Clearance(msgspec.Struct):
    """What the proposal had when it was last cleared for agents. Later edits leave this alone."""

    approvers: list[Approver] = []
    passed_test: bool = False


@dataclass
class TrialRow:
    """Change its fields, then `save` it."""

    project_id: str
    trial_id: str
    number: int
    proposal_id: str
    revision_id: str
    started_by: str
    started_at: str
    ends_at: str
    stored_shares: str = "[]"
    stored_clearance: str = "{}"
    ended_at: str | None = None
    end_reason: EndReason | None = None

    @property
    def shares(self) -> list[Share]:
        return msgspec.json.decode(self.stored_shares, type=list[Share])

    @property
    def clearance(self) -> Clearance:
        return msgspec.json.decode(self.stored_clearance, type=Clearance)

    @property
    def is_past_its_end(self) -> bool:
        return self.ends_at <= timestamp()

    def set_clearance(self, clearance: Clearance) -> None:
        self.stored_clearance = as_json(clearance)

    def set_share(self, share: int) -> None:
        self.stored_shares = as_json([*self.shares, Share(share, timestamp())])

    def shown(self) -> Trial:
        """One whose end date has passed has ended, even before that is recorded."""
        ended_at, reason = self.ended_at, self.end_reason
        if ended_at is None and self.is_past_its_end:
            ended_at, reason = self.ends_at, "expired"
        return Trial(
            trial_id=self.trial_id,
            proposal_id=self.proposal_id,
            revision_id=self.revision_id,
            share=self.shares[-1].share,
            ends_at=self.ends_at,
            status="running" if ended_at is None else "ended",
            started_by=self.started_by,
            started_at=self.started_at,
            shares=self.shares,
            ended_at=ended_at,
            end_reason=reason,
        )


_ALL = select(*(trials.c[field.name] for field in fields(TrialRow)))
_UNENDED = _ALL.where(trials.c.ended_at.is_(None))


def create(
    connection: Connection,
    proposal: ProposalRow,
    overlay: Overlay,
    *,
    author: str,
    share: int,
    ends_at: str,
    clearance: Clearance | None = None,
) -> TrialRow:
    """`overlay` is the proposal as merged onto production."""
    trial = TrialRow(
        project_id=proposal.project_id,
        trial_id=new_id(),
        number=time.time_ns() // 1000,
        proposal_id=proposal.proposal_id,
        revision_id=proposal.revision_id,
        started_by=author,
        started_at=timestamp(),
        ends_at=ends_at,
    )
    trial.set_share(share)
    trial.set_clearance(clearance or Clearance())
    connection.execute(trials.insert(), vars(trial))
    lessons = (
        {"lesson_id": key, "before": rows.document(before), "document": rows.document(after)}
        for key, (before, after) in overlay.lessons.items()
    )
    shared = {"project_id": trial.project_id, "trial_id": trial.trial_id}
    execute_many(connection, trial_lessons.insert(), shared, lessons)
    _note_on_project(connection, trial)
    return trial


def save(connection: Connection, trial: TrialRow) -> None:
    """Only for the trial that its project's row names."""
    connection.execute(trials.update().where(trials.c.trial_id == trial.trial_id), vars(trial))
    _note_on_project(connection, trial)


def end(
    connection: Connection,
    trial: TrialRow,
    reason: EndReason,
    author: str,
    in_hand: ProposalRow | None = None,
) -> None:
    """Record a trial's end. Pass a proposal that is yet to be saved, so that it stays current."""
    if trial.is_past_its_end:
        trial.ended_at, reason, author = trial.ends_at, "expired", SERVER
    else:
        trial.ended_at = timestamp()
    trial.end_reason = reason
    save(connection, trial)
    if in_hand is None or in_hand.proposal_id != trial.proposal_id:
        (in_hand,) = proposals.starting(connection, trial.project_id, trial.proposal_id)
    summary = f"The trial of revision {trial.revision_id} ended because {END_REASONS[reason]}"
    proposals.record(connection, in_hand, "trial_ended", author, summary)


def end_with(connection: Connection, proposal: ProposalRow, reason: EndReason, author: str) -> None:
    """End this proposal's trial, if it has one."""
    trial = unended(connection, proposal.project_id)
    if trial is not None and trial.proposal_id == proposal.proposal_id:
        end(connection, trial, reason, author, proposal)


def _note_on_project(connection: Connection, trial: TrialRow) -> None:
    stored = None
    if trial.ended_at is None:
        running = msgspec.convert(msgspec.to_builtins(trial.shown()), RunningTrial)
        stored = as_json(running)
    projects.set_columns(connection, trial.project_id, stored_trial=stored)


def get(connection: Connection, project_id: str, trial_id: str) -> TrialRow | None:
    statement = _ALL.where(equal(trials, "project_id", "trial_id"))
    row = connection.execute(statement, {"project_id": project_id, "trial_id": trial_id}).first()
    return TrialRow(*row) if row else None


def unended(connection: Connection, project_id: str) -> TrialRow | None:
    """The project's trial whose end is not yet recorded, even if its end date has passed."""
    row = connection.execute(_UNENDED.where(trials.c.project_id == project_id)).first()
    return TrialRow(*row) if row else None


def every_unended(connection: Connection) -> list[TrialRow]:
    return [TrialRow(*row) for row in connection.execute(_UNENDED)]


def latest_of(connection: Connection, project_id: str, proposal_id: str) -> TrialRow | None:
    statement = _ALL.where(equal(trials, "project_id", "proposal_id"))
    newest = statement.order_by(trials.c.number.desc()).limit(1)
    row = connection.execute(newest, {"project_id": project_id, "proposal_id": proposal_id}).first()
    return TrialRow(*row) if row else None


def earlier_than(connection: Connection, trial: TrialRow, most: int) -> list[TrialRow]:
    """Trials of the same proposal, newest first."""
    statement = _ALL.where(equal(trials, "project_id", "proposal_id"))
    earlier = statement.where(trials.c.number < trial.number).order_by(trials.c.number.desc())
    keys = {"project_id": trial.project_id, "proposal_id": trial.proposal_id}
    return [TrialRow(*row) for row in connection.execute(earlier.limit(most), keys)]


def pinned(connection: Connection, trial_id: str) -> Overlay:
    """Its changes of lessons. While it runs, each `before` is what production holds."""
    statement = select(*trial_lessons.c["lesson_id", "before", "document"])
    found = connection.execute(statement.where(trial_lessons.c.trial_id == trial_id))
    return Overlay(rows.edits_from(found))
