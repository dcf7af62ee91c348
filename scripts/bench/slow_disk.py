"""Syncs beside the first release when each stat, open and listing takes 0.5 ms more. It needs cc."""

import sys
from functools import partial
from pathlib import Path

from bench import slow_disk_probe
from bench.checking import require_idle, require_same_runs
from bench.measuring import RELEASE, Command, faster, medians, once, release, remove_index, runlens
from bench.workspace import Workspace


def _slowing(space: Workspace, tree: Path) -> Command:
    """The words to put before a command, so that the tree is slow for it and for its children."""
    source, library = Path(__file__).with_suffix(".c"), space.folder / "slow_disk.so"
    once(["cc", "-O2", "-shared", "-fPIC", "-o", library, source, "-ldl"])
    words = ["env", f"SLOW_ROOT={tree}", f"LD_PRELOAD={library}"]
    once([*words, sys.executable, slow_disk_probe.__file__, next(tree.rglob("*.db"))])
    return words


def slow_disk(space: Workspace) -> None:
    tree = space.tree(space.medium)
    slowly, words = _slowing(space, tree), ("sync", tree, "--format", "json")
    our_db, their_db = space.folder / "first.db", space.folder / "first-released.db"
    syncs = [[*slowly, *runlens(our_db, *words)], [*slowly, *release(their_db, *words)]]
    (ours,) = medians(syncs[:1], 3, partial(remove_index, our_db))
    (theirs,) = medians(syncs[1:], 1, partial(remove_index, their_db))
    listings = (runlens(our_db, "ls", "-f", "json"), release(their_db, "ls", "-f", "json"))
    require_same_runs("a slow disk", *(once(listing).json() for listing in listings))
    faster(f"First sync, {space.medium:,} runs", ours.seconds, RELEASE, theirs.seconds, 3)

    ours, theirs = medians(syncs, (5, 3))
    require_idle(ours)
    require_idle(theirs)
    faster(
        f"Sync with nothing new, {space.medium:,} runs", ours.seconds, RELEASE, theirs.seconds, 5
    )
