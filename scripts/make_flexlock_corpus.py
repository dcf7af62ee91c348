"""Build a small, realistic experiment project by running flexlock itself.

Usage: python scripts/make_flexlock_corpus.py OUT_DIR

Works with flexlock 0.8.2, 0.9.0 and 0.10.0. OUT_DIR becomes a git repository with
its runs under ``results/`` and one upstream run under ``shared/``. Directory names,
statuses and metrics are the same on every invocation. Timestamps and shadow commits
are not, and recorded absolute paths and ``.flexlock-items`` leaf names depend on OUT_DIR.
"""

from __future__ import annotations

import argparse
import io
import multiprocessing
import os
import random
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

Config = dict[str, Any]

FLEXLOCK_VERSION = tuple(int(part) for part in version("flexlock").split(".")[:2])
TASK_DB = "run.lock.tasks.db"
CLEAN = "results/pipeline/prepare"

# A worker first sleeps for a random 0-5 s; this seed draws 0.06 s. It is applied at
# import time because spawned workers import this file.
SHORT_SLEEP_SEED = 31
random.seed(SHORT_SLEEP_SEED)
warnings.filterwarnings("ignore", message="register_new_resolver")

STAGES_SOURCE = """\
import time
from pathlib import Path


def prepare(save_dir, rows=100, **_):
    Path(save_dir, "clean.csv").write_text("x\\n" * rows)
    return {"rows": rows}


def train(save_dir, lr, seed=0, fate="finish", model="model.txt", **_):
    if fate == "fail":
        raise ValueError(f"loss diverged at lr={lr}")
    if fate == "interrupt":
        raise KeyboardInterrupt
    if fate == "hang":
        time.sleep(200)
    Path(save_dir, model).write_text(f"{lr} {seed}\\n")
    loss = round(0.2 + abs(lr - 0.001) * 10 + seed / 100, 6)
    return {"loss": loss, "accuracy": round(1 - loss / 2, 6), "val": {"loss": loss * 2}}


def evaluate(save_dir, score=0.5, **_):
    return {"f1": score}


def echo(save_dir, value=None, **_):
    return value


def awkward_results(save_dir, **_):
    return {
        "nan": float("nan"), "inf": float("inf"), "neg_inf": float("-inf"),
        "tiny": 1e-05, "zero": 0, "converged": True, "missing": None,
        "beyond_float": 2**53 + 1, "beyond_int64": 2**70,
        "best_checkpoint": "epoch_7", "numeric_text": "0.93", "exponent_text": "1e-3",
        "history": [0.9, 0.5, 0.25], "folds": [{"f1": 0.7}, {"f1": 0.8}],
        "val": {"loss": 0.25, "per_class": {0: 0.5, "chat": 0.75}},
        "val.loss": 0.99, "val/loss": 0.5, "précision": 0.8,
    }
"""

PRESETS_SOURCE = """\
baseline = {
    "train": {"_target_": "stages.train", "save_dir": "results/presets/plain", "lr": 1e-3},
}
"""

AWKWARD_PARAMS: Config = {
    "lr": 1e-5,
    "optimizer": {"lr": 1e-3, "betas": [0.9, 0.999]},
    "optimizer.lr": 0.5,
    "label": "café 模型 🚀",
    "größe": 3,
    "switches": {"on": "yes", "no": "off", "real": True},
    "lookalikes": ["1e-3", "007", "1_000", "12:30", "null", "2024-01-15", "1.10"],
    "class_weights": {0: 1.0, 1: 2.5},
    "scheduler": None,
    "empty": {},
    "big_seed": 2**64 - 1,
    "clip": float("inf"),
    "steps": [{"name": "scale", "factor": 2}, {"name": "crop", "size": [32, 32]}],
    "comment": "first line\nsecond line",
}


def stage(
    function: str,
    save_dir: str,
    *,
    data: dict[str, str] | None = None,
    prevs: list[str] | None = None,
    **params: Any,
) -> Config:
    """A flexlock config that calls ``stages.<function>`` and tracks the repository."""
    tracking: Config = {"repos": {"stages": "."}}
    if data:
        tracking["data"] = data
    if prevs:
        tracking["prevs"] = prevs
    return {
        "_target_": f"stages.{function}",
        "save_dir": save_dir,
        **params,
        "_snapshot_": tracking,
    }


def submit(config: Config | str, defaults: str | None = None, **options: Any) -> None:
    """Run a config, never reusing a cached result."""
    from flexlock import Project

    if FLEXLOCK_VERSION < (0, 10):
        options["smart_run"] = False
    random.seed(SHORT_SLEEP_SEED)
    Project(defaults).submit(config, **options)


