import click

from sovara_cli.terminal.text import bold, table


def test_columns_line_up_past_colours_accents_and_wide_characters():
    rows = [(bold("退款规则"), "a"), ("cafe\u0301…", "b"), ("", "c"), ("plain", "")]

    assert click.unstyle(table(("ID", "Title"), rows)).split("\n") == [
        "ID        TITLE",
        "退款规则  a",
        "cafe\u0301…     b",
        "          c",
        "plain",
    ]
