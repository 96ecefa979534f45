"""Every endpoint that needs a token. The routes, OpenAPI, the pages and the client read this."""

from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from msgspec import Struct

from sovara_wire.codec import Request
from sovara_wire.deferred import DeferredModule, resolved

if TYPE_CHECKING:
    from sovara_wire import (
        cases,
        changes,
        edits,
        erasure,
        feed,
        forwarding,
        jobs,
        learning,
        lessons,
        pages,
        projects,
        proposals,
        protection,
        retrieval,
        spans,
        sync,
        tightening,
        tokens,
        traces,
        trial_results,
        trials,
        upkeep,
        webhooks,
    )
else:
    cases = DeferredModule("sovara_wire.cases")
    changes = DeferredModule("sovara_wire.changes")
    edits = DeferredModule("sovara_wire.edits")
    erasure = DeferredModule("sovara_wire.erasure")
    feed = DeferredModule("sovara_wire.feed")
    forwarding = DeferredModule("sovara_wire.forwarding")
    jobs = DeferredModule("sovara_wire.jobs")
    learning = DeferredModule("sovara_wire.learning")
    lessons = DeferredModule("sovara_wire.lessons")
    pages = DeferredModule("sovara_wire.pages")
    projects = DeferredModule("sovara_wire.projects")
    proposals = DeferredModule("sovara_wire.proposals")
    protection = DeferredModule("sovara_wire.protection")
    retrieval = DeferredModule("sovara_wire.retrieval")
    spans = DeferredModule("sovara_wire.spans")
    sync = DeferredModule("sovara_wire.sync")
    tightening = DeferredModule("sovara_wire.tightening")
    tokens = DeferredModule("sovara_wire.tokens")
    traces = DeferredModule("sovara_wire.traces")
    trial_results = DeferredModule("sovara_wire.trial_results")
    trials = DeferredModule("sovara_wire.trials")
    upkeep = DeferredModule("sovara_wire.upkeep")
    webhooks = DeferredModule("sovara_wire.webhooks")

RequestT = TypeVar("RequestT", bound=Request)
ReplyT = TypeVar("ReplyT")


class Endpoint(Struct, Generic[RequestT, ReplyT], frozen=True):
    method: Literal["GET", "POST", "PATCH"]
    path: str
    role: "tokens.Role"
    """The least that may call it."""
    _request: type[RequestT]
    _reply: type[ReplyT]
    repeatable: bool = False
    """It is safe to carry out again as it is, so the server keeps no receipt for a retry."""
    works_when_archived: bool | None = None
    """Whether an archived project answers it. By default it answers a GET and nothing else."""

    @property
    def request(self) -> type[RequestT]:
        """Sent as the query of a GET, and otherwise as the body."""
        return resolved(self._request)

    @property
    def reply(self) -> type[ReplyT]:
        return resolved(self._reply)


class NoRequest(Request):
    """For an endpoint whose path says everything."""


_PROJECT = "/v1/projects/{project}"
_PROPOSAL = _PROJECT + "/proposals/{proposal}"

