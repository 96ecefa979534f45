"""Every route that needs a token. A service's signature gives its request and reply types."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_type_hints

from sovara_server.access import browser_sessions, projects, tokens
from sovara_server.api import status
from sovara_server.background import jobs
from sovara_server.deliveries import recipients, stats
from sovara_server.learning import (
    candidates,
    capture,
    modes,
    proposing_candidates,
    reflection,
    teaching,
    traces,
)
from sovara_server.lessons import combining, editing, reading
from sovara_server.proposals import lifecycle, preview, publishing
from sovara_server.review import cases, reviewing, testing
from sovara_server.search import answering
from sovara_server.sync import importing, syncing, uploading
from sovara_server.upkeep import pruning, validating
from sovara_wire.tokens import Role


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    role: Role
    """The least that may call it."""
    service: Callable[..., Any]
    repeatable: bool = False
    """Its service is safe to run again as it is, so no receipt is kept."""

    @cached_property
    def types(self) -> dict[str, Any]:
        return get_type_hints(self.service)


PROJECT = "/v1/projects/{project}"
PROPOSAL = PROJECT + "/proposals/{proposal}"

ROUTES = (
    Route("GET", "/v1/status", "reader", status.server_status),
    Route("POST", "/v1/model", "reader", status.fetch_model),
    Route("GET", "/v1/tokens", "admin", tokens.list_tokens),
    Route("POST", "/v1/tokens", "admin", tokens.create_token),
    Route("POST", "/v1/hook-token", "reader", tokens.derive_token),
    Route("POST", "/v1/sign-in-links", "reader", browser_sessions.create_link, repeatable=True),
    Route("POST", "/v1/tokens/{token}/revoke", "admin", tokens.revoke_token),
    Route("GET", "/v1/projects", "reader", projects.list_projects),
    Route("POST", "/v1/projects", "admin", projects.create_project),
    Route("GET", PROJECT, "reader", projects.project_status),
    Route("GET", PROJECT + "/settings", "reader", projects.show_settings),
    Route("PATCH", PROJECT + "/settings", "admin", projects.change_settings),
    Route("GET", PROJECT + "/lessons", "reader", reading.list_lessons),
    Route("GET", PROJECT + "/lessons/{lesson}", "reader", reading.get_lesson),
    Route("GET", PROJECT + "/lessons/{lesson}/deliveries", "reader", recipients.list_deliveries),
    Route("POST", PROJECT + "/lookup", "reader", reading.get_lessons),
    Route("GET", PROJECT + "/history", "reader", reading.list_history),
    Route("POST", PROJECT + "/retrieve", "reader", answering.retrieve, repeatable=True),
    Route("POST", PROJECT + "/lessons", "proposer", editing.create_lesson),
    Route("PATCH", PROJECT + "/lessons/{lesson}", "proposer", editing.update_lesson),
    Route("POST", PROJECT + "/folders", "proposer", editing.make_folder),
    Route("POST", PROJECT + "/move", "proposer", editing.move),
    Route("POST", PROJECT + "/copy", "proposer", editing.copy),
    Route("POST", PROJECT + "/remove", "proposer", editing.remove),
    Route("POST", PROJECT + "/revert", "publisher", editing.revert),
    Route("POST", PROJECT + "/uploads", "proposer", uploading.upload),
    Route("POST", PROJECT + "/import", "proposer", importing.import_lessons),
    Route("GET", PROJECT + "/sync", "reader", syncing.sync_state),
    Route("POST", PROJECT + "/sync", "reader", syncing.sync),
    Route("GET", PROJECT + "/stats", "reader", stats.lesson_stats),
    Route("POST", PROJECT + "/validate", "reader", validating.validate),
    Route("POST", PROJECT + "/prune", "reader", pruning.prune),
    Route("POST", PROJECT + "/merge", "proposer", combining.merge_lessons),
    Route("GET", PROJECT + "/proposals", "reader", lifecycle.list_proposals),
    Route("POST", PROJECT + "/proposals", "proposer", lifecycle.create_proposal),
    Route("GET", PROPOSAL, "reader", lifecycle.show_proposal),
    Route("GET", PROPOSAL + "/timeline", "reader", lifecycle.timeline),
    Route("GET", PROPOSAL + "/diff", "reader", publishing.diff),
    Route("GET", PROPOSAL + "/conflicts", "reader", publishing.conflicts),
    Route("POST", PROPOSAL + "/preview", "reader", preview.preview),
    Route("POST", PROPOSAL + "/review", "proposer", reviewing.review),
    Route("POST", PROPOSAL + "/questions", "proposer", testing.list_questions),
    Route("POST", PROPOSAL + "/test", "proposer", testing.test),
    Route("GET", PROJECT + "/jobs/{job}", "proposer", jobs.show_job),
    Route("GET", PROJECT + "/cases", "reader", cases.list_cases),
    Route("POST", PROJECT + "/cases", "publisher", cases.add_cases),
    Route("POST", PROJECT + "/cases/remove", "publisher", cases.remove_cases),
    Route("POST", PROPOSAL + "/rename", "proposer", lifecycle.rename),
    Route("POST", PROPOSAL + "/comments", "proposer", lifecycle.comment),
    Route("POST", PROPOSAL + "/close", "proposer", lifecycle.close),
    Route("POST", PROPOSAL + "/reopen", "proposer", lifecycle.reopen),
    Route("POST", PROPOSAL + "/resolve", "proposer", publishing.resolve),
    Route("POST", PROPOSAL + "/apply", "publisher", publishing.apply, repeatable=True),
    Route("GET", PROJECT + "/traces", "proposer", traces.list_traces),
    Route("POST", PROJECT + "/traces", "proposer", traces.record_trace),
    Route("GET", PROJECT + "/traces/steps", "proposer", traces.probe),
    Route("GET", PROJECT + "/traces/brief", "proposer", capture.capture_brief),
    Route("POST", PROJECT + "/traces/annotate", "proposer", traces.annotate),
    Route("POST", PROJECT + "/traces/remove", "proposer", traces.remove_trace),
    Route("POST", PROJECT + "/teach", "proposer", teaching.teach),
    Route("POST", PROJECT + "/capture", "proposer", capture.capture),
    Route("GET", PROJECT + "/candidates", "proposer", candidates.list_candidates),
    Route("POST", PROJECT + "/candidates/decide", "proposer", candidates.decide),
    Route(
        "POST", PROJECT + "/candidates/propose", "proposer", proposing_candidates.propose_candidates
    ),
    Route("GET", PROJECT + "/learning/mode", "reader", modes.show_mode),
    Route("POST", PROJECT + "/learning/mode", "admin", modes.change_mode),
    Route("GET", PROJECT + "/learning/flagged", "proposer", modes.list_flagged),
    Route("POST", PROJECT + "/learning/reflect", "publisher", reflection.reflect),
    Route("GET", PROJECT + "/learning/gaps", "proposer", teaching.list_gaps),
    Route("POST", PROJECT + "/learning/gaps", "proposer", teaching.draft_gap),
)
