"""How a feature is declared. Its function prepares fresh data, and returns the calls to time."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

FEATURES = {}
PROJECT_PAGE = "/p/{project}"


class Calls(NamedTuple):
    python: Callable | None = None
    arguments: Sequence = ()
    """What follows the feature's command."""
    mcp: tuple | None = None
    hook: dict | None = None
    page: Mapping = {}
    """These fill in the path of the feature's page, and the rest make its query."""
    stdin: str = ""
    folder: Path | None = None
    environment: Mapping = {}
    exit_codes: tuple = (0,)
    undo: Callable = lambda: None
    """Takes back whatever would change later rows. It is not timed."""


class Feature(NamedTuple):
    prepare: Callable
    command: str | None
    page: str | None
    whole: bool
    """Its job is the whole corpus, or the whole of history."""


def feature(command=None, case=None, *, page=None, whole=False):
    """`case` tells apart the rows of one command, or names a row that has none."""

    def register(prepare):
        name = ", ".join(filter(None, [command and f"`{command}`", case]))
        assert name not in FEATURES, name
        FEATURES[name] = Feature(prepare, command, page, whole)

    return register


def plain_feature(command, method, **options):
    """A command with no argument, and the project's method that does the same."""
    feature(command, **options)(lambda s: Calls(getattr(s.project, method)))
