"""What the first page of `serve` costs as the index grows."""

import shutil
import statistics
import subprocess
import time
from contextlib import ExitStack

from playwright.sync_api import sync_playwright

from bench.measuring import runlens, within
from bench.workspace import Workspace


def first_page(space: Workspace) -> None:
    """In a new browser session, from asking for the URL until the overview's plot is drawn."""
    times: dict[str, list[float]] = {}
    with ExitStack() as stack:
        for runs in (space.small, space.large):
            command = list(map(str, runlens(space.index(space.tree(runs)), "serve")))
            server = stack.enter_context(
                subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
            )
            stack.callback(server.terminate)
            assert server.stdout
            times[server.stdout.readline().strip()] = []
        playwright = stack.enter_context(sync_playwright())
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for url in [*times] * 7:
            with browser.new_page() as page:
                began = time.perf_counter()
                page.goto(url)
                page.wait_for_selector("main[aria-busy=false] .bars")
                times[url].append(time.perf_counter() - began)
    small, large = map(statistics.median, times.values())
    within(f"The first page, {space.large:,} runs", large, f"at {space.small:,}:", small, 2)
