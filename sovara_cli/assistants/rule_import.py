"""Proposing what was read from files, and telling how a checkout's rules differ from production."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sovara_cli.client.api import Client
from sovara_cli.files.identity import identities
from sovara_cli.files.repository import repository_root
from sovara_cli.formats.folders.importing import FileLessons, read_files
from sovara_wire.edits import Imported, ImportedCheckout
from sovara_wire.errors import NotFound


def read_rule_files(root: Path, notice: Callable[[str], None]) -> FileLessons:
    """Those of the assistants, without any lessons in sovara's own formats."""
    name = os.path.relpath(root)
    found = read_files([name], path=None, source=None, notice=notice, only_rule_files=True)
    found.empty_folders.clear()
    return found


def propose(client: Client, project: str, found: FileLessons, **options: Any) -> Imported:
    """`options` are those of `Client.import_lessons`."""
    checkouts = []
    if found.checkouts:
        known = client.ls(project, recursive=True, proposal=options.get("proposal")).lessons
        checkouts = [checkout.described(known) for checkout in found.checkouts]
    # A folder with nothing in it is a mistake, unless its last rule file was just deleted.
    if found.empty_folders and not any(set(c.files) & set(c.missing_files) for c in checkouts):
        raise NotFound(
            f"{found.empty_folders[0]} holds no rule file and no lessons.",
            hint="In a folder, a Markdown, CSV or JSON Lines file is imported only if it has "
            "a when_to_use field. To import any other file, name the file itself.",
        )
    checkouts = [checkout for checkout in checkouts if checkout.files]
    checkouts += _naming_this_repository(found, checkouts)
    imported = client.import_lessons(project, found.lessons, checkouts=checkouts, **options)
    imported.skipped[:0] = found.skipped
    return imported


def _naming_this_repository(
    found: FileLessons, checkouts: list[ImportedCheckout]
) -> list[ImportedCheckout]:
    """For an export that knows it by an earlier identity, so that its rules are still matched."""
    sources = {
        x.imported_from.repository for x in found.lessons if x.exported_id and x.imported_from
    }
    if not sources or (root := repository_root(Path.cwd().resolve())) is None:
        return []
    current, *earlier = identities(root)
    if sources.isdisjoint(earlier) or any(each.repository == current for each in checkouts):
        return []
    return [ImportedCheckout(repository=current, earlier_identities=tuple(earlier))]


def drift(client: Client, project: str, root: Path) -> Imported:
    """What importing the repository's rule files would change. Nothing is saved."""
    found = read_rule_files(root, lambda _: None)
    return propose(client, project, found, dry_run=True, allow_secret=True)