# The server, tokens and projects
SERVER_STATUS = Endpoint("GET", "/v1/status", "reader", NoRequest, projects.ServerStatus)
FETCH_MODEL = Endpoint("POST", "/v1/model", "reader", NoRequest, retrieval.ModelStatus)
LIST_TOKENS = Endpoint("GET", "/v1/tokens", "admin", tokens.ListTokens, tokens.Tokens)
CREATE_TOKEN = Endpoint("POST", "/v1/tokens", "admin", tokens.CreateToken, tokens.NewToken)
DERIVE_TOKEN = Endpoint("POST", "/v1/hook-token", "reader", NoRequest, tokens.NewToken)
CREATE_LINK = Endpoint(
    "POST", "/v1/sign-in-links", "reader", pages.CreateLink, pages.SignInLink, repeatable=True
)
REVOKE_TOKEN = Endpoint("POST", "/v1/tokens/{token}/revoke", "admin", NoRequest, tokens.Token)
LIST_PROJECTS = Endpoint("GET", "/v1/projects", "reader", projects.ListProjects, projects.Projects)
CREATE_PROJECT = Endpoint("POST", "/v1/projects", "admin", projects.CreateProject, projects.Project)
PROJECT_STATUS = Endpoint("GET", _PROJECT, "reader", NoRequest, projects.ProjectStatus)
RENAME_PROJECT = Endpoint(
    "POST", _PROJECT + "/rename", "admin", projects.RenameProject, projects.Project
)
EXTEND_PROJECT = Endpoint(
    "POST", _PROJECT + "/extend", "admin", projects.ExtendProject, projects.Project
)
ARCHIVE_PROJECT = Endpoint(
    "POST",
    _PROJECT + "/archive",
    "admin",
    projects.ArchiveProject,
    projects.Project,
    works_when_archived=True,
)
SHOW_SETTINGS = Endpoint("GET", _PROJECT + "/settings", "reader", NoRequest, projects.Settings)
CHANGE_SETTINGS = Endpoint(
    "PATCH", _PROJECT + "/settings", "admin", projects.ChangeSettings, projects.Settings
)
SHOW_POLICY = Endpoint("GET", _PROJECT + "/protection", "reader", NoRequest, protection.Policy)
POLICY_LOG = Endpoint(
    "GET", _PROJECT + "/protection/log", "reader", NoRequest, protection.PolicyLog
)
PROTECT = Endpoint("POST", _PROJECT + "/protection", "admin", protection.Protect, protection.Policy)
ERASE = Endpoint(
    "POST",
    _PROJECT + "/erasures",
    "admin",
    erasure.Erase,
    erasure.Erased,
    repeatable=True,
    works_when_archived=True,
)
LIST_ERASURES = Endpoint("GET", _PROJECT + "/erasures", "admin", NoRequest, erasure.Erasures)

# Webhooks
LIST_WEBHOOKS = Endpoint("GET", _PROJECT + "/webhooks", "admin", NoRequest, webhooks.Webhooks)
ADD_WEBHOOK = Endpoint(
    "POST", _PROJECT + "/webhooks", "admin", webhooks.AddWebhook, webhooks.NewWebhook
)
REMOVE_WEBHOOK = Endpoint(
    "POST",
    _PROJECT + "/webhooks/{webhook}/remove",
    "admin",
    NoRequest,
    webhooks.Webhook,
    works_when_archived=True,
)

# Reading lessons
LIST_LESSONS = Endpoint(
    "GET", _PROJECT + "/lessons", "reader", lessons.ListLessons, lessons.Listing
)
GET_LESSON = Endpoint(
    "GET", _PROJECT + "/lessons/{lesson}", "reader", lessons.Read, lessons.LessonAtRevision
)
LESSON_RUNS = Endpoint(
    "GET", _PROJECT + "/lessons/{lesson}/runs", "reader", NoRequest, upkeep.LessonRuns
)
LIST_DELIVERIES = Endpoint(
    "GET",
    _PROJECT + "/lessons/{lesson}/deliveries",
    "reader",
    retrieval.ListDeliveries,
    retrieval.Deliveries,
)
GET_LESSONS = Endpoint(
    "POST",
    _PROJECT + "/lookup",
    "reader",
    lessons.LookUp,
    lessons.Lessons,
    works_when_archived=True,
)
LIST_HISTORY = Endpoint(
    "GET", _PROJECT + "/history", "reader", changes.ListHistory, changes.History
)
RETRIEVE = Endpoint(
    "POST", _PROJECT + "/retrieve", "reader", retrieval.Retrieve, retrieval.Answer, repeatable=True
)
STOP_QUESTION = Endpoint(
    "GET", _PROJECT + "/stop-question", "reader", NoRequest, upkeep.StopQuestion
)
READ_FEED = Endpoint(
    "GET", _PROJECT + "/feed", "reader", feed.ReadFeed, feed.Feed, works_when_archived=False
)
FORWARD = Endpoint(
    "POST",
    _PROJECT + "/deliveries",
    "reader",
    forwarding.Forward,
    forwarding.Forwarded,
    repeatable=True,
)

