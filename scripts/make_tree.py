"""Write a synthetic tree of run directories shaped like flexlock 0.10 output.

Usage: python scripts/make_tree.py OUT --runs N [--seed S]

N counts every run directory: plain runs, sweep masters and sweep tasks. Pending
tasks exist only as task DB rows, as they do in flexlock, and are counted apart.
The same OUT, N and seed give the same content.
"""

import argparse
import json
import random
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

Record = dict[str, Any]

START = datetime(2025, 1, 1, tzinfo=UTC)
GROUP_SIZE = 250
SWEEP_TASKS = 50
PENDING_TASKS = 5
PROJECT = "/srv/project"
SOURCE = {"path": PROJECT, "include": ["src/**"], "exclude": []}
TRACEBACK = 'Traceback (most recent call last):\n  File "train.py", line 9\nValueError: diverged\n'
METRICS = ("loss", "val_loss", "accuracy", "f1", "precision", "recall", "rmse")
SPACE: dict[str, dict[str, list[Any]]] = {
    "model": {
        "name": ["resnet", "vit", "unet", "mlp", "lstm"], "depth": [2, 4, 8, 12, 24],
        "width": [64, 128, 256, 512], "heads": [4, 8], "dropout": [0.0, 0.1, 0.3],
        "activation": ["relu", "gelu"], "norm": ["batch", "layer", None], "bias": [True, False],
        "init": ["xavier"], "kernels": [[3, 3], [5, 3]],
    },
    "optim": {
        "name": ["adam", "adamw", "sgd"], "lr": [1e-05, 0.0001, 0.0003, 0.001, 0.003, 0.01],
        "weight_decay": [0.0, 0.01], "beta1": [0.9], "beta2": [0.99, 0.999], "eps": [1e-08],
        "schedule": ["cosine", "step"], "warmup": [0, 500], "clip": [1.0, None],
    },
    "data": {
        "name": ["cifar", "mnist", "ocean", "radar"], "batch_size": [16, 32, 64, 128],
        "workers": [4], "shuffle": [True], "augment": [True, False], "split": [0.8, 0.9],
        "size": [32, 224], "fold": [0, 1, 2, 3, 4], "root": ["data/raw"],
    },
    "trainer": {
        "epochs": [10, 50, 100], "precision": ["fp32", "bf16"], "devices": [1, 2, 4],
        "accumulate": [1, 4], "patience": [5], "monitor": ["val_loss"], "log_every": [50],
        "compile": [True, False], "resume": [None],
    },
}  # fmt: skip
SCHEMA = """
PRAGMA synchronous=OFF;
CREATE TABLE tasks (
    task_id TEXT PRIMARY KEY, task_info TEXT, result_info TEXT, status TEXT DEFAULT 'pending',
    node TEXT, error TEXT, ts_start DATETIME, ts_end DATETIME, snapshot TEXT, job_id TEXT, tag TEXT
);
CREATE INDEX ix_tasks_tag_status ON tasks(tag, status);
"""


def scalar(value: Any) -> str:
    """Spell the scalars and empty containers used here as OmegaConf does."""
    if isinstance(value, str):
        return f"'{value}'" if ":" in value else value
    if isinstance(value, float):
        text = repr(value)
        return text if "." in text else text.replace("e", ".0e")
    return json.dumps(value)


def to_yaml(record: Record, pad: str = "") -> str:
    parts = []
    for key, value in record.items():
        if value and isinstance(value, dict):
            parts.append(f"{pad}{key}:\n{to_yaml(value, pad + '  ')}")
        elif value and isinstance(value, list):
            parts.append(f"{pad}{key}:\n")
            for item in value:
                text = to_yaml(item, pad + "  ") if isinstance(item, dict) else scalar(item)
                parts.append(f"{pad}- {text.strip()}\n")
        else:
            parts.append(f"{pad}{key}: {scalar(value)}\n")
    return "".join(parts)


