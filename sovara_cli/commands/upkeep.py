"""`sovara lessons stats`, `validate`, `prune` and `merge`."""

from pathlib import Path
from typing import Any

import click

from sovara_cli.client.git_paths import repository_paths
from sovara_cli.commands import options
from sovara_cli.commands.app import App
from sovara_cli.commands.framework import command
from sovara_cli.terminal import upkeep as render
from sovara_cli.terminal.proposals import saved
from sovara_wire.edits import Saved
from sovara_wire.errors import CHECK_FOUND_SOMETHING
from sovara_wire.upkeep import Pruned, Stats, Validation


@command("stats", example="sovara lessons stats", output=Stats)
def stats(app: App) -> None:
    """Show what was delivered, what it cost, and whether it helped.

    A delivery is missed if its session goes on to fail one of the lesson's triggering actions
    within half an hour. Only retrievals that name a session are counted, as the hook's do.
    """
    found = app.client.stats(app.project)
    app.show(found, lambda: render.stats(found))


@command("validate", example="sovara lessons validate", output=Validation)
@click.option("--strict", is_flag=True, help="Exit 6 on warnings too.")
def validate(app: App, strict: bool) -> int:
    """Check all published lessons; exit 6 on errors.

    A glob whose files this git repository once had, and has no more, is an error. Over-broad
    triggers, near-duplicates, and ineffective or expired lessons are warnings. Lessons that
    expire within 14 days are listed too.
    """
    found = app.client.validate(app.project, repository_paths(Path.cwd(), app.notice))
    app.show(found, lambda: render.validation(found, app.scope))
    failed = found.verdict == "errors" or (strict and found.verdict == "warnings")
    return CHECK_FOUND_SOMETHING if failed else 0


@command("prune", example="sovara lessons prune --propose", output=Pruned)
@click.option("--propose", is_flag=True, help="Save the fixes to a proposal.")
@options.edit
def prune(app: App, **flags: Any) -> None:
    """Report fixes for dead and over-broad triggers, and expired lessons.

    A dead glob follows its files' renames, or is removed if they were deleted. An over-broad
    trigger is removed if its lesson has a narrower one. A lesson is removed only if it has expired.
    """
    found = app.client.prune(app.project, repository_paths(Path.cwd(), app.notice), **flags)
    app.show(found, lambda: render.pruned(found, app.scope))


@command("merge", example="sovara lessons merge b81d44e0 3f9a1c07", output=Saved)
@click.argument("loser")
@click.argument("keeper")
@options.edit
def merge(app: App, loser: str, keeper: str, **flags: Any) -> None:
    """Propose folding one lesson into another.

    KEEPER keeps its text and folder, and gains LOSER's triggers, examples and provenance. It is
    always-on if either was. LOSER is removed.
    """
    result = app.client.merge(app.project, loser, keeper, **flags)
    app.show(result, lambda: saved(result, app.scope))
