"""`sovara onboard` and `sovara install-skill`."""

import shlex
import shutil
import sys
from contextlib import chdir, suppress
from pathlib import Path

import click

from sovara_cli.assistants.local_copy import LocalCopies
from sovara_cli.assistants.setup import report, server_setup, supported, user_settings
from sovara_cli.assistants.setup.drift import missing_moved_rules
from sovara_cli.assistants.setup.instructions import block_parts
from sovara_cli.assistants.setup.parts import FileParts, Instructions, NoInstructions, ProjectChoice
from sovara_cli.assistants.setup.plan import FileChange, Plan, working_root
from sovara_cli.assistants.setup.report import Installed, Onboarded
from sovara_cli.assistants.setup.supported import ASSISTANTS, Assistant
from sovara_cli.assistants.setup.teammates import what_teammates_get
from sovara_cli.assistants.tightening.checkout_files import UNDO_FILE
from sovara_cli.assistants.tightening.moving import move_back
from sovara_cli.client import logins, settings
from sovara_cli.commands.app import App
from sovara_cli.commands.framework import command, together
from sovara_cli.files.identity import repository_identity
from sovara_cli.terminal.text import line
from sovara_wire.errors import Invalid, SovaraError, Usage
from sovara_wire.home import Home
from sovara_wire.plurals import counted
from sovara_wire.rule_text import MOVED_FILE

_shared_options = together(
    click.option(
        "--assistant",
        "names",
        multiple=True,
        type=click.Choice(list(ASSISTANTS)),
        help="An assistant to set up. Repeat it for several. Default: those used in this "
        "repository or on this computer, or all of them if none is found.",
    ),
    click.option(
        "--user",
        is_flag=True,
        help="Set up the assistants in your home folder, for every repository.",
    ),
    click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing."),
    click.option("--remove", is_flag=True, help="Remove what this command installed."),
)


@command(
    "onboard",
    example="sovara onboard --project-id shop --assistant claude --assistant codex --yes\n"
    "sovara onboard --user\n"
    "sovara onboard --remove",
    output=Onboarded,
)
@_shared_options
@click.option(
    "-y", "--yes", is_flag=True, help="Ask no questions, and propose an import of the rule files."
)
def onboard(
    app: App, names: tuple[str, ...], user: bool, dry_run: bool, remove: bool, yes: bool
) -> None:
    """Set up this repository's coding assistants to retrieve and propose lessons.

    It picks or creates the project, which by default is named after the folder, and writes
    .sovara.toml. It then adds the hook, the MCP server, the skill and a short block of
    instructions to each assistant's files. You can commit all of these files.

    It offers to import existing rule files as a proposal. Without a terminal it asks nothing, and
    imports only with --yes. Run it again after upgrading sovara.

    With --remove it takes the set-up out again. If no assistant keeps sovara, the rules that
    `lessons move-out` took out of the rule files go back into them.

    With --user it sets up the assistants in your own settings instead. They then work in every
    repository that has a .sovara.toml, whichever subfolder they start in.
    """
    root = working_root()
    interactive = not (yes or dry_run) and sys.stdin is not None and sys.stdin.isatty()
    with chdir(root):
        if user:
            result = _for_user(app, names, dry_run, remove, interactive)
        elif remove:
            result = _remove(app, root, names, dry_run, interactive)
        else:
            result = _install(app, root, names, dry_run, interactive)
            _name_missing_rules(app, root, result)
            _offer_import(app, root, result, yes, interactive)
    is_installed = not (remove or dry_run)
    if is_installed and not shutil.which("sovara"):
        app.notice("sovara is not on PATH, so assistants can't run it yet.")
    next_steps = report.next_steps(result, user=user) if is_installed and result.changes else []
    app.show(result, lambda: "\n".join([report.onboarded(result, listed=interactive), *next_steps]))


@command(
    "install-skill",
    example="sovara install-skill --assistant claude --user",
    output=Installed,
    project=False,
)
@_shared_options
def install_skill(
    app: App, names: tuple[str, ...], dry_run: bool, remove: bool, user: bool
) -> None:
    """Install only the skill, which teaches assistants to use sovara."""
    root = Path.home() if user else working_root()
    if remove and not names:
        names = tuple(ASSISTANTS)
    assistants = supported.chosen(names, root)
    plan, skills = Plan(root, Home(), confined=not user), []
    for assistant in assistants:
        skills += user_settings.skill(assistant) if user else assistant.skill
    if remove:
        plan.remove(skills, keeping=[])
    else:
        plan.add(skills)
    result = Installed(str(root), [each.name for each in assistants], plan.changes(), dry_run)
    if not dry_run:
        plan.write()
    app.show(result, lambda: report.changes(result, done=not dry_run))