# Editing, importing and syncing
CREATE_LESSON = Endpoint("POST", _PROJECT + "/lessons", "proposer", edits.CreateLesson, edits.Saved)
UPDATE_LESSON = Endpoint(
    "PATCH", _PROJECT + "/lessons/{lesson}", "proposer", edits.UpdateLesson, edits.Saved
)
SPLIT_LESSONS = Endpoint(
    "POST", _PROJECT + "/split", "proposer", tightening.SplitLessons, tightening.Split
)
MAKE_FOLDER = Endpoint("POST", _PROJECT + "/folders", "proposer", edits.MakeFolder, edits.Saved)
MOVE = Endpoint("POST", _PROJECT + "/move", "proposer", edits.Transfer, edits.Saved)
COPY = Endpoint("POST", _PROJECT + "/copy", "proposer", edits.Transfer, edits.Saved)
REMOVE = Endpoint("POST", _PROJECT + "/remove", "proposer", edits.Selection, edits.Saved)
REVERT = Endpoint("POST", _PROJECT + "/revert", "publisher", edits.Revert, edits.Saved)
UPLOAD = Endpoint("POST", _PROJECT + "/uploads", "proposer", edits.Upload, edits.Uploaded)
IMPORT_LESSONS = Endpoint("POST", _PROJECT + "/import", "proposer", edits.Import, edits.Imported)
SYNC_STATE = Endpoint("GET", _PROJECT + "/sync", "reader", sync.Scope, sync.SyncState)
SYNC = Endpoint("POST", _PROJECT + "/sync", "reader", sync.Sync, sync.Synced)

# Upkeep
LESSON_STATS = Endpoint("GET", _PROJECT + "/stats", "reader", NoRequest, upkeep.Stats)
VALIDATE = Endpoint(
    "POST",
    _PROJECT + "/validate",
    "reader",
    upkeep.Validate,
    upkeep.Validation,
    works_when_archived=True,
)
LIST_EXPIRING = Endpoint("GET", _PROJECT + "/expiring", "reader", NoRequest, lessons.Lessons)
PRUNE = Endpoint("POST", _PROJECT + "/prune", "reader", upkeep.Prune, upkeep.Pruned)
MERGE_LESSONS = Endpoint("POST", _PROJECT + "/merge", "proposer", upkeep.MergeLessons, edits.Saved)

# Proposals, their reviews and their tests
LIST_PROPOSALS = Endpoint(
    "GET", _PROJECT + "/proposals", "reader", proposals.ListProposals, proposals.Proposals
)
CREATE_PROPOSAL = Endpoint(
    "POST", _PROJECT + "/proposals", "proposer", proposals.CreateProposal, proposals.Proposal
)
SHOW_PROPOSAL = Endpoint("GET", _PROPOSAL, "reader", NoRequest, proposals.Proposal)
TIMELINE = Endpoint("GET", _PROPOSAL + "/timeline", "reader", NoRequest, proposals.Timeline)
DIFF = Endpoint("GET", _PROPOSAL + "/diff", "reader", NoRequest, proposals.Diff)
CONFLICTS = Endpoint("GET", _PROPOSAL + "/conflicts", "reader", NoRequest, proposals.Conflicts)
PREVIEW = Endpoint("POST", _PROPOSAL + "/preview", "reader", retrieval.Retrieve, retrieval.Answer)
REVIEW = Endpoint("POST", _PROPOSAL + "/review", "proposer", proposals.RunReview, jobs.Job)
LIST_QUESTIONS = Endpoint("POST", _PROPOSAL + "/questions", "proposer", proposals.Action, jobs.Job)
TEST = Endpoint("POST", _PROPOSAL + "/test", "proposer", cases.RunTest, jobs.Job)
SHOW_JOB = Endpoint("GET", _PROJECT + "/jobs/{job}", "reader", NoRequest, jobs.Job)
LIST_CASES = Endpoint("GET", _PROJECT + "/cases", "reader", NoRequest, cases.Cases)
ADD_CASES = Endpoint("POST", _PROJECT + "/cases", "publisher", cases.AddCases, cases.AddedCases)
REMOVE_CASES = Endpoint(
    "POST", _PROJECT + "/cases/remove", "publisher", cases.RemoveCases, cases.Cases
)
RENAME = Endpoint("POST", _PROPOSAL + "/rename", "proposer", proposals.Rename, proposals.Proposal)
COMMENT = Endpoint(
    "POST", _PROPOSAL + "/comments", "proposer", proposals.Comment, proposals.Proposal
)
CLOSE = Endpoint("POST", _PROPOSAL + "/close", "proposer", proposals.Close, proposals.Proposal)
REOPEN = Endpoint("POST", _PROPOSAL + "/reopen", "proposer", proposals.Action, proposals.Proposal)
DROP_CHANGES = Endpoint("POST", _PROPOSAL + "/drop", "proposer", proposals.DropChanges, edits.Saved)
RESOLVE = Endpoint(
    "POST", _PROPOSAL + "/resolve", "proposer", proposals.Resolve, proposals.Proposal
)
APPROVE = Endpoint(
    "POST", _PROPOSAL + "/approve", "publisher", proposals.Pinned, proposals.Proposal
)
RUN_TRIAL = Endpoint("POST", _PROPOSAL + "/trial", "publisher", trials.RunTrial, trials.Trial)
TRIAL_RESULT = Endpoint("GET", _PROPOSAL + "/trial", "reader", NoRequest, trial_results.TrialResult)
STOP_TRIAL = Endpoint("POST", _PROPOSAL + "/trial/stop", "proposer", proposals.Action, trials.Trial)
APPLY = Endpoint(
    "POST", _PROPOSAL + "/apply", "publisher", proposals.Apply, proposals.Applied, repeatable=True
)

