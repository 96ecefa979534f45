"""The schema. A change here needs a migration; a test compares the two.

A column named `*_mark` holds a 16-byte hash, which is indexed or compared in place of long text.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    PrimaryKeyConstraint,
    Table,
    Text,
    false,
    text,
)

# A version holds from `from_seq` up to, but not including, `to_seq`.
LIVE = 2**31 - 1
# The conditions of partial indexes. The migrations give them to PostgreSQL too, but to say so here
# would import its dialect into every server.
ENDED = text(f"to_seq < {LIVE}")
HELD = text("held = 1")
# IDs are searched by prefix, which needs byte order.
Id = Text().with_variant(Text(collation="C"), "postgresql")
metadata = MetaData()


def _required(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


projects = Table(
    "projects",
    metadata,
    Column("project_id", Id, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    _required("head_seq", Integer),
    _required("head_revision_id", Id),
    _required("stored_settings", Text),
    _required("stored_ineffective_lessons", Text),
    _required("cases_version", Text),
    _required("created_at", Text),
    Column("stored_parents", Text, nullable=False, server_default="[]"),
    Column("archived_at", Text),
    Column("stored_protection", Text, nullable=False, server_default="[]"),
    Column("last_erasure_id", Id),
    Column("stored_trial", Text),
)

policy_changes = Table(
    "policy_changes",
    metadata,
    _required("project_id", Id),
    _required("number", Integer),
    _required("document", Text),
    PrimaryKeyConstraint("project_id", "number"),
)

former_names = Table(
    "former_names",
    metadata,
    Column("name", Text, primary_key=True),
    _required("project_id", Id),
)

revisions = Table(
    "revisions",
    metadata,
    _required("project_id", Id),
    _required("seq", Integer),
    _required("revision_id", Id),
    Column("proposal_id", Id),
    _required("title", Text),
    _required("author", Text),
    _required("published_at", Text),
    _required("changes", Integer),
    _required("proposed_by", Text),
    _required("digest", LargeBinary),
    Column("git_commit", Text),
    Column("stored_settings", Text, nullable=False, server_default="{}"),
    PrimaryKeyConstraint("project_id", "seq"),
    Index("revisions_by_id", "project_id", "revision_id", unique=True),
)

lesson_versions = Table(
    "lesson_versions",
    metadata,
    _required("project_id", Id),
    _required("lesson_id", Id),
    _required("from_seq", Integer),
    _required("to_seq", Integer),
    _required("sort_key", LargeBinary),
    _required("text_mark", LargeBinary),
    Column("source_mark", LargeBinary),
    _required("path", Text),
    _required("document", Text),
    PrimaryKeyConstraint("project_id", "lesson_id", "to_seq"),
    Index("lessons_by_place", "project_id", "sort_key", "lesson_id", "to_seq"),
    Index("lessons_by_text", "project_id", "text_mark", "to_seq"),
    Index("lessons_by_source", "project_id", "source_mark", "to_seq"),
    Index("lessons_by_start", "project_id", "from_seq"),
    Index("lessons_by_end", "project_id", "to_seq", sqlite_where=ENDED),
)

folder_versions = Table(
    "folder_versions",
    metadata,
    _required("project_id", Id),
    _required("path_mark", LargeBinary),
    _required("from_seq", Integer),
    _required("to_seq", Integer),
    _required("sort_key", LargeBinary),
    _required("path", Text),
    Column("moved_to", Text),
    PrimaryKeyConstraint("project_id", "path_mark", "to_seq"),
    Index("folders_by_place", "project_id", "sort_key"),
    Index("folders_by_start", "project_id", "from_seq"),
    Index("folders_by_end", "project_id", "to_seq", sqlite_where=ENDED),
)

proposals = Table(
    "proposals",
    metadata,
    _required("project_id", Id),
    _required("proposal_id", Id),
    _required("number", BigInteger),
    Column("title", Text),
    _required("status", Text),
    _required("author", Text),
    _required("author_id", Text),
    _required("base_seq", Integer),
    _required("revision_id", Id),
    Column("applied_seq", Integer),
    Column("reverts_seq", Integer),
    Column("review", Text),
    Column("gate", Text),
    _required("events", Integer),
    _required("created_at", Text),
    _required("updated_at", Text),
    Column("stored_editor_ids", Text, nullable=False, server_default=""),
    PrimaryKeyConstraint("project_id", "proposal_id"),
    Index("proposals_by_status", "project_id", "status", "number"),
)

proposal_lessons = Table(
    "proposal_lessons",
    metadata,
    _required("proposal_id", Id),
    _required("lesson_id", Id),
    Column("sort_key", LargeBinary),
    Column("text_mark", LargeBinary),
    Column("source_mark", LargeBinary),
    Column("path", Text),
    Column("document", Text),
    Column("before", Text),
    PrimaryKeyConstraint("proposal_id", "lesson_id"),
    Index("proposed_by_place", "proposal_id", "sort_key", "lesson_id"),
    Index("proposed_by_text", "proposal_id", "text_mark"),
    Index("proposed_by_source", "proposal_id", "source_mark"),
)

proposal_folders = Table(
    "proposal_folders",
    metadata,
    _required("proposal_id", Id),
    _required("path_mark", LargeBinary),
    _required("sort_key", LargeBinary),
    _required("path", Text),
    _required("created", Boolean),
    Column("moved_to", Text),
    PrimaryKeyConstraint("proposal_id", "path_mark"),
)

proposal_events = Table(
    "proposal_events",
    metadata,
    _required("proposal_id", Id),
    _required("number", Integer),
    _required("kind", Text),
    _required("author", Text),
    _required("at", Text),
    _required("revision_id", Id),
    Column("body", Text),
    PrimaryKeyConstraint("proposal_id", "number"),
)

approvals = Table(
    "approvals",
    metadata,
    _required("proposal_id", Id),
    _required("user_id", Id),
    _required("user_name", Text),
    _required("revision_id", Id),
    _required("token_id", Id),
    _required("change_marks", LargeBinary),
    PrimaryKeyConstraint("proposal_id", "user_id"),
)

trials = Table(
    "trials",
    metadata,
    _required("project_id", Id),
    Column("trial_id", Id, primary_key=True),
    _required("number", BigInteger),
    _required("proposal_id", Id),
    _required("revision_id", Id),
    _required("started_by", Text),
    _required("started_at", Text),
    _required("ends_at", Text),
    _required("stored_shares", Text),
    _required("stored_clearance", Text),
    Column("ended_at", Text),
    Column("end_reason", Text),
    Index("trials_by_proposal", "project_id", "proposal_id", "number"),
)

trial_lessons = Table(
    "trial_lessons",
    metadata,
    _required("project_id", Id),
    _required("trial_id", Id),
    _required("lesson_id", Id),
    Column("before", Text),
    Column("document", Text),
    PrimaryKeyConstraint("trial_id", "lesson_id"),
)

trial_sessions = Table(
    "trial_sessions",
    metadata,
    _required("project_id", Id),
    _required("trial_id", Id),
    _required("session", Id),
    _required("side", Text),
    # The share that was in force when the session was first affected.
    _required("share", Integer),
    _required("affected_at", Text),
    # Only for a session of the hook: its latest event, and whether a call failed once affected.
    Column("hook_seen_at", Text),
    Column("hook_failed", Boolean, nullable=False, server_default=false()),
    # What its trace said, once that trace is gone.
    Column("kept_success", Integer),
    Column("kept_trusted", Boolean),
    PrimaryKeyConstraint("trial_id", "session"),
)

proposal_origins = Table(
    "proposal_origins",
    metadata,
    Column("proposal_id", Id, primary_key=True),
    _required("document", Text),
)

dropped_imports = Table(
    "dropped_imports",
    metadata,
    _required("project_id", Id),
    _required("change_mark", LargeBinary),
    _required("source_mark", LargeBinary),
    _required("proposal_id", Id),
    PrimaryKeyConstraint("project_id", "change_mark"),
)

upload_batches = Table(
    "upload_batches",
    metadata,
    _required("upload_id", Id),
    _required("number", Integer),
    _required("project_id", Id),
    _required("author_id", Text),
    _required("created_at", Text),
    _required("body", LargeBinary),
    PrimaryKeyConstraint("upload_id", "number"),
)

sync_scopes = Table(
    "sync_scopes",
    metadata,
    _required("project_id", Id),
    _required("scope", LargeBinary),
    _required("version", Id),
    _required("git_commit", Text),
    PrimaryKeyConstraint("project_id", "scope"),
)

sync_sources = Table(
    "sync_sources",
    metadata,
    _required("project_id", Id),
    _required("scope", LargeBinary),
    _required("source", Text),
    _required("path", Text),
    PrimaryKeyConstraint("project_id", "scope"),
)

sync_files = Table(
    "sync_files",
    metadata,
    _required("project_id", Id),
    _required("lesson_id", Id),
    _required("scope", LargeBinary),
    _required("name", Text),
    _required("hash", Text),
    Column("given_id", Text),
    _required("document", Text),
    PrimaryKeyConstraint("project_id", "lesson_id"),
    Index("sync_files_by_scope", "project_id", "scope"),
)

sync_proposals = Table(
    "sync_proposals",
    metadata,
    Column("proposal_id", Id, primary_key=True),
    _required("project_id", Id),
    _required("scope", LargeBinary),
    Column("version", Id),
    _required("git_commit", Text),
    _required("changes", Text),
    Column("branch", Text),
)

vectors = Table(
    "vectors",
    metadata,
    _required("model_id", Id),
    _required("text_hash", LargeBinary),
    _required("vector", LargeBinary),
    PrimaryKeyConstraint("model_id", "text_hash"),
)

deliveries = Table(
    "deliveries",
    metadata,
    _required("project_id", Id),
    _required("lesson_id", Id),
    _required("number", BigInteger),
    _required("session", Id),
    _required("held", Integer),
    _required("seq", Integer),
    _required("text_mark", LargeBinary),
    _required("title", Text),
    _required("matched", Text),
    _required("tokens", Integer),
    _required("receiver", Text),
    _required("delivered_at", Text),
    Column("withdrawn_at", Text),
    Column("missed_at", Text),
    Column("call_id", Text),
    Column("request_id", Text),
    # In a local copy, the team's revision; on the team server, the copy that forwarded the row.
    Column("followed_revision_id", Id),
    Column("follower_id", Id),
    # Set if the lesson came as a trial has it, and not as production does.
    Column("trial_id", Id),
    PrimaryKeyConstraint("project_id", "lesson_id", "number", "session"),
    Index("deliveries_by_session", "project_id", "session"),
    Index(
        "deliveries_held",
        "project_id",
        "session",
        "lesson_id",
        unique=True,
        sqlite_where=HELD,
    ),
)

session_memory = Table(
    "session_memory",
    metadata,
    _required("project_id", Id),
    _required("session", Id),
    _required("document", Text),
    _required("changed_at", Text),
    PrimaryKeyConstraint("project_id", "session"),
)

outcomes = Table(
    "outcomes",
    metadata,
    _required("project_id", Id),
    _required("session", Id),
    _required("call_id", Id),
    _required("fingerprint", Id),
    _required("covered", Boolean),
    _required("at", Text),
    PrimaryKeyConstraint("project_id", "session", "call_id"),
)

forward_queue = Table(
    "forward_queue",
    metadata,
    Column("place", Integer, primary_key=True),
    _required("project_id", Id),
    _required("session", Id),
    # An entry names a delivery by the first two of these, a failure by the third, or a session
    # that a trial affected by the fourth.
    Column("lesson_id", Id),
    Column("number", BigInteger),
    Column("call_id", Id),
    Column("trial_id", Id),
    _required("taken_back", Boolean),
    # A place is never used again, so a late confirmation can't remove a newer entry.
    sqlite_autoincrement=True,
)

followers = Table(
    "followers",
    metadata,
    _required("project_id", Id),
    _required("follower_id", Id),
    _required("last_batch", BigInteger),
    _required("dropped", BigInteger),
    _required("changed_at", Text),
    PrimaryKeyConstraint("project_id", "follower_id"),
)

cases = Table(
    "cases",
    metadata,
    _required("project_id", Id),
    _required("case_id", Id),
    _required("number", Integer),
    _required("document", Text),
    PrimaryKeyConstraint("project_id", "case_id"),
)

jobs = Table(
    "jobs",
    metadata,
    Column("job_id", Id, primary_key=True),
    _required("project_id", Id),
    _required("kind", Text),
    _required("author_id", Text),
    _required("status", Text),
    _required("beat_at", Text),
    _required("done", Integer),
    _required("total", Integer),
    Column("outcome", Text),
    Index("jobs_by_age", "beat_at"),
)

traces = Table(
    "traces",
    metadata,
    _required("project_id", Id),
    _required("trace_id", Id),
    _required("author_id", Text),
    _required("author", Text),
    _required("trusted", Boolean),
    Column("source", Text),
    _required("title", Text),
    _required("step_count", Integer),
    _required("last_step", Text),
    _required("errors", Integer),
    Column("label", Text),
    Column("groundtruth", Text),
    Column("summary", Text),
    Column("captured_steps", Integer),
    Column("capture_job", Id),
    _required("number", BigInteger),
    _required("updated_at", Text),
    PrimaryKeyConstraint("project_id", "trace_id"),
    Index("traces_by_age", "project_id", "updated_at"),
    Index("traces_in_order", "project_id", "number"),
)

trace_steps = Table(
    "trace_steps",
    metadata,
    _required("project_id", Id),
    _required("trace_id", Id),
    _required("position", Integer),
    _required("step", Id),
    _required("kind", Text),
    _required("error", Boolean),
    Column("feedback", Text),
    _required("drafted", Boolean),
    _required("document", Text),
    Column("origin", Text),
    PrimaryKeyConstraint("project_id", "trace_id", "position"),
    Index("steps_by_number", "project_id", "trace_id", "step"),
    Index("steps_by_feedback", "project_id", "feedback", "trace_id"),
)

WAITING = text("content IS NOT NULL")
spans = Table(
    "spans",
    metadata,
    _required("project_id", Id),
    _required("author_id", Text),
    _required("run", Id),
    _required("span_id", Id),
    _required("author", Text),
    _required("is_publisher", Boolean),
    _required("received_at", Text),
    _required("link", Text),
    Column("content", Text),
    PrimaryKeyConstraint("project_id", "author_id", "run", "span_id"),
    Index("spans_by_age", "project_id", "received_at"),
    Index("waiting_spans", "project_id", sqlite_where=WAITING),
)

candidates = Table(
    "candidates",
    metadata,
    _required("project_id", Id),
    _required("candidate_id", Id),
    _required("number", BigInteger),
    _required("state", Text),
    Column("lesson_id", Id),
    Column("proposal_id", Id),
    Column("reason", Text),
    Column("decided_by", Text),
    Column("decided_at", Text),
    _required("document", Text),
    PrimaryKeyConstraint("project_id", "candidate_id"),
)

candidate_evidence = Table(
    "candidate_evidence",
    metadata,
    _required("project_id", Id),
    _required("candidate_id", Id),
    _required("trace_id", Id),
    _required("document", Text),
    PrimaryKeyConstraint("project_id", "candidate_id", "trace_id"),
)

tokens = Table(
    "tokens",
    metadata,
    Column("token_id", Id, primary_key=True),
    Column("token_hash", LargeBinary, nullable=False, unique=True),
    _required("name", Text),
    _required("role", Text),
    Column("project_id", Id),
    _required("created_at", Text),
    Column("expires_at", Text),
    Column("revoked_at", Text),
    Column("parent_id", Id),
    # Every `author_id` is one of these. Tokens are never deleted, so users need no table.
    Column("user_id", Id, nullable=False, server_default=""),
    Column("user_name", Text, nullable=False, server_default=""),
    Column("created_by", Text),
)

webhooks = Table(
    "webhooks",
    metadata,
    Column("webhook_id", Id, primary_key=True),
    _required("project_id", Id),
    _required("url", Text),
    _required("secret", Text),
    _required("format", Text),
    Column("public_url", Text),
    _required("created_at", Text),
    Column("paused", Text),
    _required("last_place", BigInteger),
    _required("dropped", BigInteger),
    _required("failures", Integer),
    Column("last_error", Text),
    Column("last_sent_at", Text),
    Column("lease_id", Id),
    _required("due_at_ms", BigInteger),
    Index("webhooks_by_project", "project_id"),
)

webhook_outbox = Table(
    "webhook_outbox",
    metadata,
    _required("webhook_id", Id),
    _required("place", BigInteger),
    _required("message_id", Id),
    _required("proposal_id", Id),
    _required("event_number", Integer),
    PrimaryKeyConstraint("webhook_id", "place"),
)

browser_sessions = Table(
    "browser_sessions",
    metadata,
    Column("secret_hash", LargeBinary, primary_key=True),
    _required("kind", Text),
    _required("token_hash", LargeBinary),
    _required("expires_at", Text),
    Index("sessions_by_expiry", "expires_at"),
)

receipts = Table(
    "receipts",
    metadata,
    Column("request_hash", LargeBinary, primary_key=True),
    _required("created_at", Text),
    Column("reply", LargeBinary),
    Column("project_id", Id),
    Index("receipts_by_age", "created_at"),
)

erasures = Table(
    "erasures",
    metadata,
    _required("project_id", Id),
    _required("number", Integer),
    _required("erasure_id", Id),
    _required("author", Text),
    _required("erased_at", Text),
    # These two let a request that is sent again get its first reply.
    Column("request_id", Text),
    _required("reply", Text),
    PrimaryKeyConstraint("project_id", "number"),
)
