"""The messages that keep production in step with a folder of files."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from sovara_wire.changes import Change, ChangeKind
from sovara_wire.codec import Request
from sovara_wire.edits import ImportedLesson
from sovara_wire.protection import ProtectedFolder
from sovara_wire.reviews import ProposalTest, Review

Mode = Literal["check", "propose", "stage", "apply"]
"""`stage` opens the proposal that a publisher's job goes on to test and apply."""
Take = Literal["files", "server"]
CommitId = Annotated[str, Meta(pattern="^[0-9a-f]{12,64}$")]
KNOWN_ANCESTORS = 2_000
ABBREVIATED = 12


class Commit(Struct, forbid_unknown_fields=True):
    """With its ancestors, abbreviated, since a job for one of them may not have this commit."""

    id: CommitId
    ancestors: Annotated[list[CommitId], Meta(max_length=KNOWN_ANCESTORS)]

    def follows(self, other: "Commit") -> bool:
        return other.id[:ABBREVIATED] in self.ancestors


class Scope(Request, kw_only=True):
    source: str
    path: str = ""


class SyncState(Struct, kw_only=True):
    """The files as last applied: each one's name and hash."""

    version: str | None
    path: str | None = None
    """The folder in production, as the server spells it."""
    files: dict[str, str]
    applied: Commit | None
    proposed: Commit | None
    """The commit of the newest open proposal that is of no known branch."""
    branches: dict[str, Commit | None] | None = None
    """The commit of each branch's open proposal. A server that knows no branches gives None."""
    other_commits: list[CommitId] = field(default_factory=list)
    """The commits at which the project's other sources were last synced."""


class Sync(Scope, kw_only=True):
    """`files` names every file. `lessons` has those that `SyncState` lacks, named by `location`."""

    version: str | None = None
    files: dict[str, str]
    lessons: list[ImportedLesson] = field(default_factory=list)
    upload_id: str | None = None
    mode: Mode = "propose"
    take: Take | None = None
    commit: Commit | None = None
    branch: str | None = None
    review: bool = False
    """With `check`: start a job that runs the review and the cases on the plan."""
    model: bool = False
    """With `review`: use the server's language model too. This needs a proposer."""
    exported_at: str | None = None
    exported_from: str | None = None
    folder: str | None = None
    """The source's default name, whatever `source` is."""
    deleted: dict[str, list[str]] = field(default_factory=dict)
    """For each of `SyncState.other_commits`, the repository's Markdown files deleted since."""
    replaces: list[str] = field(default_factory=list)
    separate: bool = False
    message: str | None = None
    allow_secret: bool = False

    @property
    def dry_run(self) -> bool:
        return self.mode == "check"


class Drift(Struct):
    """What the server has done to a lesson, and its file doesn't say."""

    file: str
    lesson_id: str
    kind: ChangeKind
    fields: list[str]


class Behaviour(Struct, kw_only=True):
    """What a plan would do to agents."""

    review: Review
    test: ProposalTest
    withheld_cases: int = 0
    """The cases made from traces, which a reader's check leaves out."""

    @property
    def is_faulty(self) -> bool:
        """A case that breaks counts even if another is fixed."""
        breaks_a_case = any(not case.passed_with for case in self.test.changed)
        return breaks_a_case or self.test.verdict == "failed" or self.review.verdict == "errors"


class Protected(Struct):
    """A protected folder that a plan touches."""

    folder: ProtectedFolder
    project: str | None
    """The ancestor whose folder it is, if the plan overrides an inherited lesson."""


class Synced(Struct, kw_only=True):
    """`revision_id` is the proposal's while one is open, and otherwise production's."""

    proposal_id: str | None
    revision_id: str | None
    applied: bool = False
    superseded: bool = False
    changes: list[Change] = field(default_factory=list)
    drift: list[Drift] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    """The file of each changed lesson."""
    protected: list[Protected] = field(default_factory=list)
    """Only a check fills this in."""
    job_id: str | None = None
    """The job whose result is the `Behaviour`, if a review was asked for and there are changes."""
    behaviour: Behaviour | None = None
    """Filled in by the client, once that job has ended."""


class PulledFile(Struct, kw_only=True):
    file: str
    lesson_id: str
    action: Literal["updated", "moved", "removed", "kept"]
    fields: list[str] = field(default_factory=list)
    moved_to: str | None = None
    note: str | None = None
    """What the file still can't say, and what to do about it."""


class Pulled(Struct, kw_only=True):
    """`revision_id` is the revision of production that the files were brought up to."""

    revision_id: str
    files: list[PulledFile]
