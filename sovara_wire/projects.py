"""The messages about projects and the server itself."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from sovara_wire import limits
from sovara_wire.codec import Request
from sovara_wire.lessons import Enforce
from sovara_wire.retrieval import ModelStatus, Score
from sovara_wire.trials import RunningTrial

LearningMode = Literal["off", "suggest", "automatic"]


class Project(Struct):
    project_id: str
    name: str
    revision_id: str
    former_names: tuple[str, ...] = ()
    """Each of them still selects the project."""
    archived_at: str | None = None
    parents: tuple[str, ...] = ()
    """The names of the projects that it extends directly."""


class ListProjects(Request, kw_only=True):
    archived: bool = False
    """List the archived projects too."""


class Projects(Struct):
    projects: list[Project]


class CreateProject(Request, kw_only=True):
    name: str
    take_name: bool = False
    """Take it even if it is another project's former name."""


class RenameProject(CreateProject, kw_only=True):
    """The name that the project has now becomes one of its former names."""


class ExtendProject(Request, kw_only=True):
    parent: str
    remove: bool = False


class ArchiveProject(Request, kw_only=True):
    undo: bool = False


class ProjectStatus(Project, kw_only=True):
    lessons: int
    open_proposals: int
    trial: RunningTrial | None = None
    trial_is_outdated: bool = False
    """The proposal has a newer revision than the one that the trial serves."""


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    """A project's defaults. A null `min_score` is a floor that suits each request."""

    limit: Annotated[int, Meta(ge=1, le=limits.MOST_LESSONS)] = limits.DEFAULT_LESSONS
    """The most lessons that an answer holds, not counting always-on lessons."""
    max_tokens: Annotated[int, Meta(ge=1, le=limits.MOST_TOKENS)] = limits.DEFAULT_TOKENS
    """The most tokens that those lessons may take together."""
    always_tokens: Annotated[int, Meta(ge=0, le=limits.MOST_ALWAYS_TOKENS)] = (
        limits.DEFAULT_ALWAYS_TOKENS
    )
    """The most tokens that an answer's always-on lessons may take together."""
    min_score: Score | None = None
    """The lowest text score that is delivered. If it is null, sovara picks a floor for each
    request."""
    enforce: Enforce = "pause"
    """What happens to a tool call that fires a trigger, if the lesson doesn't say."""
    delivery_days: Annotated[int, Meta(ge=1, le=3_650)] = 90
    """How many days the records of deliveries are kept."""
    outcomes: bool = True
    """Whether the hook records fingerprints of failed tool calls, for statistics."""
    ask_at_stop: bool = True
    """Whether an assistant that stops after a failure or a pause is asked for a lesson."""
    trace_days: Annotated[int, Meta(ge=1, le=3_650)] = 90
    """How many days a trace is kept."""
    copy_days: Annotated[int, Meta(ge=1, le=3_650)] = 7
    """How many days a local copy lasts without contact with the team server."""
    learned_rules: Annotated[int, Meta(ge=0, le=40)] = 40
    """The most rules that reflection keeps in the folder `learned/`."""
    learned_characters: Annotated[int, Meta(ge=1, le=400)] = 400
    """The most characters in each of those rules."""
    learning_mode: LearningMode = "off"
    """Whether reflection is off, proposes its rules for review, or publishes them itself."""
    repository: Annotated[str, Meta(max_length=limits.PATH)] = ""
    """The first repository that `sovara onboard` set up with this project."""


class ChangeSettings(Request, kw_only=True):
    """A null value puts a setting back to its default."""

    settings: dict[str, Any]


class Health(Struct):
    status: str


class Archived(Struct):
    file: str
    projects: int
    publications: int
    webhooks: int = 0


class Checked(Struct):
    ok: bool
    projects: int
    publications: int
    problems: list[str]


class Identity(Struct, omit_defaults=True):
    name: str
    role: str
    token_name: str | None = None
    """Given if it is not the user's name."""


class ServerStatus(Struct):
    version: str
    user: Identity
    model: ModelStatus
    language_model: str | None


class Status(ServerStatus):
    server: str
    local: bool
    project: ProjectStatus | None
