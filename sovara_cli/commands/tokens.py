"""`sovara tokens`."""

from typing import get_args

import click

from sovara_cli.commands.app import App
from sovara_cli.commands.framework import command, group
from sovara_cli.terminal import tokens as render
from sovara_wire.tokens import NewToken, Role, Token, Tokens


@group("tokens", example="sovara tokens create --name ci --role publisher --project-id support")
def tokens() -> None:
    """Make, list and revoke a team server's tokens. These need an admin."""


@command(
    "create",
    under=tokens,
    example="sovara tokens create --name assistant --role proposer --expires 90d\n"
    "sovara tokens create --name ana-laptop --user ana --role publisher",
    output=NewToken,
)
@click.option("--name", required=True, help="What the token is called.")
@click.option("--user", help="Whose it is, and the author that history shows. Default: the name.")
@click.option("--role", type=click.Choice(get_args(Role)), required=True, help="What it may do.")
@click.option("--expires", metavar="TIME", help="Such as 12h or 90d. Default: never.")
@click.option("--all-projects", is_flag=True, help="Let it hold in every project.")
def create(
    app: App, name: str, user: str | None, role: Role, expires: str | None, all_projects: bool
) -> None:
    """Make a token for one project. It is shown once.

    A reader reads and retrieves; a proposer also edits its own proposals; a publisher also
    applies and reverts; an admin also manages tokens and settings. An admin with no project
    is server-wide.

    Tokens of one user are one person: they share proposals and traces. So to replace a token,
    make another for its user.
    """
    if all_projects and app.project_flag is not None:
        raise click.UsageError("Give --project-id or --all-projects, not both.")
    project = None
    if not all_projects:
        project = app.optional_project if role == "admin" else app.project
    token = app.client.create_token(name, role, project=project, expires=expires, user=user)
    app.show(token, lambda: render.created(token))


@command("list", under=tokens, example="sovara tokens list", output=Tokens)
def list_tokens(app: App) -> None:
    """List the tokens that you manage; with --project-id, that project's."""
    found = app.client.tokens(project=app.project_flag)
    app.show(found, lambda: render.listing(found))


@command("revoke", under=tokens, example="sovara tokens revoke 5d20", output=Token)
@click.argument("token_id", metavar="ID")
def revoke(app: App, token_id: str) -> None:
    """Revoke a token. It stops working at once, on every replica."""
    token = app.client.revoke_token(token_id)
    app.show(token, lambda: render.revoked(token))
