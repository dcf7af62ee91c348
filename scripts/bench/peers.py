"""The same runs and questions in each tool: `peers.py TOOL STORE (load TREE | QUESTION REPEATS)`.

It prints the answer and the median time of one asking. A tool is imported only in its own process.
"""

import json
import os
import sys
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

MODEL, DATA, METRIC = "vit", "cifar", "val_loss"
Record = dict[str, Any]


def read_tree(tree: str) -> Iterator[tuple[str, Record, Record]]:
    """Each run's name, config and result, read with no help from runlens."""
    import sqlite3
    from pathlib import Path

    import yaml

    def entry(record: Record) -> tuple[str, Record, Record]:
        config = {key: value for key, value in record["config"].items() if key != "_snapshot_"}
        return os.path.relpath(config["save_dir"], tree), config, record.get("result", {})

    for lock in Path(tree).glob("*/*/run.lock"):
        yield entry(yaml.load(lock.read_text(), yaml.CSafeLoader))
    for queue in Path(tree).glob("*/*/run.lock.tasks.db"):
        for info, snapshot in sqlite3.connect(queue).execute(
            "SELECT task_info, snapshot FROM tasks"
        ):
            yield entry(json.loads(snapshot) if snapshot else {"config": yaml.safe_load(info)})


def _sorted_means(means: Iterable[tuple[str, Any, float]]) -> list[Any]:
    return sorted([name, float(lr), round(mean, 9)] for name, lr, mean in means)


class Runlens:
    def __init__(self, store: str) -> None:
        import runlens

        self.index = runlens.open(store)

    def top(self) -> list[Any]:
        filter = f"model.name={MODEL} data.name={DATA}"
        rows = self.index.runs(filter, columns=["name", METRIC], sort=METRIC, limit=10)
        return [row["name"] for row in rows if row[METRIC] is not None]

    def means(self) -> list[Any]:
        rows = self.index.group(by="model.name,optim.lr", metrics=METRIC)
        return _sorted_means((r["model.name"], r["optim.lr"], r[f"mean({METRIC})"]) for r in rows)


class Sql:
    """Hand-written SQL over the views, which shows how fast an answer can be without runlens."""

    def __init__(self, store: str) -> None:
        import sqlite3

        self.connection = sqlite3.connect(f"file:{store}?mode=ro", uri=True)

    @staticmethod
    def _param(key: str) -> str:
        return f"(SELECT text FROM params p WHERE p.run_id = m.run_id AND p.key = '{key}')"

    def top(self) -> list[Any]:
        rows = self.connection.execute(
            f"SELECT r.name FROM metrics m JOIN runs r ON r.id = m.run_id WHERE m.key = '{METRIC}' "
            f"AND {self._param('model.name')} = '{MODEL}' AND {self._param('data.name')} = '{DATA}' "
            "ORDER BY m.value LIMIT 10"
        )
        return [name for (name,) in rows]

    def means(self) -> list[Any]:
        return _sorted_means(
            self.connection.execute(
                f"SELECT {self._param('model.name')}, {self._param('optim.lr')}, avg(m.value) "
                f"FROM metrics m WHERE m.key = '{METRIC}' GROUP BY 1, 2"
            )
        )


class Signac:
    def __init__(self, store: str) -> None:
        import signac

        self.project = signac.init_project(store)

    def load(self, tree: str) -> None:
        for name, config, result in read_tree(tree):
            self.project.open_job(config).init().doc = {"name": name, **result}
        self.project.update_cache()

    def top(self) -> list[Any]:
        jobs = self.project.find_jobs({"model.name": MODEL, "data.name": DATA})
        documents = [document for job in jobs if METRIC in (document := job.doc())]
        return [each["name"] for each in sorted(documents, key=lambda each: each[METRIC])[:10]]

    def means(self) -> list[Any]:
        groups = defaultdict(list)
        for job in self.project:
            if (value := job.doc.get(METRIC)) is not None:
                point = job.cached_statepoint
                groups[point["model"]["name"], point["optim"]["lr"]].append(value)
        return _sorted_means((*key, sum(found) / len(found)) for key, found in groups.items())


class Mlflow:
    def __init__(self, store: str) -> None:
        import mlflow

        os.makedirs(store, exist_ok=True)
        mlflow.set_tracking_uri(f"sqlite:///{store}/mlflow.db")
        self.mlflow, self.client = mlflow, mlflow.MlflowClient()

    def load(self, tree: str) -> None:
        from mlflow.entities import Metric, Param

        for name, config, result in read_tree(tree):
            run_id = self.client.create_run("0", run_name=name).info.run_id
            params = [
                Param(key, str(value)) for key, value in config.items() if type(value) is not dict
            ]
            for section in (key for key in config if type(config[key]) is dict):
                params += [Param(f"{section}.{k}", str(v)) for k, v in config[section].items()]
            self.client.log_batch(run_id, [Metric(k, v, 0, 0) for k, v in result.items()], params)

    def top(self) -> list[Any]:
        filter = f"params.`model.name` = '{MODEL}' and params.`data.name` = '{DATA}'"
        runs = self.client.search_runs(
            ["0"], filter, max_results=10, order_by=[f"metrics.{METRIC}"]
        )
        return [run.info.run_name for run in runs if METRIC in run.data.metrics]

    def means(self) -> list[Any]:
        groups = self.mlflow.search_runs(["0"]).groupby(["params.model.name", "params.optim.lr"])
        return _sorted_means(
            (*key, mean) for key, mean in groups[f"metrics.{METRIC}"].mean().items()
        )


def main(tool: str, store: str, verb: str, argument: str) -> None:
    tools: dict[str, Any] = {"runlens": Runlens, "SQL": Sql, "signac": Signac, "MLflow": Mlflow}
    act = getattr(tools[tool](store), verb)
    if verb == "load":
        act(argument)
        return
    times = []
    for _ in range(int(argument)):
        began = time.perf_counter()
        answer = act()
        times.append(time.perf_counter() - began)
    print(json.dumps({"answer": answer, "seconds": sorted(times)[len(times) // 2]}))


if __name__ == "__main__":
    main(*sys.argv[1:])
