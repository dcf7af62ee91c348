"""The benchmark's trees and stores. All but runlens's own indexes are always kept between runs."""

import json
import shutil
import sys
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from bench import peers
from bench.measuring import Command, Timing, once, release, remove_index, runlens
from make_tree import make_tree

CHECKPOINTS = 200
COPIES = 10
_PEER = (sys.executable, peers.__file__)


def _bring_into_cache(tree: Path) -> None:
    """A first sync that is timed once must find its tree as those do that are timed many times."""
    once(["find", tree, "-type", "f", "-size", "+0", "-exec", "cksum", "{}", "+"])


class Workspace:
    def __init__(self, folder: Path, runs: int, keep_indexes: bool) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder.resolve()
        self.small, self.medium, self.large = runs // 10, runs, runs * 10
        self.synced: set[Path] = set()
        self._keep_indexes = keep_indexes
        self._kept: set[Path] = set()

    def made(self, name: str, make: Callable[[Path], object]) -> Path:
        path, done = self.folder / name, self.folder / f"{name}.done"
        if not done.exists():
            print(f"making {name}", file=sys.stderr)
            shutil.rmtree(path, ignore_errors=True)
            make(path)
            done.touch()
        return path

    def tree(self, runs: int) -> Path:
        return self.made(f"tree-{runs}", lambda path: make_tree(path, runs))

    def tree_with_checkpoints(self) -> Path:
        def make(path: Path) -> None:
            make_tree(path, self.medium)
            for mark in list(path.rglob(".flexlock-controller.lock")):
                (folder := mark.with_name("checkpoints")).mkdir()
                for number in range(CHECKPOINTS):
                    (folder / f"step-{number}.pt").touch()

        return self.made(f"checkpoints-{self.medium}", make)

    def linked_tree(self) -> Path:
        """Making it changes the ctime of each file in the large tree, which a sync then rereads."""

        def make(path: Path) -> None:
            path.mkdir()
            for number in range(COPIES):
                once(["cp", "-al", self.tree(self.large), path / f"copy_{number}"])

        return self.made(f"tree-{COPIES * self.large}", make)

    def db_of(self, tree: Path) -> Path:
        return self.folder / f"{tree.name}.db"

    def _record_of(self, tree: Path) -> Path:
        """What the first sync cost. By this name it is removed with the index."""
        return self.folder / f"{self.db_of(tree).name}.first.json"

    def index(self, tree: Path) -> Path:
        """An index of the tree, which this run of the benchmark wrote or brought up to date."""
        db, record = self.db_of(tree), self._record_of(tree)
        if tree not in self.synced:
            # A tree with no such mark is written anew by each run, and its old index is of no use.
            lasting = tree.with_name(f"{tree.name}.done").exists()
            if self._keep_indexes and lasting and record.exists():
                once(runlens(db, "sync", tree))
                self._kept.add(tree)
            else:
                remove_index(db)
                _bring_into_cache(tree)
                record.write_text(json.dumps(once(runlens(db, "sync", tree))))
            self.synced.add(tree)
        return db

    def first_sync(self, tree: Path) -> Timing:
        """The one sync that made the index which the parts share."""
        self.index(tree)
        return Timing(*json.loads(self._record_of(tree).read_text()))

    def if_kept(self, *trees: Path) -> str:
        """Words for a row that shows a first sync which this run did not time."""
        return " (timed by an earlier run)" if self._kept.intersection(trees) else ""

    def release_index(self, tree: Path) -> Path:
        """The first release's own index of the tree, up to date and in the page cache."""
        db = self.folder / f"released-{tree.name}.db"
        if db not in self.synced:
            once(release(db, "sync", tree))
            once(["cksum", db])
            self.synced.add(db)
        return db

    @cached_property
    def parquet(self) -> Path:
        """runlens's export of the large tree."""
        file = self.folder / f"tree-{self.large}.parquet"
        once(runlens(self.index(self.tree(self.large)), "export", "-o", file))
        return file

    def store(self, tool: str) -> Path:
        """Where the tool has the runs of the middle-sized tree."""
        tree = self.tree(self.medium)
        if tool in ("runlens", "SQL"):
            return self.index(tree)
        return self.made(f"{tool}-{self.medium}", lambda at: once([*_PEER, tool, at, "load", tree]))

    def peer(self, tool: str, question: str, repeats: int) -> Command:
        return [*_PEER, tool, self.store(tool), question, repeats]
