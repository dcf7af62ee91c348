import os
import signal
import subprocess
from contextlib import ExitStack

import pytest
from playwright.sync_api import sync_playwright

from tests.support.commands import RUNLENS
from tests.support.tools import program


@pytest.fixture
def serve(db):
    """Starts `runlens serve` on the test's index, and returns its URL."""

    def start(*options):
        command = [*RUNLENS, "serve", "--db", db, *options]
        server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(lambda: statuses.append(server.wait(30)))
        stack.callback(server.send_signal, signal.SIGTERM)
        return server.stdout.readline().strip()

    statuses = []
    with ExitStack() as stack:
        yield start
    assert set(statuses) <= {0}


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("RUNLENS_BROWSER") or program(
        "chromium", "chromium-browser", "google-chrome"
    )
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    """Fails the test on any error in the console, or any request to another host."""
    faults, own = [], ("http://127.0.0.1:", "file:", "data:", "blob:")
    with browser.new_context(timezone_id="UTC") as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.on("request", lambda asked: asked.url.startswith(own) or faults.append(asked.url))
        yield page
    assert faults == []


@pytest.fixture(params=["served", "report"])
def site(request, serve, index, tmp_path):
    """Returns the URL of the pages over the index as it now is, in each of their two uses."""

    def report():
        index.report(tmp_path / "report.html")
        return (tmp_path / "report.html").as_uri()

    return serve if request.param == "served" else report
