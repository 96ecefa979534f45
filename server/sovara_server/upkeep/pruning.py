"""Fixes that take no judgement: mending triggers, and removing expired lessons."""

import time

from msgspec.structs import asdict, replace

from sovara_server.access.call import ProjectCall
from sovara_server.corpus import validation
from sovara_server.corpus.ids import quoted
from sovara_server.corpus.overlay import LessonEdit, Overlay
from sovara_server.proposals import lookup
from sovara_server.proposals.saving import Draft, save
from sovara_server.review.broad_triggers import broad_findings, matches_anything
from sovara_server.services import serves
from sovara_server.store.snapshot import StoredSnapshot
from sovara_server.upkeep.dead_globs import GoneFiles, dead_glob_finding, dead_globs, successors
from sovara_wire import endpoints, expiry
from sovara_wire.edits import Edit, Saved
from sovara_wire.errors import Invalid
from sovara_wire.lessons import Lesson, Triggers
from sovara_wire.plurals import counted
from sovara_wire.reviews import Finding
from sovara_wire.upkeep import Fix, LessonName, Prune, Pruned, RepositoryPaths


@serves(endpoints.PRUNE)
def prune(call: ProjectCall, request: Prune) -> Pruned:
    """Report fixes for faulty triggers and expired lessons. A proposer's `propose` saves them."""
    if request.propose:
        call.caller.require("proposer")
    revision_id, lessons = _read(call, request.proposal)
    now = time.time()
    expired = {
        lesson.lesson_id: LessonName(lesson.lesson_id, lesson.title, lesson.path)
        for lesson in lessons
        if expiry.state(lesson.expires_at, now) == "expired"
    }
    lessons = [lesson for lesson in lessons if lesson.lesson_id not in expired]
    lessons = [lesson for lesson in lessons if not lesson.switches_off]
    repository = request.paths or RepositoryPaths()
    dead = dead_globs(lessons, repository)
    replacements = successors(dead, repository.tracked)
    plans = [
        _LessonFixes(lesson, dead, replacements)
        for lesson in lessons
        if lesson.triggers != Triggers()
    ]
    wanted = {plan.lesson.lesson_id: plan.lesson.triggers for plan in plans if plan.fixes}
    fixes = [fix for plan in plans for fix in plan.fixes]
    summary = _summary(len(wanted), len(expired))

    def produce(corpus: StoredSnapshot) -> Draft:
        edits = {
            key: LessonEdit(old, replace(old, triggers=wanted[key]))
            for key, old in corpus.lessons(wanted).items()
        }
        edits |= {key: LessonEdit(old, None) for key, old in corpus.lessons(expired).items()}
        return Draft(Overlay(edits), summary)

    saved = Saved(proposal_id=None, revision_id=revision_id, summary=summary)
    if request.propose:
        # Matching is slow, so it ran outside the transaction, on a revision that may have passed.
        read = revision_id if request.expected_revision is None else request.expected_revision
        guarded = Edit(
            proposal=request.proposal, expected_revision=read, allow_secret=request.allow_secret
        )
        saved = save(call, guarded, produce, unless_empty=True)
    unfixed = [finding for plan in plans for finding in plan.unfixed]
    return Pruned(**asdict(saved), fixes=fixes, unfixed=unfixed, expired=list(expired.values()))


def _summary(mended: int, expired: int) -> str:
    triggers = f"the triggers of {counted(mended, 'lesson')}"
    removals = counted(expired, "expired lesson")
    if mended and expired:
        return f"Prune {triggers}, and {removals}"
    return f"Prune {removals if expired else triggers}"


def _read(call: ProjectCall, typed_proposal: str | None) -> tuple[str, list[Lesson]]:
    with call.read() as (connection, project):
        if typed_proposal is None:
            return project.head_revision_id, project.snapshot(connection).lessons_under("")
        proposal = lookup.find_proposal(connection, project, typed_proposal)
        return proposal.revision_id, proposal.snapshot(connection).lessons_under("")


class _LessonFixes:
    """One lesson's fixes, with the lesson as they leave it."""

    def __init__(
        self, lesson: Lesson, dead: dict[str, GoneFiles], replacements: dict[str, list[str] | None]
    ) -> None:
        self.lesson = lesson
        self.fixes: list[Fix] = []
        self.unfixed: list[Finding] = []
        for glob in lesson.triggers.files:
            if glob in dead:
                finding = dead_glob_finding(lesson, glob, dead[glob])
                self._fix("files", glob, replacements[glob], finding)
        if broad_findings(self.lesson):
            self._drop_broad()

    def _drop_broad(self) -> None:
        """Only beside a narrower trigger. Alone, it may stand for always-on."""
        lesson = self.lesson
        faults = {
            (kind, pattern): broad_findings(
                replace(lesson, triggers=Triggers(**{kind: (pattern,)}))
            )
            for kind, group in asdict(lesson.triggers).items()
            for pattern in group
            if kind != "content" or not lesson.triggers.files
        }
        for (kind, pattern), findings in faults.items():
            for finding in findings:
                removable = matches_anything(kind, pattern) and not all(faults.values())
                self._fix(kind, pattern, [] if removable else None, finding)

    def _fix(self, kind: str, pattern: str, new: list[str] | None, fault: Finding) -> None:
        triggers = None if new is None else _swapped(self.lesson.triggers, kind, pattern, new)
        if new is None or triggers is None:
            self.unfixed.append(fault)
            return
        self.lesson = replace(self.lesson, triggers=triggers)
        action = f"Replace it with {', '.join(map(quoted, new))}." if new else "Remove it."
        cause = fault.message if fault.code == "dead_glob" else _too_broad(self.lesson, pattern)
        self.fixes.append(Fix(self.lesson.lesson_id, kind, pattern, new, f"{cause} {action}"))


def _too_broad(lesson: Lesson, pattern: str) -> str:
    return f"The trigger {quoted(pattern)} of {quoted(lesson.title)} fires on almost anything."


def _swapped(triggers: Triggers, kind: str, pattern: str, new: list[str]) -> Triggers | None:
    """None if that would pass a limit, or free content triggers from their last file trigger."""
    group: list[str] = []
    for old in getattr(triggers, kind):
        group += new if old == pattern else [old]
    if kind == "files" and triggers.content and not group:
        return None
    try:
        return validation.check_triggers(replace(triggers, **{kind: tuple(group)}))
    except Invalid:
        return None
