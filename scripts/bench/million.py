"""Ten hard-linked copies of the large tree: a million runs at the default `--runs`."""

from bench.asking import everyday_questions
from bench.checking import require_equal, require_idle
from bench.measuring import Timing, medians, once, runlens, within
from bench.workspace import COPIES, Workspace


def million(space: Workspace) -> None:
    trees, runs = (space.tree(space.large), space.linked_tree()), COPIES * space.large

    def in_proportion(work: str, large: Timing, linked: Timing) -> None:
        base = f"at {space.large:,}:"
        within(work, linked.seconds, base, large.seconds, 13)
        within("Its peak memory", linked.peak_mib, base, large.peak_mib, 2, "MiB")

    indexes = [space.index(tree) for tree in trees]
    one, every = (once(runlens(db, "status", "-f", "json")).json()["counts"] for db in indexes)
    require_equal("the copies", every, {status: COPIES * n for status, n in one.items()})
    work = f"First sync, {runs:,} runs{space.if_kept(*trees)}"
    in_proportion(work, *map(space.first_sync, trees))

    idle = medians([runlens(db, "sync", "--format", "json") for db in indexes], 3)
    for sync in idle:
        require_idle(sync)
    in_proportion(f"Sync with nothing new, {runs:,} runs", *idle)
    everyday_questions(space, indexes[1], runs, "copy_0/")
