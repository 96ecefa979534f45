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

    A delivery counts as a miss if, within half an hour, its session fails an action that fires one
    of the lesson's triggers. Only retrievals that name a session are counted. The hook always
    names one.
    """
    found = app.client.stats(app.project)
    app.show(found, lambda: render.stats(found))


@command("validate", example="sovara lessons validate", output=Validation)
@click.option("--strict", is_flag=True, help="Exit with code 6 for warnings too.")
def validate(app: App, strict: bool) -> int:
    """Look for faults in the published lessons.

    It exits with code 6 if it finds an error. A file trigger is an error if it once matched files
    in this git repository and now matches none. Triggers that are too broad, near duplicates, and
    ineffective or expired lessons are warnings. Lessons that expire within 14 days are listed too.
    """
    found = app.client.validate(app.project, repository_paths(Path.cwd(), app.notice))
    app.show(found, lambda: render.validation(found, app.scope))
    failed = found.verdict == "errors" or (strict and found.verdict == "warnings")
    return CHECK_FOUND_SOMETHING if failed else 0


@command("prune", example="sovara lessons prune --propose", output=Pruned)
@click.option("--propose", is_flag=True, help="Save the fixes to a proposal.")
@options.edit
def prune(app: App, **flags: Any) -> None:
    """Suggest fixes for faulty triggers, and the removal of expired lessons.

    A file trigger that no longer matches any file is updated if its files were renamed, and
    removed if they were deleted. A trigger that is too broad is removed if its lesson has a
    narrower one. A lesson is removed only if it has expired.
    """
    found = app.client.prune(app.project, repository_paths(Path.cwd(), app.notice), **flags)
    app.show(found, lambda: render.pruned(found, app.scope))


@command("merge", example="sovara lessons merge b81d44e0 3f9a1c07", output=Saved)
@click.argument("loser")
@click.argument("keeper")
@options.edit
def merge(app: App, loser: str, keeper: str, **flags: Any) -> None:
    """Propose merging one lesson into another.

    KEEPER keeps its text and folder, and gains LOSER's triggers, examples and provenance. It
    becomes always-on if either lesson was. LOSER is removed.
    """
    result = app.client.merge(app.project, loser, keeper, **flags)
    app.show(result, lambda: saved(result, app.scope))
