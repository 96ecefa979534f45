"""The benchmark's sweep has a row for every command and page, or says why it has none."""

from benchmarks.features import FEATURES, NOT_SWEPT
from sovara_server.web.site import _PAGES
from tests.support.terminal import commands


def test_every_command_and_page_is_swept_or_has_a_reason():
    swept = {name for each in FEATURES.values() for name in (each.command, each.page)} - {None}

    assert swept | NOT_SWEPT.keys() == {*dict(commands()), *(page.path for page in _PAGES)}
    assert swept.isdisjoint(NOT_SWEPT)
