import re
from pathlib import Path

from tests.support.reference import reference

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


def test_the_cli_reference_is_current():
    assert (ROOT / "docs/reference/cli.md").read_text() == reference(), "run scripts/reference"


def test_links_lead_somewhere():
    links = [
        page.parent / target
        for page in PAGES
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    ]

    assert links
    assert [link for link in links if not link.exists()] == []
