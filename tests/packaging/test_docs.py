import re
from functools import cache
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from sovara_wire.lessons import Lesson
from tests.support.reference import pages

ROOT = Path(__file__).parents[2].resolve()
INDEX = ROOT / "docs/README.md"
MANUAL = sorted(ROOT.glob("docs/**/*.md"))


@cache
def parsed(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def links(page):
    """The file and the anchor of each link or image that stays within the repository."""
    for block in parsed(page):
        for part in block.children or ():
            target = part.attrs.get("href") or part.attrs.get("src")
            if target and not re.match(r"\w+:", target):
                file, _, anchor = target.partition("#")
                yield (page.parent / file).resolve() if file else page, anchor


@cache
def anchors(page):
    """As GitHub makes them from headings. It numbers the repeats of one."""
    found = set()
    for position, block in enumerate(parsed(page)):
        if block.type == "heading_open":
            title = "".join(part.content for part in parsed(page)[position + 1].children)
            anchor = plain = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
            repeats = 0
            while anchor in found:
                repeats += 1
                anchor = f"{plain}-{repeats}"
            found.add(anchor)
    return found


def broken_links(page):
    return [
        f"{page.name} -> {file.name}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]


def test_the_generated_reference_is_current():
    outdated = [page.name for page, text in pages().items() if page.read_text() != text]

    assert outdated == [], "run scripts/reference"


def test_links_and_their_anchors_lead_somewhere():
    assert [link for page in [*ROOT.glob("*.md"), *MANUAL] for link in broken_links(page)] == []


def test_a_link_to_a_missing_file_or_heading_is_noticed(tmp_path):
    page = tmp_path.resolve() / "page.md"
    page.write_text(
        "# What `--at` doesn't do\n## Limits\n## Limits\n```\n# Comment\n```\n"
        "[a](#what---at-doesnt-do) [b](page.md#limits-1) [c](#comment) [d](gone.md)\n"
    )

    assert broken_links(page) == ["page.md -> page.md#comment", "page.md -> gone.md#"]


def test_the_index_lists_every_page():
    listed = {file for file, _ in links(INDEX)}

    assert [page for page in MANUAL if page not in {*listed, INDEX}] == []


def variables_that_are_read():
    sources = [
        file.read_text()
        for package in ("sovara_cli", "sovara_wire", "server/sovara_server")
        for file in (ROOT / package).rglob("*.py")
    ]
    return set(re.findall(r'(?:environ\.get\(|environ\[|envvar=)"(SOVARA_\w+)"', "".join(sources)))


@pytest.mark.parametrize(
    ("page", "declared"),
    [("settings.md", variables_that_are_read), ("lessons.md", lambda: Lesson.__struct_fields__)],
)
def test_the_tables_that_are_written_by_hand_are_complete(page, declared):
    text = (ROOT / "docs/reference" / page).read_text()
    names = declared()

    assert names
    assert [name for name in names if not re.search(rf"`{name}[`.]", text)] == []
