"""Adds what teams need: layers of projects."""

import json

import numpy as np
import sqlalchemy as sa
from alembic import op

from sovara_server.store.migrations.token_users import give_tokens_users

revision = "0003"
down_revision = "0002"

_ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
# A floor was a closeness of match, and is now a probability. On the labelled sets, each old floor
# here let as many lessons through as the new one beside it.
_OLD_FLOORS = (0, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.6, 1)
_NEW_FLOORS = (0, 0.0005, 0.0025, 0.008, 0.02, 0.05, 0.13, 0.34, 0.9, 0.99, 1)


def upgrade() -> None:
    _add_layers()
    _add_renaming_and_archiving()
    _add_forwarding()
    _convert_floors()
    _add_settings_to_revisions()
    op.add_column("sync_proposals", sa.Column("branch", sa.Text()))
    op.add_column("proposals", sa.Column("reverts_seq", sa.Integer()))
    _add_erasures()
    _add_users()
    _add_dropping()
    _add_webhooks()
    _add_protection()


def _add_layers() -> None:
    op.add_column(
        "projects", sa.Column("stored_parents", sa.Text(), nullable=False, server_default="[]")
    )


def _convert_floors() -> None:
    projects = sa.table("projects", sa.column("project_id"), sa.column("stored_settings"))
    connection = op.get_bind()
    for project_id, stored in connection.execute(sa.select(projects)).all():
        settings = json.loads(stored)
        if settings.get("min_score"):
            floor = np.interp(settings["min_score"], _OLD_FLOORS, _NEW_FLOORS)
            converted = json.dumps(settings | {"min_score": round(float(floor), 4)})
            change = projects.update().where(projects.c.project_id == project_id)
            connection.execute(change.values(stored_settings=converted))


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


def _add_users() -> None:
    op.add_column("tokens", sa.Column("user_id", _ID, nullable=False, server_default=""))
    op.add_column("tokens", sa.Column("user_name", sa.Text(), nullable=False, server_default=""))
    op.add_column("tokens", sa.Column("created_by", sa.Text()))
    give_tokens_users(op.get_bind())


def _add_protection() -> None:
    op.add_column(
        "projects", sa.Column("stored_protection", sa.Text(), nullable=False, server_default="[]")
    )
    op.add_column(
        "proposals", sa.Column("stored_editor_ids", sa.Text(), nullable=False, server_default="")
    )
    op.create_table(
        "policy_changes",
        sa.Column("project_id", _ID, primary_key=True),
        sa.Column("number", sa.Integer(), primary_key=True),
        sa.Column("document", sa.Text(), nullable=False),
    )
    op.create_table(
        "approvals",
        sa.Column("proposal_id", _ID, primary_key=True),
        sa.Column("user_id", _ID, primary_key=True),
        sa.Column("user_name", sa.Text(), nullable=False),
        sa.Column("revision_id", _ID, nullable=False),
        sa.Column("token_id", _ID, nullable=False),
        sa.Column("change_marks", sa.LargeBinary(), nullable=False),
    )
    _find_editors()


def _find_editors() -> None:
    """A timeline has only tokens' names, so every user with such a token counts as an editor."""
    connection = op.get_bind()
    edits = sa.text(
        "SELECT DISTINCT p.proposal_id, t.user_id FROM proposals p "
        "JOIN proposal_events e ON e.proposal_id = p.proposal_id "
        "JOIN tokens t ON t.name = e.author "
        "WHERE p.status != 'applied' AND e.kind IN ('edited', 'resolved', 'synced')"
    )
    add = sa.text(
        "UPDATE proposals SET stored_editor_ids = stored_editor_ids || :editor "
        "WHERE proposal_id = :proposal"
    )
    for proposal_id, user_id in connection.execute(edits).all():
        connection.execute(add, {"proposal": proposal_id, "editor": f" {user_id}"})


def _add_dropping() -> None:
    op.create_table(
        "proposal_origins",
        sa.Column("proposal_id", _ID, primary_key=True),
        sa.Column("document", sa.Text(), nullable=False),
    )
    op.create_table(
        "dropped_imports",
        sa.Column("project_id", _ID, primary_key=True),
        sa.Column("change_mark", sa.LargeBinary(), primary_key=True),
        sa.Column("source_mark", sa.LargeBinary(), nullable=False),
        sa.Column("proposal_id", _ID, nullable=False),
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


def _add_erasures() -> None:
    op.add_column("projects", sa.Column("last_erasure_id", _ID))
    op.add_column("receipts", sa.Column("project_id", _ID))
    op.create_table(
        "erasures",
        sa.Column("project_id", _ID, primary_key=True),
        sa.Column("number", sa.Integer(), primary_key=True),
        sa.Column("erasure_id", _ID, nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("erased_at", sa.Text(), nullable=False),
        sa.Column("request_id", sa.Text()),
        sa.Column("reply", sa.Text(), nullable=False),
    )


def _add_webhooks() -> None:
    op.create_table(
        "webhooks",
        sa.Column("webhook_id", _ID, primary_key=True),
        sa.Column("project_id", _ID, nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("secret", sa.Text(), nullable=False),
        sa.Column("format", sa.Text(), nullable=False),
        sa.Column("public_url", sa.Text()),
        sa.Column("created_at", sa.Text(), nullable=False),
        sa.Column("paused", sa.Text()),
        sa.Column("last_place", sa.BigInteger(), nullable=False),
        sa.Column("dropped", sa.BigInteger(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("last_error", sa.Text()),
        sa.Column("last_sent_at", sa.Text()),
        sa.Column("lease_id", _ID),
        sa.Column("due_at_ms", sa.BigInteger(), nullable=False),
    )
    op.create_index("webhooks_by_project", "webhooks", ["project_id"])
    op.create_table(
        "webhook_outbox",
        sa.Column("webhook_id", _ID, primary_key=True),
        sa.Column("place", sa.BigInteger(), primary_key=True),
        sa.Column("message_id", _ID, nullable=False),
        sa.Column("proposal_id", _ID, nullable=False),
        sa.Column("event_number", sa.Integer(), nullable=False),
    )
