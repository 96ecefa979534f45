"""A pytest plugin: which tests a run repeats on PostgreSQL, and how workers share them out."""

import gc
import os

import pytest
from xdist.scheduler import LoadScopeScheduling

# What these prove doesn't depend on the database, so only `--full` repeats them on PostgreSQL.
SQLITE_IS_ENOUGH = (
    "access/test_roles.py",
    "assistants/",
    "client/test_async_client.py",
    "client/test_methods.py",
    "client/test_newer_server.py",
    "client/test_proxy_variables.py",
    "commands/",
    "formats/",
    "learning/test_choices.py",
    "proposals/test_conflicts.py",
    "proposals/test_folder_conflicts.py",
    "proposals/test_secrets.py",
    "proposals/test_state_machine.py",
    "review/test_broad_triggers.py",
    "review/test_checks.py",
    "review/test_with_a_model.py",
    "search/test_content_triggers.py",
    "search/test_retrieval.py",
    "search/test_triggers.py",
    "search/test_words.py",
    "sync/test_check.py",
    "sync/test_ci_jobs.py",
    "sync/test_import_again.py",
    "sync/test_import_renames.py",
    "sync/test_pull.py",
    "sync/test_sync_identity.py",
    "terminal/",
    "tightening/",
)
# Started first, so that no worker is left to finish one of them alone.
LONGEST = (
    "proposals/test_state_machine.py",
    "process/test_soak.py",
    "tutorials/test_pages.py",
    "web/test_unseen.py",
    "assistants/test_hook_cold_start.py",
    "assistants/test_local_copy.py",
    "api/test_openapi.py",
)
LONG_SEARCHES = {"MODEL_RUNS": "200", "FUZZ_EXAMPLES": "50"}


def pytest_addoption(parser):
    parser.addoption(
        "--full",
        action="store_true",
        help="Repeat every test that can be on PostgreSQL, and lengthen the random searches.",
    )


def pytest_configure(config):
    # The scheduler would otherwise put the files with the most tests first.
    config.option.loadscopereorder = False
    if config.getoption("full"):
        for name, value in LONG_SEARCHES.items():
            os.environ.setdefault(name, value)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Imports and tests live to the end, so the garbage collector need never walk them."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        # As in a server, since many tests run one in this process.
        gc.set_threshold(20_000, 20, 50)
        gc.enable()


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config, items):
    # After pytest has put together the tests that share a server.
    yield
    if not config.getoption("full"):
        config.hook.pytest_deselected(items=[item for item in items if _is_a_repeat(item)])
        items[:] = [item for item in items if not _is_a_repeat(item)]
    items.sort(key=lambda item: not _is_in(item, LONGEST))


def _is_a_repeat(item):
    """A test that names its own databases is left as it is."""
    names_its_own = any("new_database" in mark.args[0] for mark in item.iter_markers("parametrize"))
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    is_on_postgresql = parameters.get("new_database") == "postgresql"
    return is_on_postgresql and not names_its_own and _is_in(item, SQLITE_IS_ENOUGH)


def _is_in(item, paths):
    return item.nodeid.removeprefix("tests/").startswith(paths)


@pytest.hookimpl(wrapper=True)
def pytest_xdist_auto_num_workers():
    # Many tests wait for a deadline or another process, and the extra worker fills those gaps.
    return (yield) + 1


def pytest_xdist_make_scheduler(config, log):
    return ByFileAndDatabase(config, log)


class ByFileAndDatabase(LoadScopeScheduling):
    """A file's fixtures are made once, and a worker seldom has to start its servers again."""

    def _split_scope(self, nodeid):
        file, _, parameters = nodeid.partition("[")
        return f"{file.partition('::')[0]} {'postgresql' in parameters}"
