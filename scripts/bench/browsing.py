"""What the first page of `serve` costs as the index grows, and beside the first release."""

import shutil
import statistics
import subprocess
import time
from collections.abc import Sequence
from contextlib import ExitStack

from playwright.sync_api import sync_playwright

from bench.measuring import RELEASE, Command, release, runlens, within
from bench.workspace import Workspace

_REPEATS = 7
# The overview with its timeline drawn, by runlens itself or by plotly.js.
_DRAWN = "main[aria-busy=false] :is(#timeline a, .bars)"
# Playwright's own waits poll at up to half a second, or need the eval that the pages forbid.
_UNTIL_DRAWN = """(drawn) => new Promise((done, fail) => {
  const look = () => (document.querySelector(drawn) ? done() : requestAnimationFrame(look));
  look();
  setTimeout(() => fail(new Error(`the page at ${location.host} was not drawn`)), 60000);
})"""


def first_page(space: Workspace) -> None:
    servers = [
        runlens(space.index(space.tree(runs)), "serve") for runs in (space.small, space.large)
    ]
    small, large = _cold_times(servers)
    within(f"The first page, {space.large:,} runs", large, f"at {space.small:,}:", small, 2)
    for runs in (space.small, space.medium):
        tree = space.tree(runs)
        servers = [runlens(space.index(tree), "serve"), release(space.release_index(tree), "serve")]
        ours, theirs = _cold_times(servers)
        within(f"The first page, {runs:,} runs", ours, RELEASE, theirs, 0.5)


def _cold_times(servers: Sequence[Command]) -> list[float]:
    """For each server, from asking for its URL in a new browser session until the page is drawn."""
    times: dict[str, list[float]] = {}
    with ExitStack() as stack:
        for command in servers:
            server = stack.enter_context(
                subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True)
            )
            stack.callback(server.terminate)
            assert server.stdout
            times[server.stdout.readline().strip()] = []
        playwright = stack.enter_context(sync_playwright())
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for url in [*times] * _REPEATS:
            with browser.new_page() as page:
                began = time.perf_counter()
                # The widest window costs most, and a shorter one may have no timeline.
                page.goto(f"{url}#/?window=all", wait_until="commit")
                page.evaluate(_UNTIL_DRAWN, _DRAWN)
                times[url].append(time.perf_counter() - began)
    return [statistics.median(each) for each in times.values()]