def sweep(name: str, items: list[Config], **options: Any) -> None:
    """Train once per item, in ``results/sweeps/<name>/sweep_NNNN``."""
    base = stage("train", f"results/sweeps/{name}", data={"clean": f"{CLEAN}/clean.csv"}, lr=1e-3)
    submit(base, sweep=items, sweep_dir_suffix=True, **options)


def commit(message: str, files: dict[str, str]) -> None:
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")
    subprocess.run(["git", "add", "--all"], check=True)
    subprocess.run(["git", "commit", "--quiet", "--message", message], check=True)


def tag(name: str, run_dir: str, *options: str) -> None:
    command = [sys.executable, "-W", "ignore", "-c", "from flexlock.cli import main; main()"]
    subprocess.run(
        [*command, "tag", name, run_dir, *options], check=True, stdout=subprocess.DEVNULL
    )


def make_pipeline() -> None:
    """shared/vocabulary -> prepare -> two trainings -> evaluate, over three commits."""
    submit(stage("prepare", "shared/vocabulary", rows=10))
    submit(stage("prepare", CLEAN, data={"raw": "data/raw.csv"}, prevs=["shared/vocabulary"]))
    clean = {"clean": f"{CLEAN}/clean.csv"}
    fast, slow = "results/pipeline/train_fast", "results/pipeline/train_slow"
    submit(stage("train", fast, data=clean, lr=1e-3), note="baseline")
    commit("Describe the stages", {"stages.py": '"""Toy stages."""\n' + STAGES_SOURCE})
    submit(stage("train", slow, data=clean, lr=1e-5), note="réglage: lower lr\nsecond try")
    submit(stage("evaluate", "results/pipeline/evaluate", prevs=[fast, slow], score=0.81))
    commit("Add presets", {"presets.py": PRESETS_SOURCE})
    tag("paper-v1", "results/pipeline/evaluate", "-m", "Table 2")
    tag("baseline", fast)
    tag("models/best", fast)


def make_lineage_corner_cases() -> None:
    twins = ["results/twins/a/train", "results/twins/b/train"]
    for seed, twin in enumerate(twins):
        submit(stage("train", twin, lr=1e-3, seed=seed))
    submit(stage("evaluate", "results/twins/ensemble", prevs=twins))

    source = "results/stale/prepare"
    submit(stage("prepare", source, rows=5))
    submit(stage("train", "results/stale/train", data={"clean": f"{source}/clean.csv"}, lr=1e-3))
    submit(stage("prepare", source, rows=6), force=True)

    submit(stage("prepare", "results/renamed/before"))
    submit(stage("evaluate", "results/renamed/evaluate", prevs=["results/renamed/before"]))
    Path("results/renamed/before").rename("results/renamed/after")


def make_single_runs() -> None:
    with suppress(ValueError):
        submit(stage("train", "results/single/failed", lr=10.0, fate="fail"), note="too hot")
    with suppress(KeyboardInterrupt):
        submit(stage("train", "results/single/interrupted", lr=1e-3, fate="interrupt"))
    submit(stage("train", "results/single/failed_rerun", lr=1e-3))
    with suppress(ValueError):
        submit(stage("train", "results/single/failed_rerun", lr=10.0, fate="fail"), force=True)
    submit(stage("awkward_results", "results/single/awkward_results"))
    submit(stage("evaluate", "results/single/awkward config é", **AWKWARD_PARAMS))
    submit(stage("train", "results/single/path_in_config", lr=1e-3, source=Path("data/raw.csv")))
    submit(stage("echo", "results/single/scalar_result", value=0.5))
    submit(stage("echo", "results/single/no_result"))
    submit(stage("train", "results/single/isolated", lr=1e-3), isolated=True, note="own process")


def make_sweeps() -> None:
    sweep("sequential", [{"lr": 1e-3}, {"lr": 1e-5}, {"lr": 0.1}], note="one at a time")
    grid = [{"lr": lr, "seed": seed} for lr in (1e-3, 1e-5) for seed in (0, 1)]
    sweep("grid", grid, n_jobs=2, note="lr by seed", tag="grid-1")
    submit(stage("evaluate", "results/after_sweep", prevs=["results/sweeps/grid/sweep_0000"]))
    sweep("lost_db", [{"seed": 0}, {"seed": 1}, {"fate": "fail"}], n_jobs=2)
    Path("results/sweeps/lost_db", TASK_DB).unlink()


def run_doomed_sweep() -> None:
    os.setsid()
    # One worker stops at "interrupt" and the other at "hang", so the last two never start.
    fates = ["finish", "finish", "fail", "interrupt", "hang", "finish", "finish"]
    sweep("killed", [{"seed": seed, "fate": fate} for seed, fate in enumerate(fates)], n_jobs=2)


def task_counts(db: Path) -> dict[str, int]:
    try:
        with closing(sqlite3.connect(f"file:{db}?mode=ro", uri=True)) as connection:
            return dict(connection.execute("SELECT status, count(*) FROM tasks GROUP BY status"))
    except sqlite3.OperationalError:
        return {}


