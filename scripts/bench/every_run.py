"""The questions that look at every run of the large tree, beside the first release and DuckDB.

DuckDB reads runlens's Parquet export. Its SQL is told which params vary and which are numbers, and
gives the figures alone: no notes, commonest values or suspects.
"""

import json
import sys
from collections.abc import Iterable

import make_tree
from bench import duck
from bench.checking import ROUNDING, Row, require_same_rows, without_ids
from bench.measuring import RELEASE, Timing, beside, faster, medians, once, release, runlens, within
from bench.workspace import Workspace

_TRIES = 5
_SHOWN = 50  # as many groups as `group` prints at a terminal
_VALUES = {
    f"{section}.{key}": values
    for section, options in make_tree.SPACE.items()
    for key, values in options.items()
}
_VARYING = [key for key, values in _VALUES.items() if len(values) > 1]
_EXAMPLES = {key: values[0] for key, values in _VALUES.items()} | {"seed": 0, "_target_": ""}
_METRICS = [*make_tree.METRICS, "steps"]
_STATUSES = ("pending", "running", "complete", "failed", "interrupted")
_FIGURES = {"n": "count", "mean": "avg", "std": "stddev_samp", "min": "min", "max": "max"}
_COUNTED = "runs WHERE kind <> 'sweep_master'"
_CELL = ["model.name", "optim.lr"]


def _quoted(keys: Iterable[str]) -> str:
    return ", ".join(f'"{key}"' for key in keys)


def _group_sql(keys: list[str], metrics: list[str]) -> str:
    figures = [
        f"""{function}("{metric}") FILTER (status = 'complete') AS "{name}({metric})" """
        for metric in metrics
        for name, function in _FIGURES.items()
    ]
    figures += [
        f"""count(*) FILTER (status = '{each}') AS "status({each})" """ for each in _STATUSES
    ]
    order = ", ".join(f'"{key}" NULLS LAST' for key in keys)
    return (
        f"SELECT {_quoted(keys)}, count(*) AS n, {', '.join(figures)} FROM {_COUNTED} "
        f"GROUP BY ALL ORDER BY {order} LIMIT {_SHOWN}"
    )


def _keys_sql() -> str:
    def figures(key: str, n: str, distinct: str, number: str, mean: str = "NULL") -> str:
        return (
            f"{{'key': '{key}', 'n': {n}, 'distinct': {distinct}, 'min': min({number})::DOUBLE, "
            f"'max': max({number})::DOUBLE, 'mean': {mean}::DOUBLE}}"
        )

    rows = []
    for key, value in sorted(_EXAMPLES.items()):
        # Every run has every param, so a null in the file is a param whose value is null.
        distinct = f'count(DISTINCT "{key}") + bool_or("{key}" IS NULL)::INT'
        number = f'"{key}"' if type(value) in (int, float) else "NULL"
        rows.append(figures(key, "count(*)", distinct, number))
    for key in sorted(_METRICS):
        column = f'"{key}"'
        rows.append(
            figures(key, f"count({column})", f"count(DISTINCT {column})", column, f"avg({column})")
        )
    return f"SELECT unnest([{', '.join(rows)}], recursive := true) FROM {_COUNTED}"


def _duckdb(space: Workspace, sql: str, repeats: int = 1) -> list[object]:
    return [sys.executable, duck.__file__, space.parquet, sql, repeats]


def _duckdb_rows(timing: Timing) -> list[Row]:
    """The export holds a list as JSON text."""
    lists = {key for key, value in _EXAMPLES.items() if isinstance(value, list)}
    return [
        {key: json.loads(value) if key in lists else value for key, value in row.items()}
        for row in timing.json()["answer"]
    ]


def _beside_duckdb(space: Workspace, work: str, ours: float, rows: list[Row], sql: str) -> None:
    (whole,) = medians([_duckdb(space, sql)], 3)
    inside = once(_duckdb(space, sql, _TRIES)).json()["seconds"]
    require_same_rows(f"{work} in DuckDB", rows, _duckdb_rows(whole), ROUNDING)
    beside(work, ours, "DuckDB, whole process", whole.seconds)
    beside(work, ours, "DuckDB, in process", inside)


def _ours_and_released(space: Workspace, *question: object, tries: int = _TRIES) -> list[Timing]:
    tree, words = space.tree(space.large), (*question, "--format", "json")
    commands = [runlens(space.index(tree), *words), release(space.release_index(tree), *words)]
    return medians(commands, (tries, 1))


