"""`sovara lessons retrieve`, `deliveries` and `proposals preview`."""

import math
import os
import shlex
from pathlib import Path
from typing import Any

import click

from sovara_cli.assistants.checked_retrieval import retrieve_here
from sovara_cli.commands.app import App
from sovara_cli.commands.framework import command, together
from sovara_cli.files.messages import read_messages
from sovara_cli.files.repository import path_in_repository
from sovara_cli.files.text import read_text
from sovara_cli.terminal import answers as render
from sovara_wire import limits
from sovara_wire.errors import Usage
from sovara_wire.retrieval import Answer, Deliveries, Written

_query_options = together(
    click.argument("text", required=False),
    click.option(
        "--messages-file",
        metavar="FILE",
        help='Read a conversation from this file, or from stdin if it is -. It holds {"role", '
        '"content"} messages, as JSON or JSON Lines.',
    ),
    click.option(
        "--file",
        "files",
        multiple=True,
        metavar="PATH",
        help="A file that is about to change. It is matched against file triggers.",
    ),
    click.option(
        "--cmd",
        "command",
        help="A command that is about to run. It is matched against command triggers.",
    ),
    click.option(
        "--content",
        help="Text that is about to be written to each --file. It is matched against content "
        "triggers.",
    ),
    click.option(
        "-p",
        "--path",
        "paths",
        multiple=True,
        metavar="PATH",
        help="Search only this folder and those below it. Repeat it for several.",
    ),
    click.option(
        "--limit",
        type=click.IntRange(1),
        metavar="N",
        help="The most matching lessons to return. The default is 10, and the maximum is 50.",
    ),
    click.option(
        "--max-tokens",
        type=click.IntRange(1),
        metavar="N",
        help="The most tokens that the matching lessons may take. The default is 1200, and the "
        "maximum is 8000.",
    ),
    click.option(
        "--min-score",
        type=click.FloatRange(0),
        metavar="S",
        help="The lowest text score to accept, such as 0.2. The score is the chance that a "
        "lesson is relevant, and 0 accepts any score.",
    ),
    click.option(
        "--compact",
        is_flag=True,
        help="Leave out the lessons' content, and ignore the token budget.",
    ),
    click.option("--explain", is_flag=True, help="Show how each score was worked out."),
    click.option(
        "--why-not", metavar="ID", help="Say why this lesson is not returned, and how to fix that."
    ),
    click.option(
        "--format",
        "style",
        type=click.Choice(["text", "prompt"]),
        help="The form of the output. prompt is a block of text to put in a language model's "
        "context.",
    ),
)


@command(
    "retrieve",
    example='sovara lessons retrieve "refund a gift card"\n'
    'sovara lessons retrieve --file db/schema.sql --cmd "git push" --format prompt',
    output=Answer,
)
@_query_options
@click.option(
    "--at",
    multiple=True,
    metavar="REVISION",
    help="Answer as production did at this revision, so that the answer is the same every time. "
    "Repeat it to pin each parent project too.",
)
@click.option(
    "--session", help="The name of the agent's session. A session receives each lesson only once."
)
@click.option(
    "--reset-session", is_flag=True, help="Forget what the session has received before answering."
)
@click.option("--repeat", is_flag=True, help="Also return what the session has received before.")
@click.option("--proposal", hidden=True)
def retrieve(app: App, proposal: str | None, style: str | None, **flags: Any) -> None:
    """Find the published lessons that fit a task.

    Always-on lessons come first, then those whose triggers match, then those that fit TEXT.
    Unrelated text gets none. TEXT can be - for standard input. With --messages-file, a reply such
    as "yes please" is read with what came before it.
    """
    if proposal is not None:
        raise Usage(
            "`retrieve` always reads production, so it can't be given a proposal.",
            hint=f"Use `sovara lessons proposals preview {proposal} TEXT`.",
        )
    flags["at"] = list(flags["at"]) or None
    answer = retrieve_here(app.client, app.project, **_request(app, style, flags))
    _show(app, style, answer, in_session=flags["session"] is not None)


@command(
    "preview", example='sovara lessons proposals preview 7be2 "refund a gift card"', output=Answer
)
@click.argument("proposal_id", metavar="ID")
@_query_options
def preview(app: App, proposal_id: str, style: str | None, **flags: Any) -> None:
    """Show what `retrieve` would answer if a proposal were applied."""
    answer = app.client.preview(app.project, proposal_id, **_request(app, style, flags))
    if answer.why_not and (offer := answer.why_not.add_example):
        offer.command += f" --proposal {shlex.quote(proposal_id)}"
    _show(app, style, answer)


@command("deliveries", example="sovara lessons deliveries 3f9a1c07", output=Deliveries)
@click.argument("lesson_id", metavar="ID")
def deliveries(app: App, lesson_id: str) -> None:
    """List who received a lesson, at which revision and when.

    Only retrievals that name a session are recorded.
    """
    found = app.client.deliveries(app.project, lesson_id)
    app.show(found, lambda: render.deliveries(found))


def _request(app: App, style: str | None, flags: dict[str, Any]) -> dict[str, Any]:
    if flags["min_score"] is not None and not math.isfinite(flags["min_score"]):
        raise click.UsageError("--min-score must be a number.")
    messages_file = flags.pop("messages_file")
    if messages_file == flags["text"] == "-":
        raise click.UsageError("TEXT and --messages-file can't both be standard input.")
    flags["messages"] = [] if messages_file is None else read_messages(messages_file)
    text = read_text("-", limits.MIB) if flags["text"] == "-" else flags["text"]
    if (text or flags["messages"]) and app.project:
        app.await_model()
    files = [path_in_repository(Path(f)) if _is_from_here(f) else f for f in flags["files"]]
    content = flags.pop("content")
    written = [Written(file=file, text=content) for file in files or [""]] if content else []
    given = {"text": text, "files": files, "written": written, "paths": list(flags["paths"])}
    return flags | given | {"prompt": style == "prompt"}


def _is_from_here(file: str) -> bool:
    """Any other path is taken to be from the repository's root already."""
    # Unlike Path.exists, this doesn't raise for a name that is too long or can't be read.
    return Path(file).is_absolute() or Path(file).parts[:1] == ("..",) or os.path.lexists(file)


def _show(app: App, style: str | None, answer: Answer, *, in_session: bool = False) -> None:
    if answer.why_not and (offer := answer.why_not.add_example):
        offer.command += " --personal" if offer.personal else app.scope
    for notice in answer.notices:
        app.notice(notice)
    if style == "text":
        app.print(render.answer(answer, in_session=in_session))
    elif style is None:
        app.show(answer, lambda: render.answer(answer, in_session=in_session))
    elif answer.prompt:
        app.print(answer.prompt)
