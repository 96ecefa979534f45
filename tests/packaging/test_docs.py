import re
from pathlib import Path

from tests.support.reference import pages

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


def test_the_generated_reference_is_current():
    outdated = [page.name for page, text in pages().items() if page.read_text() != text]

    assert outdated == [], "run scripts/reference"


def test_links_lead_somewhere():
    links = [
        page.parent / target
        for page in PAGES
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    ]

    assert links
    assert [link for link in links if not link.exists()] == []