def over_seed(space: Workspace) -> None:
    ours, theirs = _ours_and_released(space, "group", "--over", "seed", "--limit", _SHOWN)
    work = f"`group --over seed`, {space.large:,} runs"
    require_same_rows(work, ours.json(), theirs.json(), ROUNDING)
    faster(work, ours.seconds, RELEASE, theirs.seconds, 10)
    _beside_duckdb(space, work, ours.seconds, ours.json(), _group_sql(_VARYING, _METRICS))


def every_group(space: Workspace) -> None:
    """Nearly each run is a group of its own, so this is mostly the writing of a long answer."""
    ours, theirs = _ours_and_released(space, "group", "--over", "seed", tries=1)
    work = f"`group --over seed`, all {len(groups := ours.json()):,} groups as JSON"
    require_same_rows(work, groups, theirs.json(), ROUNDING)
    faster(work, ours.seconds, RELEASE, theirs.seconds, 10)


def keys(space: Workspace) -> None:
    ours, theirs = _ours_and_released(space, "keys")
    work = f"`keys`, {space.large:,} runs"
    require_same_rows(work, ours.json(), theirs.json(), ROUNDING)
    faster(work, ours.seconds, RELEASE, theirs.seconds, 10)
    _beside_duckdb(space, work, ours.seconds, ours.json(), _keys_sql())


def failures(space: Workspace) -> None:
    ours, theirs = _ours_and_released(space, "failures")
    work = f"`failures`, {space.large:,} runs"
    # The first release has no row for interrupted runs, and which of those count depends on the clock.
    failed = [row for row in ours.json() if row["status"] != "interrupted"]
    require_same_rows(work, failed, without_ids(theirs.json()))
    faster(work, ours.seconds, RELEASE, theirs.seconds, 8)
    sql = (
        "SELECT error_signature, count(*) AS n "
        f"FROM {_COUNTED} AND status = 'failed' GROUP BY ALL ORDER BY n DESC"
    )
    _beside_duckdb(space, work, ours.seconds, failed, sql)


def two_keys(space: Workspace) -> None:
    db, cell = space.index(space.tree(space.large)), _quoted(_CELL)
    table = ["table", "--rows", _CELL[0], "--columns", _CELL[1], "--metric", "val_loss"]
    others = ",".join(["seed", *(key for key in _VARYING if key not in _CELL)])
    mean = f"SELECT {cell}, count(val_loss) AS n, avg(val_loss) AS mean"
    means = f"{mean} FROM {_COUNTED} AND status = 'complete' GROUP BY ALL ORDER BY {cell}"
    chosen = (
        f"SELECT {cell}, arg_min(mean, loss) AS mean FROM (SELECT {_quoted(_VARYING)}, "
        f"avg(val_loss) AS mean, avg(loss) AS loss FROM {_COUNTED} AND status = 'complete' "
        f"GROUP BY ALL) GROUP BY ALL ORDER BY {cell}"
    )
    on_wide = f"{mean} FROM wide GROUP BY 1, 2 HAVING count(val_loss) > 0 ORDER BY 1, 2"
    # Each cell holds many configurations, so `table` must choose one or be told to pool them.
    rivals = {
        "`table --select`": ([*table, "--select", "+loss"], chosen),
        "`table --over` all other params": ([*table, "--over", others], means),
        "A mean by two keys on `wide`": (["sql", on_wide], means),
    }
    by = ["group", "--by", ",".join(_CELL), "--metric", "val_loss"]
    questions = [by, *(words for words, _ in rivals.values())]
    group, *timings = medians([runlens(db, *words, "-f", "json") for words in questions], 3)
    work = f"`group --by` two keys, {space.large:,} runs"
    _beside_duckdb(space, work, group.seconds, group.json(), _group_sql(_CELL, ["val_loss"]))
    for (what, (_, sql)), ours in zip(rivals.items(), timings, strict=True):
        require_same_rows(what, ours.json(), _duckdb_rows(once(_duckdb(space, sql))), ROUNDING)
        within(f"{what}, {space.large:,} runs", ours.seconds, "`group --by`", group.seconds, 2)


PARTS = (over_seed, every_group, keys, failures, two_keys)
