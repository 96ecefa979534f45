"""The messages about how lessons fare, and about keeping them in order."""

from typing import Literal

from msgspec import Struct, field

from sovara_wire.codec import Request
from sovara_wire.edits import Edit, Saved
from sovara_wire.reviews import Finding, Verdict

Effect = Literal[
    "not measured", "too little data", "no miss recorded", "sometimes missed", "ineffective"
]


class LessonName(Struct):
    lesson_id: str
    title: str
    path: str


class Runs(Struct, frozen=True):
    """Traces that have a label or feedback, by how they went."""

    succeeded: int = 0
    failed: int = 0


class LessonRuns(Struct):
    """It is a comparison of counts, and doesn't show that the lesson caused a difference."""

    with_lesson: Runs
    """Those whose session received the lesson, in any published wording."""
    others: Runs


class LessonStats(LessonName, kw_only=True):
    """`effect` is judged by the `current_` counts, which are of the lesson's present wording.

    `in_failed_runs` counts the deliveries whose session is a trace labelled as a failure.
    """

    deliveries: int
    misses: int
    tokens: int
    last_delivered_at: str
    in_failed_runs: int
    runs: LessonRuns | None = None
    """An older server doesn't send it."""
    current_deliveries: int
    current_misses: int
    effect: Effect
    inherited_from: str | None = None
    """The name of the project whose lesson it is, if that is another."""


class RepeatedFailure(Struct):
    fingerprint: str
    failures: int
    sessions: int
    last_failed_at: str
    last_session: str


class Day(Struct):
    """A day in UTC. A miss counts on the day of its delivery."""

    date: str
    deliveries: int
    misses: int


class Stats(Struct, kw_only=True):
    """Of the last `days` days. The totals and `daily` include lessons since removed."""

    revision_id: str
    days: int
    outcomes: bool
    deliveries: int
    misses: int
    tokens: int
    lessons: list[LessonStats]
    never_delivered: list[LessonName]
    uncovered_failures: list[RepeatedFailure]
    daily: list[Day]


class StopQuestion(Struct):
    ask: bool
    """False if the project has turned the question off, or the caller's user may not propose."""


class RepositoryPaths(Request, kw_only=True):
    """Paths from a repository's root. `gone` gives each one's present path, or null if deleted."""

    tracked: list[str] = field(default_factory=list)
    gone: dict[str, str | None] = field(default_factory=dict)


class Validate(Request, kw_only=True):
    paths: RepositoryPaths | None = None


class Validation(Struct, kw_only=True):
    revision_id: str
    verdict: Verdict
    findings: list[Finding]


class Prune(Edit, kw_only=True):
    paths: RepositoryPaths | None = None
    propose: bool = False


class Fix(Struct):
    """A trigger to remove, and those of the same kind that take its place."""

    lesson_id: str
    kind: str
    trigger: str
    replacements: list[str]
    message: str


class Pruned(Saved, kw_only=True):
    """`unfixed` are the faults in triggers that a person must settle."""

    fixes: list[Fix]
    unfixed: list[Finding]
    expired: list[LessonName] = field(default_factory=list)
    """The lessons to remove."""


class MergeLessons(Edit, kw_only=True):
    loser: str
    keeper: str
