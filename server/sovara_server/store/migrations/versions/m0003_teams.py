"""Adds what teams need: layers of projects."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    _add_layers()
    _add_renaming_and_archiving()
    _add_forwarding()
    _add_settings_to_revisions()


def _add_layers() -> None:
    op.add_column(
        "projects", sa.Column("stored_parents", sa.Text(), nullable=False, server_default="[]")
    )


def _add_settings_to_revisions() -> None:
    """Earlier settings were not kept, so past revisions get the present ones."""
    op.add_column(
        "revisions", sa.Column("stored_settings", sa.Text(), nullable=False, server_default="{}")
    )
    op.execute(
        "UPDATE revisions SET stored_settings = projects.stored_settings "
        "FROM projects WHERE projects.project_id = revisions.project_id"
    )


def _add_renaming_and_archiving() -> None:
    op.add_column("projects", sa.Column("archived_at", sa.Text()))
    op.create_table(
        "former_names",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("project_id", _ID, nullable=False),
    )


def _add_forwarding() -> None:
    op.add_column("deliveries", sa.Column("followed_revision_id", _ID))
    op.add_column("deliveries", sa.Column("follower_id", _ID))
    op.create_table(
        "forward_queue",
        sa.Column("place", sa.Integer(), primary_key=True),
        sa.Column("project_id", _ID, nullable=False),
        sa.Column("session", _ID, nullable=False),
        sa.Column("lesson_id", _ID),
        sa.Column("number", sa.BigInteger()),
        sa.Column("call_id", _ID),
        sa.Column("taken_back", sa.Boolean(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "followers",
        sa.Column("project_id", _ID, primary_key=True),
        sa.Column("follower_id", _ID, primary_key=True),
        sa.Column("last_batch", sa.BigInteger(), nullable=False),
        sa.Column("dropped", sa.BigInteger(), nullable=False),
        sa.Column("changed_at", sa.Text(), nullable=False),
    )
