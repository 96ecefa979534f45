"""`sovara tokens`."""

from typing import get_args

import click

from sovara_cli.commands.app import App
from sovara_cli.commands.framework import command, group
from sovara_cli.terminal import tokens as render
from sovara_wire.tokens import NewToken, Role, Token, Tokens


@group("tokens", example="sovara tokens create --name ci --role publisher --project-id support")
def tokens() -> None:
    """Make, list and revoke a team server's tokens. These commands need the admin role."""


@command(
    "create",
    under=tokens,
    example="sovara tokens create --name assistant --role proposer --expires 90d\n"
    "sovara tokens create --name ana-laptop --user ana --role publisher",
    output=NewToken,
)
@click.option("--name", required=True, help="What the token is called.")
@click.option(
    "--user",
    help="The user that the token belongs to, whom history shows as the author. Default: the "
    "token's name.",
)
@click.option(
    "--role",
    type=click.Choice(get_args(Role)),
    required=True,
    help="The role, which decides what the token may do.",
)
@click.option(
    "--expires",
    metavar="TIME",
    help="How long the token lasts, such as 12h or 90d. By default it never expires.",
)
@click.option("--all-projects", is_flag=True, help="Make the token valid in every project.")
def create(
    app: App, name: str, user: str | None, role: Role, expires: str | None, all_projects: bool
) -> None:
    """Make a token for one project. The token is shown only once.

    A reader can read and retrieve lessons. A proposer can also edit its own proposals. A publisher
    can also apply and revert. An admin can also manage tokens and settings. An admin whose token
    is for every project is a server-wide admin.

    All the tokens of one user count as the same person, and share proposals and traces. To replace
    a token, make another one for the same user.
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
    """List the tokens that you manage, or only one project's with --project-id."""
    found = app.client.tokens(project=app.project_flag)
    app.show(found, lambda: render.listing(found))


@command("revoke", under=tokens, example="sovara tokens revoke 5d20", output=Token)
@click.argument("token_id", metavar="ID")
def revoke(app: App, token_id: str) -> None:
    """Revoke a token. It stops working at once, on every replica."""
    token = app.client.revoke_token(token_id)
    app.show(token, lambda: render.revoked(token))
