"""What onboarding needs from the server: a project, the hook's token, and a first proposal."""

import os
from collections.abc import Callable
from pathlib import Path

from sovara_cli.client import logins, settings
from sovara_cli.client.api import Client
from sovara_cli.formats.folders.discovery import rule_files
from sovara_cli.formats.folders.importing import read_lessons
from sovara_wire.edits import Imported, ImportedLesson, Skipped
from sovara_wire.errors import NotFound
from sovara_wire.home import Home
from sovara_wire.projects import Project


def find_project(client: Client, typed: str | None, folder_name: str) -> Project | None:
    if typed is None:
        # By name alone: a folder called `db` could be the start of another project's ID.
        return next((p for p in client.projects().projects if p.name == folder_name), None)
    try:
        return client.status(typed).project
    except NotFound:
        return None


def ensure_hook_token(client: Client, choice: settings.Choice, home: Home) -> None:
    known = list(logins.read(home).values())
    for index, login in enumerate(known):
        # With SOVARA_API_KEY, the client's token is not the login's.
        if login.url == choice.url and login.token == choice.token and not login.hook_token:
            derived = login._replace(hook_token=client.derive_token().token)
            # The later ones are added again, since the last login is the default server.
            for kept in (derived, *known[index + 1 :]):
                logins.add(home, kept)


class RuleFiles:
    """The rules that a repository already has."""

    def __init__(self, root: Path, notice: Callable[[str], None]) -> None:
        self._title = f"Import the rule files of {root.name}"[:100].strip()
        names = [os.path.relpath(file) for file in rule_files(root)]
        self.lessons: list[ImportedLesson]
        self._skipped: list[Skipped]
        self.lessons, self._skipped = read_lessons(names, path=None, source=None, notice=notice)

    def were_proposed(self, client: Client, project: str) -> bool:
        """Whatever became of that proposal: `lessons import` is for doing it again."""
        proposals = client.proposals(project, status="all").proposals
        return any(proposal.title == self._title for proposal in proposals)

    def propose(self, client: Client, project: str) -> Imported:
        imported = client.import_lessons(project, self.lessons)
        imported.skipped[:0] = self._skipped
        if imported.proposal_id:
            client.rename_proposal(project, imported.proposal_id, self._title)
        return imported
