"""Users' text stays text."""

import re

import pytest

from sovara_server.web import text


@pytest.mark.parametrize(
    "source",
    [
        "<b onclick=a>",
        "[a](javascript:alert(1))",
        "[a](JaVa&#83;cript:alert(1))",
        "<javascript:alert(1)>",
        "![a](data:image/png;base64,AAAA)",
        "[a](/ui/enter)",
    ],
)
def test_markdown_makes_no_markup_from(source):
    assert re.findall("<[^>]*>", text.markdown(source)) == ["<p>", "</p>"]


def test_markdown_keeps_its_harmless_parts():
    html = text.markdown("**a** ![b](https://example.invalid/c)\n\n|d|\n|-:|\n|e|")

    assert "<strong>a</strong>" in html and '<a href="https://example.invalid/c">' in html
    assert "<td>e</td>" in html and "<img" not in html and "style" not in html


def test_unseen_characters_are_named_but_emoji_are_left_whole():
    named = re.findall(r"U\+(\w+)", text.visible("a\u202eb\u200dc\U000e0041\r\n\t❤️ 👩‍💻"))
    assert named == ["202E", "200D", "E0041", "000D"]


@pytest.mark.parametrize("source", ["`a{}b`", "```\na{}b\n```", "    a{}b", "```a{}b\nc\n```"])
def test_unseen_characters_are_named_in_code_too(source):
    html = text.markdown(source.format("\u202e<i>"))
    assert "U+202E" in html and "\u202e" not in html and "<i>" not in html


def test_a_line_that_reads_like_a_reference_is_shown():
    assert "[note]: keep-this" in text.markdown("[note]: keep-this")
