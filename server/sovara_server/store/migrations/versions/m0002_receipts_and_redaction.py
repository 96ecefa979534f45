"""Adds three tables, redacts traces, and parts folded candidates."""

import sqlalchemy as sa
from alembic import op

from sovara_server.store.migrations import folded_candidates
from sovara_server.store.migrations.redact_traces import redact_traces

revision = "0002"
down_revision = "0001"

_ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    # Release 0.1 never checks the schema, so a replica left running would go on storing traces
    # unredacted. It reads the first column for each request, and the second in a project's writes.
    op.execute("ALTER TABLE tokens RENAME COLUMN secret_hash TO token_hash")
    op.execute(
        "ALTER TABLE projects RENAME COLUMN stored_ineffective TO stored_ineffective_lessons"
    )
    redact_traces(op.get_bind())
    folded_candidates.unfold(op.get_bind())
    op.create_table(
        "receipts",
        sa.Column("request_hash", sa.LargeBinary(), nullable=False),
        sa.Column("created_at", sa.Text(), nullable=False),
        sa.Column("reply", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("request_hash"),
    )
    op.create_index("receipts_by_age", "receipts", ["created_at"])
    op.create_table(
        "session_memory",
        sa.Column("project_id", _ID, nullable=False),
        sa.Column("session", _ID, nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.Column("changed_at", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("project_id", "session"),
    )
    op.create_table(
        "sync_sources",
        sa.Column("project_id", _ID, nullable=False),
        sa.Column("scope", sa.LargeBinary(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("project_id", "scope"),
    )