def _for_user(
    app: App, names: tuple[str, ...], dry_run: bool, remove: bool, interactive: bool
) -> Onboarded:
    if app.project_flag is not None:
        raise Usage(
            "--user sets up the assistants for every repository, so it can't be given a project.",
            hint="Run `sovara onboard --project-id NAME` in the repository.",
        )
    root = Path.home()
    plan = Plan(root, Home(), confined=False)
    if remove and not names:
        names = tuple(ASSISTANTS)
    assistants = supported.chosen(names, root)
    parts = [part for each in assistants for part in user_settings.parts(each)]
    if remove:
        others = (each for each in ASSISTANTS.values() if each not in assistants)
        staying = [each for each in others if plan.has_hooks(each, user_settings.hook_file(each))]
        plan.remove(parts, keeping=[part for each in staying for part in user_settings.parts(each)])
    else:
        plan.add(parts)
    result = Onboarded(str(root), [each.name for each in assistants], plan.changes(), dry_run)
    return _carry_out(app, plan, result, interactive)


def _install(
    app: App, root: Path, names: tuple[str, ...], dry_run: bool, interactive: bool
) -> Onboarded:
    home = Home()
    plan, assistants = Plan(root, home), supported.chosen(names, root)
    parts = [part for each in assistants for part in each.parts]
    parts += block_parts(root, assistants + _others_installed(plan, assistants))
    plan.add(parts)
    typed, choice = app.optional_project, settings.chosen_server(home)
    repository = repository_identity(root)
    name = typed
    if name is None:
        name = server_setup.default_project_name(app.client, root, app.notice)
    if typed is None and interactive:
        if known := ", ".join(project.name for project in app.client.projects().projects):
            app.notice(f"Projects: {known}")
        name = click.prompt("Project to use or create", default=line(name), err=True)
    found = server_setup.find_project(app.client, typed, name)
    if found:
        name = found.name
    elif choice is None and name == settings.repository_settings().project:
        app.notice(
            f"{settings.REPOSITORY_FILE} names a project that is not on this computer's local "
            "server. Whoever made it has its lessons, and yours will start empty."
        )
    server = choice.url if choice else "local"
    parts.append((settings.REPOSITORY_FILE, ProjectChoice(name, server, repository)))
    plan.add(parts[-1:])
    result = Onboarded(str(root), [each.name for each in assistants], plan.changes(), dry_run)
    result.project, result.server, result.new_project = name, server, found is None
    files = [file for file, part in parts if not isinstance(part, NoInstructions)]
    result.teammates = what_teammates_get(root, files, server, home)
    if dry_run:
        return result
    if interactive:
        _confirm(app, result)
    if found is None:
        result.project = app.client.create_project(name).name
        plan.add([(settings.REPOSITORY_FILE, ProjectChoice(result.project, server))])
    server_setup.record_repository(app.client, result.project or name, repository)
    plan.write()
    if choice:
        _give_hook_a_token(app, choice, home)
        _fetch_copy(app, result.project or name, home)
    return result


def _others_installed(plan: Plan, assistants: list[Assistant]) -> list[Assistant]:
    others = []
    for other in ASSISTANTS.values():
        # Another assistant's broken file is no reason to refuse these.
        with suppress(Invalid):
            if other not in assistants and plan.has_hooks(other):
                others.append(other)
    return others


def _give_hook_a_token(app: App, choice: settings.Choice, home: Home) -> None:
    if choice.url not in logins.read(home):
        app.notice(
            "If an assistant starts without SOVARA_SERVER_URL and SOVARA_API_KEY, its hook has no "
            f"token. To give it one, run `sovara login --url {shlex.quote(choice.url)}`."
        )
    try:
        server_setup.ensure_hook_token(app.client, choice, home)
    except SovaraError as error:
        app.notice(f"A separate token for the assistants' hooks could not be made. {error.message}")


