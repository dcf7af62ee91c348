"""What a question costs, beside the peers and as the index grows."""

from pathlib import Path

from bench.checking import require_equal
from bench.measuring import BIN, beside, faster, medians, once, runlens, within
from bench.peers import DATA, METRIC, MODEL
from bench.workspace import Workspace

_RUN = "exp_0000/run_0001"  # this run is in every tree, and has runs downstream in all but the smallest


def whole_process(space: Workspace) -> None:
    tree = space.tree(space.medium)
    db, filter = space.index(tree), (f"model.name={MODEL}", f"data.name={DATA}")
    top = runlens(db, "ls", *filter, "-c", f"name,{METRIC}", "-s", METRIC, "-n", 10, "-f", "json")
    ours, signac, mlflow = medians(
        [top, *(space.peer(t, "top", 1) for t in ("signac", "MLflow"))], (9, 9, 3)
    )
    show = runlens(db, "show", _RUN, "--format", "json")
    listed, shown, our_show = medians(
        [
            [BIN / "flexlock", "ls", tree, "--format", "json"],
            [BIN / "flexlock", "show", tree / _RUN, "--root", tree, "--format", "json"],
            show,
        ],
        (1, 1, 9),
    )
    work = f"Two filters and the top ten, {space.medium:,} runs"
    # A small tree has fewer than ten such runs with the metric, and runlens lists the others last.
    names = [row["name"] for row in ours.json() if row[METRIC] is not None]
    for tool, theirs, target in (("signac", signac, 1), ("MLflow", mlflow, 10)):
        require_equal(work, names, theirs.json()["answer"])
        faster(work, ours.seconds, tool, theirs.seconds, target)
    faster(work, ours.seconds, "`flexlock ls`", listed.seconds, 40)
    related = (
        sorted(
            (way, run["path"])
            for way in ("upstream", "downstream")
            for run in each.json()["lineage"][way]
        )
        for each in (our_show, shown)
    )
    require_equal("the runs upstream and downstream", *related)
    faster("`show` with downstream runs", our_show.seconds, "`flexlock show`", shown.seconds, 50)


def in_process(space: Workspace) -> None:
    for question, work, repeats, targets in (
        ("top", "The top ten, in process", 21, {"signac": 10, "MLflow": 80}),
        ("means", "A mean by two params, in process", 1, {"signac": 15, "MLflow": 300}),
    ):
        ours, floor = (once(space.peer(tool, question, 51)).json() for tool in ("runlens", "SQL"))
        require_equal(work, ours["answer"], floor["answer"])
        for tool, target in targets.items():
            theirs = once(space.peer(tool, question, repeats)).json()
            require_equal(work, ours["answer"], theirs["answer"])
            faster(work, ours["seconds"], tool, theirs["seconds"], target)
        beside(work, ours["seconds"], "SQL by hand", floor["seconds"])


def everyday_questions(space: Workspace, db: Path, runs: int, folder: str = "") -> None:
    """Times them beside the small index. In `db`, the name of their run starts with `folder`."""
    small_db = space.index(space.tree(space.small))
    for command, *names in (["status"], ["ls"], ["show", _RUN], ["lineage", _RUN]):
        in_folder = [folder + name for name in names]
        commands = [runlens(small_db, command, *names), runlens(db, command, *in_folder)]
        small, large = medians(commands, 15)
        within(
            f"`{command}`, {runs:,} runs", large.seconds, f"at {space.small:,}:", small.seconds, 1.5
        )


def growth(space: Workspace) -> None:
    everyday_questions(space, space.index(space.tree(space.large)), space.large)


PARTS = (whole_process, in_process, growth)
