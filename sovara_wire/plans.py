"""A candidate's plan: whether it becomes a new lesson, edits one, or is covered by one."""

from typing import Literal

from msgspec import Struct

from sovara_wire.small_edits import SmallEdit

Planner = Literal["model", "diagnosis", "user"]
_AUTHORS = {"model": "the model", "diagnosis": "its diagnosis", "user": "a user or their assistant"}


class Plan(Struct, kw_only=True, forbid_unknown_fields=True):
    """`add` may name a `path`. `edit` needs `lesson_id` and `edit`, and `covered` needs
    `lesson_id` and the `quote` that covers the candidate."""

    reason: str = ""
    action: Literal["add", "edit", "covered"]
    path: str = ""
    lesson_id: str = ""
    quote: str = ""
    edit: SmallEdit = SmallEdit()


class GivenPlan(Plan, kw_only=True):
    """An edit needs `expected_revision`, the `revision_id` at which its lesson was read."""

    candidate_id: str
    expected_revision: str = ""


class CheckedPlan(Plan, kw_only=True):
    """A plan that the server has checked against the lesson. `notes` say what else follows."""

    made_by: Planner
    lesson_title: str = ""
    notes: tuple[str, ...] = ()

    @property
    def author(self) -> str:
        """For a sentence such as "Planned by the model"."""
        return _AUTHORS[self.made_by]
