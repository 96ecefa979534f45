"""The benchmark's sweep has a row for every command and page, or says why it has none."""

import click

from benchmarks.features import FEATURES, NOT_SWEPT
from sovara_cli.commands.root import sovara
from sovara_server.web.site import _PAGES


def commands(group, prefix=""):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from commands(command, f"{prefix}{name} ")
        else:
            yield prefix + name


def test_every_command_and_page_is_swept_or_has_a_reason():
    swept = {name for each in FEATURES.values() for name in (each.command, each.page)} - {None}

    assert swept | NOT_SWEPT.keys() == {*commands(sovara), *(page.path for page in _PAGES)}
    assert swept.isdisjoint(NOT_SWEPT)