class TreeWriter:
    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        self.clock = START
        self.status: Counter[str] = Counter()
        self.kind: Counter[str] = Counter()
        self.extra: Counter[str] = Counter(lineage_edges=0, pending_tasks=0)

    def digest(self, length: int) -> str:
        """A hex digest; the leading letter keeps YAML from reading it as a number."""
        return f"a{self.rng.getrandbits(4 * length - 4):0{length - 1}x}"

    def config(self, path: Path) -> Record:
        config: Record = {"_target_": "src.train.main", "save_dir": str(path)}
        config["seed"] = self.rng.randrange(1000)
        for section, options in SPACE.items():
            config[section] = {key: self.rng.choice(values) for key, values in options.items()}
        return config

    def result(self) -> Record:
        return {**{name: self.rng.random() for name in METRICS}, "steps": self.rng.randrange(10**5)}

    def record(self, config: Record, code: Record) -> Record:
        self.clock += timedelta(seconds=self.rng.uniform(1, 300))
        return {
            "timestamp": self.clock.isoformat(timespec="microseconds"),
            "source_scope": {"src": SOURCE},
            "fingerprint": self.digest(64),
            **code,
            "discovery": {"repos": {"src": {"path": PROJECT, "method": "target"}}, "lineage": []},
            "config": config,
            "result_storage": "record",
        }

    def write(self, path: Path, kind: str, status: str, lock: Record | None) -> None:
        self.kind[kind] += 1
        self.status[status] += 1
        path.mkdir(parents=True, exist_ok=True)
        files = {".flexlock-controller.lock": ""}
        now = self.clock.isoformat()
        if lock is not None:
            files["run.lock"] = to_yaml(lock)
        if kind != "sweep_master" and status == "complete":
            files["run.complete"] = json.dumps({"ts": now, "version": 1, "has_result": True})
        if kind != "sweep_master" and status == "failed":
            error = {"version": 1, "exc_type": "ValueError", "exc_message": "diverged"}
            error |= {"traceback": TRACEBACK, "timestamp": now}
            files["run.error"] = json.dumps(error, indent=2)
        for name, text in files.items():
            (path / name).write_text(text, encoding="utf-8")

    def plain_runs(self, group: Path, count: int, code: Record) -> None:
        """About half of the runs consume the last completed run, which forms chains."""
        upstream: Record | None = None
        for index in range(count):
            path = group / f"run_{index:04d}"
            status = self.rng.choices(["complete", "failed", "interrupted"], [85, 10, 5])[0]
            lock = self.record(self.config(path), code)
            if upstream and self.rng.random() < 0.5:
                source = upstream["config"]["save_dir"]
                info = {key: upstream[key] for key in ("config", "timestamp", "repos")}
                info |= {"parent": None, "source_scope": upstream["source_scope"]}
                lock["config"]["_snapshot_"] = {"prevs": [source]}
                lock["discovery"]["lineage"] = [{"method": "explicit", "path": source}]
                lock["lineage"] = {Path(source).name: {"path": source, "info": info}}
                self.extra["lineage_edges"] += 1
            if status == "complete":
                lock["result"] = self.result()
                upstream = lock
            self.write(path, "run", status, lock)

    def sweep(self, master: Path, count: int, code: Record) -> None:
        """One sweep in five keeps its task records in the DB only; one in ten is still live."""
        number = self.kind["sweep_master"]
        mode = "db" if number % 5 == 2 else "dir"
        live = number % 10 == 1
        failure_rate = self.rng.choice([0.0, 0.0, 0.2])
        lock = self.record({"save_dir": str(master), "_snapshot_": {}}, code)
        del lock["fingerprint"]
        lock |= {"task_record": mode, "shared_save_dirs": []}
        tag, states = self.digest(12), set()
        rows: list[tuple[str | None, ...]] = []
        for index in range(count):
            path, task_id = master / f"task_{index:04d}", self.digest(40)
            state = "failed" if self.rng.random() < failure_rate else "done"
            state = "running" if live and index >= count - 4 else state
            states.add(state)
            snapshot = self.record(self.config(path), code)
            snapshot |= {
                "parent": str(master / "run.lock"),
                "record_version": 2,
                "task_record": mode,
            }
            if state == "done":
                snapshot["result"] = self.result()
            own_lock = snapshot | {"task_id": task_id, "code_timestamp": lock["timestamp"]}
            status = "complete" if state == "done" else state
            self.write(path, "sweep_task", status, own_lock if mode == "dir" else None)
            marker = {"db": "run.lock.tasks.db", "task_id": task_id}
            (path / ".flexlock_marker").write_text(json.dumps(marker, indent=2), encoding="utf-8")
            when = self.clock.strftime("%Y-%m-%d %H:%M:%S")
            result = to_yaml(snapshot["result"]) if state == "done" else None
            error = TRACEBACK if state == "failed" else None
            ended = None if state == "running" else when
            rows.append((task_id, to_yaml(snapshot["config"]), result, state, f"node{index % 4}",
                         error, when, ended, json.dumps(snapshot), None, tag))  # fmt: skip
        for index in range(count, count + (PENDING_TASKS if live else 0)):
            info = to_yaml(self.config(master / f"task_{index:04d}"))
            rows.append((self.digest(40), info, None, "pending", *[None] * 6, tag))
            self.extra["pending_tasks"] += 1
        status = "running" if live else "failed" if "failed" in states else "complete"
        self.write(master, "sweep_master", status, lock)
        with closing(sqlite3.connect(master / "run.lock.tasks.db")) as db, db:
            db.executescript(SCHEMA)
            db.executemany("INSERT INTO tasks VALUES (?,?,?,?,?,?,?,?,?,?,?)", rows)

    def group(self, group: Path, size: int) -> None:
        repo = {"commit": self.digest(40), "tree": self.digest(40), "is_dirty": False}
        repo |= {"include": SOURCE["include"], "module": "src", "path": PROJECT}
        code = {"repos": {"src": repo}, "env": {"src/uv.lock": self.digest(64)}}
        tasks = size * SWEEP_TASKS // GROUP_SIZE
        if tasks:
            self.sweep(group / "sweep", tasks, code)
        self.plain_runs(group, size - tasks - 1 if tasks else size, code)


def make_tree(out: Path, runs: int, seed: int = 0) -> Record:
    """Write `runs` run directories under `out` and return what was written."""
    writer = TreeWriter(seed)
    for index, done in enumerate(range(0, runs, GROUP_SIZE)):
        writer.group(out.resolve() / f"exp_{index:04d}", min(GROUP_SIZE, runs - done))
    return {"runs": runs, "status": dict(writer.status), "kind": dict(writer.kind), **writer.extra}


def main() -> None:
    parser = argparse.ArgumentParser(description="Write a synthetic flexlock results tree.")
    parser.add_argument("out", type=Path, help="a new or empty directory")
    parser.add_argument("--runs", type=int, required=True, help="number of run directories")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if args.runs < 1:
        parser.error("--runs must be at least 1")
    if args.out.exists() and (not args.out.is_dir() or any(args.out.iterdir())):
        parser.error(f"{args.out} is not an empty directory")
    print(json.dumps(make_tree(args.out, args.runs, args.seed), sort_keys=True))


if __name__ == "__main__":
    main()
