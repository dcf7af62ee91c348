"""What an index on PostgreSQL costs, and whether two writers hold each other up."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path

import psycopg

from bench.checking import require_equal
from bench.measuring import line, medians, once, remove_index, runlens, spell, within
from bench.workspace import Workspace
from make_tree import make_tree
from postgres_server import PostgresServer

_WAITING = "SELECT count(*) > 0 FROM pg_locks WHERE NOT granted"


def other_tree(space: Workspace) -> Path:
    return space.made(f"other-{space.medium}", lambda path: make_tree(path, space.medium, seed=1))


def postgresql(space: Workspace) -> None:
    tree, file = space.tree(space.medium), space.folder / "first.db"
    other = other_tree(space)
    with PostgresServer() as server, psycopg.connect(server.url, autocommit=True) as admin:
        empty = partial(admin.execute, "DROP SCHEMA public CASCADE; CREATE SCHEMA public")

        def start_over() -> None:
            remove_index(file)
            empty()

        ours, served = medians(
            [runlens(db, "sync", tree) for db in (file, server.url)], 3, start_over
        )
        answers = (
            once(
                runlens(db, "ls", "-c", "name,status,val_loss", "-s", "val_loss", "-f", "csv")
            ).output
            for db in (space.index(tree), server.url)
        )
        require_equal("PostgreSQL", *answers)
        work = f"First sync into PostgreSQL {admin.info.server_version // 10000}, {space.medium:,} runs"
        within(work, served.seconds, "SQLite", ours.seconds, 2)

        empty()
        samples = []
        with ThreadPoolExecutor() as threads:
            began = time.perf_counter()
            syncs = [
                threads.submit(once, runlens(server.url, "sync", root)) for root in (tree, other)
            ]
            while wait(syncs, timeout=0.02).not_done:
                samples.append(admin.execute(_WAITING).fetchall()[0][0])
            seconds = time.perf_counter() - began
        for sync in syncs:
            require_equal("two writers", sync.result().output, served.output)
        alone, waiting = (
            2 * served.seconds,
            f"one waited {statistics.mean(samples):.0%} of the time",
        )
        work, ratio = "Two first syncs at once, on two roots", f"{seconds / alone:.2f} times"
        line(
            work, spell(seconds, "s"), f"in turn {spell(alone, 's')}", ratio, f"no error; {waiting}"
        )
