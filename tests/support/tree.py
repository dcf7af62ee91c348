"""Writes flexlock-shaped runs and sweeps by hand."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import yaml

from tests.support.commands import git

START = datetime(2025, 1, 1, tzinfo=UTC)
TASK_DB = "run.lock.tasks.db"
SCHEMA = """CREATE TABLE tasks (
    task_id TEXT PRIMARY KEY, task_info TEXT, result_info TEXT, status TEXT DEFAULT 'pending',
    node TEXT, error TEXT, ts_start DATETIME, ts_end DATETIME, snapshot TEXT, job_id TEXT, tag TEXT
)"""


def traceback_of(message):
    return f'Traceback (most recent call last):\n  File "t.py", line 9\nValueError: {message}\n'


class Tree:
    """A results directory. Its clock moves on a minute with each record."""

    def __init__(self, root):
        root.mkdir(parents=True)
        self.root, self.clock = root, START

    def tick(self):
        self.clock += timedelta(minutes=1)
        return self.clock.isoformat(timespec="microseconds")

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def write_lock(self, name, record):
        return self.write(f"{name}/run.lock", yaml.safe_dump(record, sort_keys=False)).parent

    def config(self, name, params=None):
        return {
            "_target_": "stages.train",
            "save_dir": f"{self.root.name}/{name}",
            **(params or {}),
        }

    def run(self, name, params=None, result=None, status="complete", prevs=(), **record):
        """Write or rerun a plain run. `prevs` are names or paths; `record` is extra keys."""
        record = {"timestamp": self.tick(), "config": self.config(name, params), **record}
        for upstream in (self.root / prev for prev in prevs):
            lock = upstream / "run.lock"
            info = yaml.safe_load(lock.read_text()) if lock.exists() else {}
            info = {key: info[key] for key in ("config", "timestamp") if key in info}
            record.setdefault("lineage", {})[str(upstream)] = {"path": str(upstream), "info": info}
        path = self.write_lock(name, record)
        self.finish(name, status, result)
        return path

    def finish(self, name, status="complete", result=None, message="diverged"):
        """Leave the files of that ending. Any status but complete and failed leaves none."""
        for leftover in ("run.complete", "run.error", "results.json"):
            (self.root / name / leftover).unlink(missing_ok=True)
        if status == "complete":
            self.write(f"{name}/run.complete", json.dumps({"ts": self.tick(), "version": 1}))
            if result is not None:
                self.write(f"{name}/results.json", json.dumps(result))
        elif status == "failed":
            error = {"exc_type": "ValueError", "exc_message": message, "timestamp": self.tick()}
            error["traceback"] = traceback_of(message)
            self.write(f"{name}/run.error", json.dumps(error))

    def sweep(self, name, statuses=(), locks=True):
        """A master with a task per row status, named `task_<n>` and with `seed` n."""
        sweep = Sweep(self, name, locks)
        for number, status in enumerate(statuses):
            sweep.add({"seed": number})
            sweep.set(number, status, {"loss": number / 10})
        return sweep

    def tag(self, tag, name):
        """Tag a run as flexlock does, in a repository around the tree."""
        project = self.root.parent
        if not (project / ".git").exists():
            git(project, "init", "--quiet")
        message = f"FlexLock Tag: {tag}\nPath: {self.root / name}\n"
        commit = git(project, "commit-tree", git(project, "write-tree"), "-m", message)
        git(project, "update-ref", f"refs/flexlock/tags/{tag}", commit)


class Sweep:
    """A master, its task DB and its task directories: marker-only ones unless `locks`."""

    def __init__(self, tree, name, locks):
        self.tree, self.name, self.locks, self.configs = tree, name, locks, []
        config = {"save_dir": tree.config(name)["save_dir"], "_snapshot_": {}}
        self.path = tree.write_lock(name, {"timestamp": tree.tick(), "config": config})
        self.db = self.path / TASK_DB
        self.execute(SCHEMA)

    def execute(self, statement, *values):
        with closing(sqlite3.connect(self.db)) as connection, connection:
            connection.execute("PRAGMA synchronous=OFF")
            connection.execute(statement, values)

    def task_id(self, number):
        return f"t{number:039d}"

    def update(self, number, **columns):
        """Change a row and nothing else."""
        assignments = ", ".join(f"{column} = ?" for column in columns)
        statement = f"UPDATE tasks SET {assignments} WHERE task_id = ?"
        self.execute(statement, *columns.values(), self.task_id(number))

    def add(self, params=None):
        """Queue a pending task, and return its number."""
        number = len(self.configs)
        self.configs.append(self.tree.config(f"{self.name}/task_{number}", params))
        statement = "INSERT INTO tasks (task_id, task_info) VALUES (?, ?)"
        self.execute(statement, self.task_id(number), yaml.safe_dump(self.configs[number]))
        return number

    def set(self, number, status, result=None):
        """Bring a task's row and directory to a row status, as a worker would."""
        if status == "pending":
            return self.update(number, status=status)
        tree, name, task_id = self.tree, f"{self.name}/task_{number}", self.task_id(number)
        record = {"timestamp": tree.tick(), "config": self.configs[number]}
        record["parent"] = f"{tree.root.name}/{self.name}/run.lock"
        started = f"{tree.clock:%Y-%m-%d %H:%M:%S}"
        tree.write(f"{name}/.flexlock_marker", json.dumps({"db": TASK_DB, "task_id": task_id}))
        if self.locks:
            tree.write_lock(name, {**record, "task_id": task_id})
        tree.finish(name, "complete" if status == "done" else status, result)
        return self.update(
            number,
            status=status,
            node="node-1",
            snapshot=json.dumps(record),
            result_info=yaml.safe_dump(result) if status == "done" and result else None,
            error=traceback_of("diverged") if status == "failed" else None,
            ts_start=started,
            ts_end=None if status == "running" else f"{tree.clock:%Y-%m-%d %H:%M:%S}",
        )
