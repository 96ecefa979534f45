"""Adds what teams need: layers of projects."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    _add_layers()
    _add_renaming_and_archiving()


def _add_layers() -> None:
    op.add_column(
        "projects", sa.Column("stored_parents", sa.Text(), nullable=False, server_default="[]")
    )


def _add_renaming_and_archiving() -> None:
    op.add_column("projects", sa.Column("archived_at", sa.Text()))
    op.create_table(
        "former_names",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("project_id", _ID, nullable=False),
    )
