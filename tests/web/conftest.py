import os
import shutil
from contextlib import ExitStack

import pytest

from tests.web.visitors import Visitor

# The headless shell is the same engine, and takes less time.
PROGRAMS = ["chromium-headless-shell", "chromium", "chromium-browser"]
# These keep Chromium itself off the network.
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture
def link(server, project):
    """Makes a sign-in link for a new token with the given role."""

    def make(role):
        token = project.client.create_token(role, role, project=project.name).token
        with server.client(token) as client:
            return client.sign_in_link(project.name).url

    return make


@pytest.fixture
def visitor(link):
    with ExitStack() as stack:
        yield lambda role: stack.enter_context(Visitor()).enter(link(role))


# By module, since Playwright keeps an event loop running that other tests would trip over.
@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, PROGRAMS)), None)
    if program is None:
        if os.environ.get("CI"):
            pytest.fail("Chromium is not installed")
        pytest.skip("Chromium is not on PATH, so the pages are not tested in a browser")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@pytest.fixture
def tab(browser, link, server):
    """Opens the inbox in a role. No page may break the policy, or load from elsewhere."""
    context, faults = browser.new_context(), []
    context.set_default_timeout(15_000)
    context.on("request", lambda sent: sent.url.startswith(server.url) or faults.append(sent.url))
    context.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))

    def open_as(role):
        page = context.new_page()
        page.goto(link(role))
        return page

    yield open_as
    context.close()
    assert faults == []
