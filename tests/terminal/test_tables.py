"""A table's columns line up, whatever alphabet or colours its cells have."""

import click

from sovara_cli.terminal.text import bold, table


def test_columns_line_up():
    rows = [("返金", "a"), (bold("cafe\u0301"), ""), ("a long na…", " b ")]

    assert click.unstyle(table(("Name", "Id"), rows)).splitlines() == [
        "NAME        ID",
        "返金        a",
        "cafe\u0301",
        "a long na…  b",
    ]