def make_killed_sweep() -> None:
    """Kill a sweep at the moment it has a task in each of the five states."""
    root = Path("results/sweeps/killed")
    expected = {"done": 2, "failed": 1, "interrupted": 1, "running": 1, "pending": 2}
    hanging_marker = root / "sweep_0004" / ".flexlock_marker"
    controller = multiprocessing.get_context("spawn").Process(target=run_doomed_sweep)
    controller.start()
    deadline = time.monotonic() + 180
    try:
        while task_counts(root / TASK_DB) != expected or not (
            hanging_marker.exists() and hanging_marker.stat().st_size
        ):
            if time.monotonic() > deadline or not controller.is_alive():
                raise RuntimeError(f"sweep stopped at {task_counts(root / TASK_DB)}")
            time.sleep(0.1)
    finally:
        assert controller.pid is not None
        with suppress(ProcessLookupError):
            os.killpg(controller.pid, signal.SIGKILL)
        controller.join()


def make_features_since_0_9() -> None:
    """Presets, DB-only records, a forced sweep that leaves stale locks, composite tasks."""
    from flexlock import Project
    from omegaconf import OmegaConf

    submit("train", defaults="presets.baseline")
    sweep("db_records", [{"lr": 1e-5}, {"fate": "fail"}], n_jobs=2, task_record="db")
    sweep("forced", [{"lr": 0.01}, {"lr": 0.02}], n_jobs=2)
    sweep("forced", [{"lr": 0.03}, {"lr": 0.04}], n_jobs=2, force=True)

    def chain(name: str, fate: str) -> list[Any]:
        root = f"results/composite/{name}"
        stages = [
            stage("prepare", f"{root}/prepare"),
            stage("train", f"{root}/train", prevs=[f"{root}/prepare"], lr=1e-3, fate=fate),
            stage("evaluate", f"{root}/evaluate", prevs=[f"{root}/train"]),
        ]
        return [OmegaConf.create(config) for config in stages]

    options = {"smart_run": False} if FLEXLOCK_VERSION < (0, 10) else {}
    Project().submit_pipeline([chain("good", "finish"), chain("bad", "fail")], n_jobs=2, **options)


def make_features_since_0_10() -> None:
    """Declared outputs, and tasks that share one save_dir."""
    outputs = {"model": {"path": "model.txt", "sha256": True}}
    submit(stage("train", "results/single/declared_outputs", lr=1e-3, _outputs_=outputs))
    items = [{"seed": n, "model": f"{n}.txt", "_outputs_": [f"{n}.txt"]} for n in range(2)]
    submit(stage("train", "results/sweeps/shared_dir", lr=1e-3), sweep=items)


def start_project(out_dir: Path, cache_dir: str) -> None:
    out_dir.mkdir(parents=True, exist_ok=True)
    os.chdir(out_dir)
    sys.path.insert(0, os.getcwd())
    sys.dont_write_bytecode = True
    for role in ("AUTHOR", "COMMITTER"):
        os.environ[f"GIT_{role}_NAME"] = "runlens corpus"
        os.environ[f"GIT_{role}_EMAIL"] = "corpus@example.org"
    os.environ.update(
        GIT_CONFIG_GLOBAL=os.devnull,
        HOSTNAME="node-1",
        FLEXLOCK_CACHE=cache_dir,
        FLEXLOCK_CONFIGURE_LOGGING="0",
        LOGURU_LEVEL="CRITICAL",
    )
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main"], check=True)
    files = {
        ".gitignore": "results/\nshared/\n.flexlock/\n__pycache__/\n",
        "data/raw.csv": "x,y\n1,2\n3,4\n",
        "stages.py": STAGES_SOURCE,
        "uv.lock": "version = 1\n",
    }
    commit("Add stages and raw data", files)


def main() -> None:
    parser = argparse.ArgumentParser(description="Build a project by running flexlock.")
    parser.add_argument("out_dir", type=Path, help="a new or empty directory")
    out_dir = parser.parse_args().out_dir
    if out_dir.exists() and any(out_dir.iterdir()):
        parser.error(f"{out_dir} is not empty")
    with tempfile.TemporaryDirectory() as cache_dir:
        start_project(out_dir, cache_dir)
        make_pipeline()
        make_lineage_corner_cases()
        make_single_runs()
        make_sweeps()
        make_killed_sweep()
        if FLEXLOCK_VERSION >= (0, 9):
            make_features_since_0_9()
        if FLEXLOCK_VERSION >= (0, 10):
            make_features_since_0_10()


if __name__ == "__main__":
    main()
elif __name__ == "__mp_main__":
    sys.stderr = io.StringIO()  # workers print a traceback for each planned failure
