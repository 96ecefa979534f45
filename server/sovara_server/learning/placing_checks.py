"""Checking a plan against the lessons as they stand, whoever made it."""

import re
import time

from msgspec.structs import replace

from sovara_server.corpus import ids, paths, validation
from sovara_server.corpus.overlay import LessonEdit, Overlay
from sovara_server.corpus.small_edits import edited, find_passage, find_sentences
from sovara_server.layers import overriding
from sovara_server.layers.stack import Stack
from sovara_server.proposals import lookup
from sovara_server.proposals.learned_caps import require_within_caps
from sovara_server.protection.coverage import touched_folders
from sovara_server.store import history
from sovara_server.store.database import Connection
from sovara_server.store.projects import ProjectRow
from sovara_wire import expiry, limits
from sovara_wire.errors import Invalid, NotFound, StaleRevision
from sovara_wire.lessons import Lesson
from sovara_wire.plans import CheckedPlan, Plan, Planner
from sovara_wire.short_text import one_line

REASON_CHARACTERS = 600
PLAN_FAULTS = (Invalid, NotFound, StaleRevision)


class Production:
    """The lessons that a project's agents get, within one transaction."""

    def __init__(self, connection: Connection, project: ProjectRow) -> None:
        self._connection, self._project = connection, project
        self._stack = Stack.read(connection, project)
        self._changed_since: dict[str, set[str] | None] = {}

    @property
    def revision(self) -> str:
        return revision_of(self._stack)

    def lesson(self, typed: str) -> Lesson:
        if not typed.strip():
            raise Invalid("It names no lesson_id.")
        corpus = self._project.snapshot(self._connection)
        key = lookup.find_own_or_inherited(corpus, self._stack, typed).lesson_id
        lesson = self._stack.find(self._connection, [key])[key]
        if lesson is None:
            raise Invalid(f"Lesson {ids.short(key)} is replaced or switched off in this project.")
        if expiry.state(lesson.expires_at, time.time()) == "expired":
            raise Invalid(f"Lesson {ids.short(key)} has expired, so no agent gets it.")
        return lesson

    def require_unchanged(self, lesson: Lesson, revision: str) -> None:
        if not revision:
            raise Invalid("An edit needs expected_revision, the revision_id that you read.")
        if revision not in self._changed_since:
            self._changed_since[revision] = self._changes_since(revision)
        changed = self._changed_since[revision]
        if changed is None:
            cause = f"Production has no revision {ids.quoted(revision)}."
        elif lesson.lesson_id in changed:
            cause = f"Lesson {ids.short(lesson.lesson_id)} has changed since it was read."
        else:
            return
        raise StaleRevision(cause, hint="Read it again with `sovara candidates related`.")

    def checked(self, plan: Plan, made_by: Planner, revision: str) -> CheckedPlan:
        """With only the fields that its action uses. Raises one of `PLAN_FAULTS`."""
        reason = one_line(plan.reason)
        if reason:
            validation.check_text("reason", reason, REASON_CHARACTERS)
        result = CheckedPlan(action=plan.action, reason=reason, made_by=made_by)
        if plan.action == "add":
            return self._checked_addition(result, plan.path)
        lesson = self.lesson(plan.lesson_id)
        result = replace(result, lesson_id=lesson.lesson_id, lesson_title=lesson.title)
        if plan.action == "covered":
            return replace(result, quote=quoted_sentence(lesson, plan.quote))
        self.require_unchanged(lesson, revision)
        new = self.edited(lesson, plan)
        if new == lesson:
            raise Invalid("The edit changes nothing. If the lesson covers it, quote the sentence.")
        return replace(result, edit=plan.edit, notes=self._notes_on_edit(lesson, new))

    def edited(self, lesson: Lesson, plan: Plan) -> Lesson:
        new, corpus = edited(lesson, plan.edit), self._project.snapshot(self._connection)
        require_within_caps(corpus, _overlay(as_change(lesson, new)), self._project.settings)
        return new

    def _checked_addition(self, plan: CheckedPlan, typed: str) -> CheckedPlan:
        path = paths.normalise(typed)
        if path.startswith(limits.LEARNED_FOLDER):
            raise Invalid(f"{limits.LEARNED_FOLDER} is for reflection. Name another folder.")
        if not path:
            return plan
        new = Lesson(lesson_id=ids.new_id(), title="", when_to_use="", content="", path=path)
        return replace(plan, path=path, notes=self._notes_on_protection(LessonEdit(None, new)))

    def _notes_on_edit(self, old: Lesson, new: Lesson) -> tuple[str, ...]:
        notes = []
        if old.inherited:
            notes.append(
                f"The lesson is inherited from {old.project}. This project gets an edited "
                "replacement, which later changes there don't reach."
            )
        elif source := old.imported_from.file if old.imported_from else old.source:
            notes.append(f"The lesson came from {source}, and the edit doesn't change that file.")
        return (*notes, *self._notes_on_protection(as_change(old, new)))

    def _notes_on_protection(self, change: LessonEdit) -> tuple[str, ...]:
        if touched_folders(self._connection, self._stack, _overlay(change)):
            return ("The folder is protected, so the proposal must meet its conditions.",)
        return ()

    def _changes_since(self, revision: str) -> set[str] | None:
        if "-" in revision:
            changes = self._stack.changes_since(self._connection, revision)
            return None if changes is None else set(changes)
        project = self._project
        read = lookup.revision_or_none(self._connection, project, revision)
        if read is None:
            return None
        return set(
            history.lessons_between(
                self._connection, project.project_id, read.seq, project.head_seq
            )
        )


def revision_of(stack: Stack) -> str:
    """A project's own revision says nothing of its parents, so a child's names them all."""
    return stack.position if stack.ancestors else stack.project.head_revision_id


def as_change(old: Lesson, new: Lesson) -> LessonEdit:
    """An inherited lesson stays as it is, and this project gets a replacement."""
    own = validation.checked(new)
    if old.inherited:
        return LessonEdit(None, overriding.replacement(old, own))
    return LessonEdit(replace(old, project=own.project), own)


def quoted_sentence(lesson: Lesson, quote: str) -> str:
    """In the lesson's own spacing. Part of a sentence won't do, as it may leave out a "never"."""
    if not re.search(r"\w", quote):
        raise Invalid("It needs a quote: the sentence of the lesson that covers the candidate.")
    validation.check_text("quote", quote, limits.CONTENT)
    if found := find_sentences(lesson.content, quote):
        return found
    if find_passage(lesson.content, quote):
        raise Invalid(f"The quote {ids.quoted(quote)} is only part of a sentence. Quote all of it.")
    raise Invalid(f"The lesson's content doesn't have the quote {ids.quoted(quote)}.")


def addition_instead(made_by: Planner, cause: str) -> CheckedPlan:
    """What becomes of a plan that can't be followed. The candidate is never lost."""
    reason = f"It is added, since the plan for it failed the check. {cause}"
    return CheckedPlan(action="add", reason=reason, made_by=made_by)


def _overlay(change: LessonEdit) -> Overlay:
    return Overlay({change.lesson.lesson_id: change})
