"""Options that several commands share."""

import click

from sovara_cli.commands.framework import together

allow_secret = click.option(
    "--allow-secret",
    is_flag=True,
    help="Save the text even though sovara mistakes part of it for a secret.",
)
expected_revision = click.option(
    "--expected-revision",
    metavar="REV",
    help="Change nothing, and exit with code 3, unless the proposal is at this revision.",
)
expected_revisions = together(
    expected_revision,
    click.option(
        "--expected-production",
        metavar="REV",
        help="Change nothing, and exit with code 3, unless production is at this revision.",
    ),
)
read = together(
    click.option("--proposal", metavar="ID", help="Read this proposal instead of production."),
    click.option("--at", metavar="REVISION", help="Read production as it was at this revision."),
)
edit = together(
    click.option(
        "--proposal", metavar="ID", help="Save the edit to this proposal instead of a new one."
    ),
    click.option(
        "--expected-revision",
        metavar="REV",
        help="The revision that you read. With --proposal, the edit is refused (exit code 3) if "
        "the proposal has changed since. Without it, the edit is refused if production has "
        "since changed what the edit touches.",
    ),
    allow_secret,
)
