"""`sovara lessons rules`, `split` and `move-out`."""

from typing import Any

import click

from sovara_cli.assistants.tightening.listing import chosen, numbered
from sovara_cli.assistants.tightening.moving import Moved, move_back, move_out, require_not_moved
from sovara_cli.commands import options
from sovara_cli.commands.app import App
from sovara_cli.commands.framework import command
from sovara_cli.files.rules import read_rules
from sovara_cli.terminal import proposals
from sovara_cli.terminal.text import line, safe, short
from sovara_wire.plurals import counted
from sovara_wire.tightening import Split


@command(
    "rules",
    example="sovara lessons rules tests/AGENTS.md",
    output="Text, also in a pipe. With --json, what `ls` prints.",
)
@click.argument("file", default="")
@click.option("--all", "every", is_flag=True, help="Also list the lessons that were not imported.")
@click.option("--proposal", metavar="ID", help="Read this proposal instead of production.")
def rules(app: App, file: str, every: bool, proposal: str | None) -> None:
    """List imported lessons with numbered lines, for `split`.

    FILE is the path of a rule file from the repository's root, or the start of one.
    """
    found = app.client.ls(app.project, recursive=True, with_content=True, proposal=proposal)
    found.lessons = chosen(found.lessons, file, imported_only=not every)
    if app.json_flag:
        app.print_json(found)
    else:
        app.print(safe(numbered(found)))


@command(
    "split",
    example="sovara lessons split rules.json\n"
    """echo '[{"lesson_id": "3f9a1c07", "lines": "4-5", "title": "No pip",\n"""
    """  "when_to_use": "Installing a package", "triggers": {"commands": ["pip install"]}}]' |\n"""
    "  sovara lessons split - --proposal 7be2",
    output=Split,
)
@click.argument("file")
@options.edit
def split(app: App, file: str, **flags: Any) -> None:
    """Propose splitting lessons into single rules, word for word.

    FILE holds a JSON list of rules, and - reads the list from stdin. Each rule has a lesson_id, a
    title and a when_to_use, and may have triggers, examples, enforce and always. A rule names its
    text with `lines`, as `sovara lessons rules` numbers them, or with `text` (its first words) and
    `until` (its last words).

    Text that no rule takes is still delivered whenever its lesson was. With --proposal, a rule
    replaces any earlier rule in that proposal that shares text with it.
    """
    given = read_rules(file)
    require_not_moved(given)
    result = app.client.split(app.project, given, **flags)
    app.show(result, lambda: proposals.saved(result, app.scope))


@command(
    "move-out",
    example="sovara lessons move-out --dry-run\nsovara lessons move-out --undo",
    output=Moved,
)
@click.option("--dry-run", is_flag=True, help="Say what would change, and write nothing.")
@click.option("--undo", is_flag=True, help="Put every moved rule back, keeping later edits.")
def move_rules_out(app: App, dry_run: bool, undo: bool) -> None:
    """Take rules that sovara now delivers on demand out of the rule files.

    A rule can leave its file once it is narrowed, which means that production delivers it only
    when it applies, and no longer whenever the file is loaded. It stays in the file unless the
    file and the lesson agree word for word. Commit the result, together with .sovara-moved and
    .sovara-moved.undo.
    """
    if undo:
        result = move_back(dry_run=dry_run)
    else:
        result = move_out(app.client, app.project, dry_run=dry_run)
    app.show(result, lambda: _as_text(result))


def _as_text(result: Moved) -> str:
    rows = [
        f"{short(each.lesson_id)}  {line(each.file)}  {line(each.title)}" for each in result.moved
    ]
    rows += [
        f"Not moved: {short(each.lesson_id)} of {line(each.file)}. {safe(each.reason)}"
        for each in result.left
    ]
    rows += [
        f"{line(each.file)}: from {each.characters_before:,} to {each.characters_after:,} "
        "characters"
        for each in result.files
    ]
    count = counted(len(result.moved), "rule")
    if not result.moved:
        rows.append(
            "No rule can be moved. A rule can leave its file only once production delivers it "
            "just when it applies, as after you apply a `sovara lessons split`."
        )
    elif result.dry_run:
        rows.append(f"This was a dry run: {count} would move, and nothing was written.")
    elif result.undo:
        rows.append(f"Put {count} back. Read `git diff`, and commit it.")
    else:
        rows.append(
            f"Moved {count} out. Read `git diff`, and commit it with the .sovara-moved files.\n"
            "To put them back, run `sovara lessons move-out --undo`."
        )
    return "\n".join(rows)
