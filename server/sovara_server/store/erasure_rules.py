"""What an erasure does with each text or binary column. A test fails for one without a rule."""

from typing import NamedTuple

from sqlalchemy import Table

from sovara_server.store import tables


class Rule(NamedTuple):
    """The fields from `kept` to `cleared` each name columns, with spaces between them.

    A row belongs to a project by its `project_id`, or else by its `proposal_id`.
    """

    label: str
    """What the report calls the table's rows."""
    kept: str = ""
    """Made by sovara, with nothing of what people wrote: IDs, times and states."""
    text: str = ""
    json: str = ""
    hashes: str = ""
    """Hashes that could confirm a guess. `erasure.hashes` must know what replaces each."""
    derived: str = ""
    """Computed again from the row's lesson or folder, or from a revision's changes."""
    cleared: str = ""
    """Unreadable, so the erasure has a step of its own that drops what could stem from the text."""
    deleted_by: str = ""
    """For short-lived rows: they are deleted instead, with all that share this column's value."""


_LESSON_KEYS = "sort_key text_mark source_mark path"

RULES: dict[Table, Rule] = {
    tables.projects: Rule(
        "project settings",
        # An erasure is refused while the project's name holds the text.
        kept="project_id name head_revision_id cases_version created_at stored_parents "
        "archived_at last_erasure_id stored_trial",
        json="stored_settings stored_protection",
        hashes="stored_ineffective_lessons",
    ),
    tables.policy_changes: Rule("changes of protection", kept="project_id", json="document"),
    tables.former_names: Rule("former names", kept="project_id", text="name"),
    tables.revisions: Rule(
        "revisions",
        kept="project_id revision_id proposal_id published_at git_commit",
        text="title author proposed_by",
        json="stored_settings",
        derived="digest",
    ),
    tables.lesson_versions: Rule(
        "versions of lessons", kept="project_id lesson_id", json="document", derived=_LESSON_KEYS
    ),
    tables.folder_versions: Rule(
        "versions of folders", kept="project_id", text="path moved_to", derived="path_mark sort_key"
    ),
    tables.proposals: Rule(
        "proposals, with their reviews and tests",
        kept="project_id proposal_id status author_id revision_id created_at updated_at "
        "stored_editor_ids",
        text="title author",
        json="review gate",
    ),
    tables.proposal_lessons: Rule(
        "proposed lessons",
        kept="proposal_id lesson_id",
        json="document before",
        derived=_LESSON_KEYS,
    ),
    tables.proposal_folders: Rule(
        "proposed folders", kept="proposal_id", text="path moved_to", derived="path_mark sort_key"
    ),
    tables.proposal_events: Rule(
        "comments and timeline entries", kept="proposal_id kind at revision_id", text="author body"
    ),
    tables.approvals: Rule(
        "approvals",
        kept="proposal_id user_id revision_id token_id",
        text="user_name",
        cleared="change_marks",
    ),
    tables.trials: Rule(
        "trials",
        kept="project_id trial_id proposal_id revision_id started_at ends_at stored_shares "
        "ended_at end_reason",
        text="started_by",
        json="stored_clearance",
    ),
    tables.trial_lessons: Rule(
        "lessons in trials", kept="project_id trial_id lesson_id", json="document before"
    ),
    tables.trial_sessions: Rule(
        "sessions in trials",
        kept="project_id trial_id side affected_at hook_seen_at",
        text="session",
    ),
    tables.proposal_origins: Rule("origins of changes", kept="proposal_id", cleared="document"),
    # Nothing tells which concern the text, and without them an import would offer it again.
    tables.dropped_imports: Rule(
        "dropped imports", kept="project_id proposal_id change_mark source_mark"
    ),
    tables.upload_batches: Rule(
        "batches of unfinished imports",
        kept="upload_id project_id author_id created_at",
        json="body",
        deleted_by="upload_id",
    ),
    tables.sync_scopes: Rule("sync states", kept="project_id version git_commit", hashes="scope"),
    tables.sync_sources: Rule(
        "synced sources", kept="project_id", text="source path", hashes="scope"
    ),
    tables.sync_files: Rule(
        "synced files",
        kept="project_id lesson_id given_id",
        text="name",
        json="document",
        hashes="scope hash",
    ),
    tables.sync_proposals: Rule(
        "proposed syncs",
        kept="proposal_id project_id version git_commit",
        text="branch",
        json="changes",
        hashes="scope",
    ),
    tables.vectors: Rule("vectors", kept="model_id", cleared="text_hash vector"),
    tables.deliveries: Rule(
        "deliveries",
        kept="project_id lesson_id delivered_at withdrawn_at missed_at followed_revision_id "
        "follower_id trial_id",
        text="session title matched receiver call_id request_id",
        hashes="text_mark",
    ),
    tables.session_memory: Rule(
        "sessions", kept="project_id changed_at", text="session", json="document"
    ),
    tables.outcomes: Rule("outcomes", kept="project_id fingerprint at", text="session call_id"),
    tables.forward_queue: Rule(
        "queued deliveries", kept="project_id lesson_id trial_id", text="session call_id"
    ),
    tables.followers: Rule("local copies", kept="project_id follower_id changed_at"),
    tables.cases: Rule("golden cases", kept="project_id", json="document", hashes="case_id"),
    tables.jobs: Rule(
        "results of jobs",
        kept="job_id project_id kind author_id status beat_at",
        json="outcome",
        deleted_by="job_id",
    ),
    tables.traces: Rule(
        "traces",
        kept="project_id author_id last_step label capture_job updated_at",
        text="trace_id author source title groundtruth summary",
    ),
    tables.trace_steps: Rule(
        "trace steps", kept="project_id step kind feedback", text="trace_id", json="document origin"
    ),
    tables.spans: Rule(
        "OpenTelemetry spans",
        kept="project_id author_id run span_id received_at",
        text="author",
        json="link content",
    ),
    tables.candidates: Rule(
        "candidates",
        kept="project_id candidate_id state lesson_id proposal_id decided_at",
        text="reason decided_by",
        json="document",
    ),
    tables.candidate_evidence: Rule(
        "pieces of evidence",
        kept="project_id candidate_id",
        text="trace_id",
        json="document",
    ),
    tables.tokens: Rule(
        "tokens' names",
        kept="token_id token_hash role project_id created_at expires_at revoked_at parent_id "
        "user_id",
        text="name user_name created_by",
    ),
    # Addresses are the operator's, and would stop working if a part were replaced.
    tables.webhooks: Rule(
        "webhooks",
        kept="webhook_id project_id url secret format public_url created_at paused last_error "
        "last_sent_at lease_id",
    ),
    tables.webhook_outbox: Rule("unsent events", kept="webhook_id message_id proposal_id"),
    tables.browser_sessions: Rule("sign-ins", kept="secret_hash kind token_hash expires_at"),
    tables.receipts: Rule("receipts", kept="request_hash project_id created_at", cleared="reply"),
    tables.erasures: Rule(
        "erasures", kept="project_id erasure_id erased_at request_id reply", text="author"
    ),
}