def _fetch_copy(app: App, project: str, home: Home) -> None:
    """So that even the first session has its lessons if the team server is away."""
    try:
        # Chosen again, since the hook may have just got its token.
        if choice := settings.chosen_server(home):
            LocalCopies(home, choice).fetch(project)
    except (SovaraError, OSError) as error:
        app.notice(f"This computer has no copy of the project's lessons yet: {error}")


def _name_missing_rules(app: App, root: Path, result: Onboarded) -> None:
    try:
        project = result.project or ""
        lessons = [] if result.new_project else app.client.ls(project, recursive=True).lessons
        for problem, fix in missing_moved_rules(lessons, root):
            app.notice(f"{line(problem)} {fix}")
    except SovaraError as error:
        app.notice(f"The moved rules can't be checked: {error.message}")


def _offer_import(app: App, root: Path, result: Onboarded, yes: bool, interactive: bool) -> None:
    project = result.project or ""
    try:
        rules = server_setup.RuleFiles(root, app.notice)
        is_new = result.new_project
        count = len(rules.lessons) if is_new else rules.count_to_propose(app.client, project)
        if not count:
            return
        result.importable_lessons = count
        question = f"Propose an import of the rule files here ({counted(count, 'lesson')})?"
        if not result.dry_run and (
            yes or (interactive and click.confirm(question, True, err=True))
        ):
            result.imported = rules.propose(app.client, project)
    except SovaraError as error:
        app.notice(f"The rule files can't be imported: {error.message} {error.hint or ''}")


def _remove(
    app: App, root: Path, names: tuple[str, ...], dry_run: bool, interactive: bool
) -> Onboarded:
    plan, leaving = Plan(root, Home()), supported.chosen(names or tuple(ASSISTANTS), root)
    staying = [each for each in ASSISTANTS.values() if each not in leaving and plan.has_hooks(each)]
    _plan_removal(plan, root, leaving, staying)
    result = Onboarded(str(root), [each.name for each in leaving], plan.changes(), dry_run)
    if staying or not (root / UNDO_FILE).exists():
        if result.changes and (root / MOVED_FILE).exists():
            app.notice(
                f"The rules in {MOVED_FILE} are not in the rule files, so an assistant without "
                "sovara won't get them. `sovara lessons move-out --undo` puts them back."
            )
        return _carry_out(app, plan, result, interactive)
    _list_returning_rules(app, result)
    if interactive:
        _confirm(app, result)
    if not dry_run:
        # The rules go back first, or a file that held only sovara's block would be deleted.
        move_back()
        plan = Plan(root, Home())
        _plan_removal(plan, root, leaving, staying)
        plan.write()
    return result


def _plan_removal(
    plan: Plan, root: Path, leaving: list[Assistant], staying: list[Assistant]
) -> None:
    parts: FileParts = [part for each in leaving for part in each.parts]
    parts += [(name, Instructions()) for each in leaving for name in each.instruction_files]
    if not staying:
        parts.append((settings.REPOSITORY_FILE, ProjectChoice()))
    # One that stays may have relied on the block of one that leaves.
    blocks = block_parts(root, staying)
    plan.remove(parts, keeping=[*blocks, *(part for each in staying for part in each.parts)])
    plan.add(blocks)


def _list_returning_rules(app: App, result: Onboarded) -> None:
    """Once sovara is gone, nothing would deliver the rules that `move-out` cut from the files."""
    returning = move_back(dry_run=True)
    result.rules_put_back = len(returning.moved)
    changes = {change.file: change for change in result.changes}
    for each in returning.files:
        changes[each.file] = FileChange(each.file, "update")
    result.changes = list(changes.values())
    if not returning.left:
        result.changes += [FileChange(name, "delete") for name in (MOVED_FILE, UNDO_FILE)]
    for rule in returning.left:
        app.notice(line(f'"{rule.title}" stays in {UNDO_FILE}. {rule.reason}'))


def _carry_out(app: App, plan: Plan, result: Onboarded, interactive: bool) -> Onboarded:
    if interactive:
        _confirm(app, result)
    if not result.dry_run:
        plan.write()
    return result


def _confirm(app: App, result: Onboarded) -> None:
    if result.changes or result.new_project:
        app.print(report.planned(result), err=True)
        if not click.confirm("Go ahead?", default=True, err=True):
            raise Invalid("Nothing was changed.")