# Traces and learning
LIST_TRACES = Endpoint("GET", _PROJECT + "/traces", "proposer", traces.ListTraces, traces.Traces)
RECORD_TRACE = Endpoint(
    "POST", _PROJECT + "/traces", "proposer", traces.RecordTrace, traces.Recorded
)
RECORD_SPANS = Endpoint(
    "POST", _PROJECT + "/traces/spans", "proposer", spans.RecordSpans, spans.RecordedSpans
)
PROBE = Endpoint("GET", _PROJECT + "/traces/steps", "proposer", traces.Probe, traces.Trace)
CAPTURE_BRIEF = Endpoint(
    "GET", _PROJECT + "/traces/brief", "proposer", traces.OfTrace, learning.Brief
)
ANNOTATE = Endpoint(
    "POST", _PROJECT + "/traces/annotate", "proposer", traces.Annotate, traces.TraceHead
)
REMOVE_TRACE = Endpoint(
    "POST", _PROJECT + "/traces/remove", "proposer", traces.OfTrace, traces.TraceHead
)
TEACH = Endpoint("POST", _PROJECT + "/teach", "proposer", traces.Teach, edits.Saved)
CAPTURE = Endpoint("POST", _PROJECT + "/capture", "proposer", learning.Capture, jobs.Job)
LIST_CANDIDATES = Endpoint(
    "GET", _PROJECT + "/candidates", "proposer", learning.ListCandidates, learning.Candidates
)
DECIDE = Endpoint(
    "POST", _PROJECT + "/candidates/decide", "proposer", learning.Decide, learning.Candidates
)
PLACING_BRIEF = Endpoint(
    "GET", _PROJECT + "/candidates/related", "proposer", learning.ReadRelated, learning.PlacingBrief
)
PLACE_CANDIDATES = Endpoint(
    "POST", _PROJECT + "/candidates/place", "proposer", learning.PlaceCandidates, jobs.Job
)
PROPOSE_CANDIDATES = Endpoint(
    "POST", _PROJECT + "/candidates/propose", "proposer", learning.ProposeCandidates, jobs.Job
)
SHOW_MODE = Endpoint("GET", _PROJECT + "/learning/mode", "reader", NoRequest, learning.ModeStatus)
CHANGE_MODE = Endpoint(
    "POST", _PROJECT + "/learning/mode", "admin", learning.ChangeMode, learning.ModeStatus
)
LIST_FLAGGED = Endpoint(
    "GET", _PROJECT + "/learning/flagged", "proposer", NoRequest, learning.Flagged
)
REFLECT = Endpoint("POST", _PROJECT + "/learning/reflect", "publisher", NoRequest, jobs.Job)
LIST_GAPS = Endpoint("GET", _PROJECT + "/learning/gaps", "proposer", NoRequest, learning.Gaps)
DRAFT_GAP = Endpoint(
    "POST", _PROJECT + "/learning/gaps", "proposer", learning.DraftGap, edits.Saved
)

ENDPOINTS: dict[str, Endpoint[Any, Any]] = {
    name.lower(): value for name, value in globals().items() if isinstance(value, Endpoint)
}
"""All of the above, by the names that OpenAPI and the pages' templates use."""
