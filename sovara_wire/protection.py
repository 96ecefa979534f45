"""The messages about protected folders and approvals."""

import shlex
from typing import Annotated

from msgspec import Meta, Struct

from sovara_wire.codec import Request
from sovara_wire.plurals import counted

MOST_FOLDERS = 200
MOST_APPROVERS = 50


class ProtectedFolder(Struct, frozen=True, kw_only=True):
    """What a change in a folder, or below it, needs before it is published."""

    path: str
    approvers: tuple[str, ...] = ()
    """The names of users. With none, any publisher may approve."""
    approvals: int = 1
    require_pass: bool = False

    def needs(self) -> str:
        """For example, "one approval from finance-lead and a passing test"."""
        parts = []
        if self.approvals:
            parts.append(approvals_from(self.approvals, self.approvers))
        if self.require_pass:
            parts.append("a passing test")
        return " and ".join(parts)


class Protect(Request, kw_only=True):
    """A field that is left out keeps its value, if the folder is protected already."""

    path: str
    approvers: Annotated[list[str], Meta(max_length=MOST_APPROVERS)] | None = None
    approvals: Annotated[int, Meta(ge=0, le=MOST_APPROVERS)] | None = None
    require_pass: bool | None = None
    remove: bool = False


class Policy(Struct):
    folders: list[ProtectedFolder]
    notices: list[str]
    """What an admin should look at, such as an approver who has no token."""


class PolicyChange(Struct):
    """`before` is null if the folder became protected, and `after` if it stopped being so."""

    at: str
    user: str
    before: ProtectedFolder | None
    after: ProtectedFolder | None


class PolicyLog(Struct):
    changes: list[PolicyChange]


class Requirement(Struct, kw_only=True):
    """How far an open proposal is from what one protected folder needs."""

    folder: ProtectedFolder
    project: str | None
    """The ancestor whose folder it is, if the proposal overrides an inherited lesson."""
    approved_by: list[str]
    outdated: list[str]
    """Those who approved before the proposal, or what it would publish, changed."""
    waiting_for: list[str]
    """The named approvers who could still approve. Those who edited the proposal can't."""
    missing: list[str]
    """What it still needs, such as "one approval from finance-lead". Empty once it is met."""

    @property
    def name(self) -> str:
        path = self.folder.path or "/"
        return path if self.project is None else f"{path} in {self.project}"

    @property
    def way_out(self) -> str | None:
        """What to do if too few of the named approvers are left who didn't edit the proposal."""
        short = self.folder.approvals - len(self.approved_by)
        if not self.folder.approvers or len(self.waiting_for) >= short:
            return None
        command = ["sovara", "projects", "protect", self.folder.path or "/"]
        # The option replaces the whole list, so the present approvers are named again.
        for name in (*self.folder.approvers, "NAME"):
            command += ["--approver", name]
        if self.project is not None:
            command += ["--project-id", self.project]
        return (
            "Ask someone who is not an approver to make the same change in a new proposal. "
            f"Or ask an admin to add another approver with `{shlex.join(command)}`."
        )


def first_way_out(requirements: list[Requirement]) -> str | None:
    return next((each.way_out for each in requirements if each.way_out), None)


def approvals_from(number: int, users: tuple[str, ...] | list[str], *, more: bool = False) -> str:
    noun = "more approval" if more else "approval"
    amount = f"one {noun}" if number == 1 else counted(number, noun)
    if not users:
        return f"{amount} from {'a publisher' if number == 1 else 'publishers'}"
    if len(users) == 1:
        return f"{amount} from {users[0]}"
    last = "and" if number >= len(users) else "or"
    return f"{amount} from {', '.join(users[:-1])} {last} {users[-1]}"
