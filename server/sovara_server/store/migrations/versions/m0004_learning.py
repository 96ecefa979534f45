"""Adds what learning needs: trials, the placing of candidates, and traces from OpenTelemetry."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    _add_trials()
    _mark_deliveries_in_trials()
    _add_spans()


def _mark_deliveries_in_trials() -> None:
    op.add_column("deliveries", sa.Column("trial_id", _ID))
    op.add_column("forward_queue", sa.Column("trial_id", _ID))


def _add_trials() -> None:
    op.add_column("projects", sa.Column("stored_trial", sa.Text()))
    op.create_table(
        "trials",
        sa.Column("project_id", _ID, nullable=False),
        sa.Column("trial_id", _ID, primary_key=True),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("proposal_id", _ID, nullable=False),
        sa.Column("revision_id", _ID, nullable=False),
        sa.Column("started_by", sa.Text(), nullable=False),
        sa.Column("started_at", sa.Text(), nullable=False),
        sa.Column("ends_at", sa.Text(), nullable=False),
        sa.Column("stored_shares", sa.Text(), nullable=False),
        sa.Column("stored_clearance", sa.Text(), nullable=False),
        sa.Column("ended_at", sa.Text()),
        sa.Column("end_reason", sa.Text()),
    )
    op.create_index("trials_by_proposal", "trials", ["project_id", "proposal_id", "number"])
    op.create_table(
        "trial_lessons",
        sa.Column("project_id", _ID, nullable=False),
        sa.Column("trial_id", _ID, nullable=False),
        sa.Column("lesson_id", _ID, nullable=False),
        sa.Column("before", sa.Text()),
        sa.Column("document", sa.Text()),
        sa.PrimaryKeyConstraint("trial_id", "lesson_id"),
    )
    op.create_table(
        "trial_sessions",
        sa.Column("project_id", _ID, nullable=False),
        sa.Column("trial_id", _ID, nullable=False),
        sa.Column("session", _ID, nullable=False),
        sa.Column("side", sa.Text(), nullable=False),
        sa.Column("share", sa.Integer(), nullable=False),
        sa.Column("affected_at", sa.Text(), nullable=False),
        sa.Column("hook_seen_at", sa.Text()),
        sa.Column("hook_failed", sa.Boolean(), nullable=False, server_default=sa.false()),
        sa.Column("kept_success", sa.Integer()),
        sa.Column("kept_trusted", sa.Boolean()),
        sa.PrimaryKeyConstraint("trial_id", "session"),
    )


def _add_spans() -> None:
    op.add_column("trace_steps", sa.Column("origin", sa.Text()))
    op.create_table(
        "spans",
        sa.Column("project_id", _ID, nullable=False),
        sa.Column("author_id", sa.Text(), nullable=False),
        sa.Column("run", _ID, nullable=False),
        sa.Column("span_id", _ID, nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("is_publisher", sa.Boolean(), nullable=False),
        sa.Column("received_at", sa.Text(), nullable=False),
        sa.Column("link", sa.Text(), nullable=False),
        sa.Column("content", sa.Text()),
        sa.PrimaryKeyConstraint("project_id", "author_id", "run", "span_id"),
    )
    op.create_index("spans_by_age", "spans", ["project_id", "received_at"])
    waiting = sa.text("content IS NOT NULL")
    op.create_index(
        "waiting_spans", "spans", ["project_id"], sqlite_where=waiting, postgresql_where=waiting
    )
