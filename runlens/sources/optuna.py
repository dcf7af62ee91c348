"""Optuna's SQLite store: a study is a sweep, and each trial one of its tasks."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from runlens.files.limits import BadInputError
from runlens.files.listing import Listing
from runlens.files.reader import Reader
from runlens.files.stores import Store
from runlens.files.tables import Row
from runlens.files.text import parse_json
from runlens.model.blocks import Fields
from runlens.model.curves import BY_STEP, CurveFamily
from runlens.model.hashing import fingerprint
from runlens.model.runs import Edge, Run, Task, path_alias
from runlens.model.status import Status
from runlens.model.times import read_time
from runlens.model.values import as_list, as_mapping, as_text
from runlens.sources.base import StoreSource
from runlens.sources.curves import given_curves

if TYPE_CHECKING:
    from runlens.sources.parsers.base import Piece

_SOURCE = "optuna"
_CURVE = "intermediate_value"
_STATUSES = {
    "WAITING": Status.PENDING,
    "RUNNING": Status.RUNNING,
    "COMPLETE": Status.COMPLETE,
    "PRUNED": Status.CANCELLED,
    "FAIL": Status.FAILED,
}
# A study has the first of these that any of its trials has. Pruning is a study's ordinary work.
_STUDY_STATUSES = {
    "RUNNING": Status.RUNNING,
    "WAITING": Status.PENDING,
    "COMPLETE": Status.COMPLETE,
    "PRUNED": Status.COMPLETE,
    "FAIL": Status.FAILED,
}
_NOT_FINITE = {"INF_POS": math.inf, "INF_NEG": -math.inf}
_TRIAL_TABLES = (
    *("trial_params", "trial_values", "trial_intermediate_values"),
    *("trial_user_attributes", "trial_system_attributes", "trial_heartbeats"),
)
_TRIAL = "number, state, datetime_start, datetime_complete"
_TRIALS_A_QUERY = 200


class OptunaSource(StoreSource):
    name = _SOURCE
    store_tables = frozenset({"studies", "trials", "trial_params", "version_info"})

    def claims(self, directory: str, listing: Listing) -> bool:
        return False

    def read(self, reader: Reader) -> None:
        return None

    def survey(self, store: Store) -> Iterator[tuple[str, object]]:
        """Optuna lets nothing change a finished trial, so its own row stands for all of it."""
        store.index(dict.fromkeys(_TRIAL_TABLES, "trial_id"))
        studies = {row["study_id"]: _Study(store, row) for row in store.rows("studies")}
        progress: dict[int, int] = defaultdict(int)
        facts = ", ".join(
            "CASE WHEN state IN ('RUNNING', 'WAITING') THEN "
            f"{store.content(table, 'c.trial_id = t.trial_id')} END"
            for table in _TRIAL_TABLES
        )
        for page in store.pages(
            "trials", f"trial_id, study_id, {_TRIAL}, {facts}", size=_TRIALS_A_QUERY
        ):
            for _, trial_id, study_id, *own in page:
                if study := studies.get(study_id):
                    progress[study_id] ^= fingerprint(repr(own))
                    yield f"trial {trial_id}", (study.name, study.objectives, own)
        for study_id, study in studies.items():
            yield f"study {study_id}", (study.name, study.facts, progress[study_id])

    def read_stored(self, reader: Reader, store: Store, key: str) -> Run | None:
        store.index(dict.fromkeys(_TRIAL_TABLES, "trial_id"))
        kind, number = key.split()
        if kind == "study":
            study = _study(store, int(number))
            return _master(reader, study) if study else None
        for trial in store.rows("trials", trial_id=int(number)):
            if study := _study(store, trial["study_id"]):
                return _trial(reader, study, trial)
        return None


class _Study:
    def __init__(self, store: Store, row: Row) -> None:
        self.store, self.id, self.name = store, row["study_id"], str(row["study_name"])
        self.address = f"{store.path}#{self.name}"
        # Before Optuna 2.4, the study's own row had its one direction.
        rows = store.rows("study_directions", study_id=self.id) or [row]
        rows.sort(key=lambda each: each.get("objective", 0))
        directions = [str(each.get("direction")).lower() for each in rows]
        system = _attributes(store, "study_system_attributes", study_id=self.id)
        self.objectives = [str(name) for name in as_list(system.get("study:metric_names"))]
        if len(rows) == 1:
            self.objectives = ["value"]
        elif len(set(self.objectives)) != len(rows):
            self.objectives = [f"value_{at}" for at in range(len(rows))]
        self.facts = {
            "directions": dict(zip(self.objectives, directions, strict=True)),
            "user_attrs": _attributes(store, "study_user_attributes", study_id=self.id),
        }
        versions = [str(each.get("library_version")) for each in store.rows("version_info")]
        major = versions[0].partition(".")[0] if versions else ""
        self._writes_utc = major.isdecimal() and int(major) >= 5

    def time(self, reader: Reader, text: object) -> datetime | None:
        """Before version 5, Optuna wrote local times."""
        return read_time(text, UTC if self._writes_utc else reader.root.zone)


def _study(store: Store, study_id: int) -> _Study | None:
    key = f"study {study_id}"
    if not store.memo.get(key):
        rows = store.rows("studies", study_id=study_id)
        store.memo[key] = _Study(store, rows[0]) if rows else None
    study: _Study | None = store.memo[key]
    return study


def _attributes(store: Store, table: str, **owner: int) -> dict[str, Any]:
    return {str(row["key"]): _json(row["value_json"]) for row in store.rows(table, **owner)}


def _json(text: object) -> Any:
    try:
        return parse_json(text) if isinstance(text, str) else text
    except BadInputError:
        return text


def _heartbeat(store: Store, trial_id: int) -> datetime | None:
    rows = store.rows("trial_heartbeats", trial_id=trial_id)
    return read_time(rows[0]["heartbeat"]) if rows else None


def _master(reader: Reader, study: _Study) -> Run:
    tasks, moments = [], []
    for page in study.store.pages("trials", f"trial_id, {_TRIAL}", "study_id = ?", [study.id]):
        for _, trial_id, number, state, start, end in page:
            began, ended = study.time(reader, start), study.time(reader, end)
            status = _STATUSES.get(state, Status.UNKNOWN)
            tasks.append(Task(str(number), status, state, started_at=began, finished_at=ended))
            moments += [
                began,
                ended,
                _heartbeat(study.store, trial_id) if status is Status.RUNNING else None,
            ]
    states = {task.native_status for task in tasks}
    status = next((s for state, s in _STUDY_STATUSES.items() if state in states), Status.PENDING)
    last = max(filter(None, moments), default=None)
    return Run(
        _SOURCE,
        study.address,
        status,
        kind="sweep_master",
        has_directory=False,
        native_id=study.name,
        label=study.name,
        project=study.name,
        started_at=min(filter(None, moments), default=None),
        finished_at=None if status.is_active else last,
        last_activity_at=last,
        details=study.facts,
        sections=[
            Fields("Optuna", [item for each in study.facts.values() for item in each.items()])
        ],
        tasks=tasks,
    )


def _trial(reader: Reader, study: _Study, trial: Row) -> Run:
    store, trial_id, state = study.store, trial["trial_id"], as_text(trial["state"])
    status = _STATUSES.get(state or "", Status.UNKNOWN)
    own = _attributes(store, "trial_user_attributes", trial_id=trial_id)
    system = _attributes(store, "trial_system_attributes", trial_id=trial_id)
    params = as_mapping(system.get("fixed_params")) if status is Status.PENDING else {}
    params |= {
        row["param_name"]: _param(row) for row in store.rows("trial_params", trial_id=trial_id)
    }
    values, reported = _values(store, trial)
    constraints = _constraints(system)
    broken = [
        name for name, by in constraints.items() if not (isinstance(by, int | float) and by <= 0)
    ]
    # Optuna never takes such a trial for the best, so its values go by other names.
    flaw = "pruned" if state == "PRUNED" else "infeasible" if broken and values else None
    prefix = f"{flaw}_" if flaw else ""
    results = {prefix + name: y for name, y in zip(study.objectives, values, strict=False)}
    results |= constraints
    taken = {*params, *results, *study.objectives, _CURVE}
    results |= {f"user_attrs.{key}" if key in taken else key: value for key, value in own.items()}
    started_at = study.time(reader, trial["datetime_start"])
    heartbeat = _heartbeat(store, trial_id) if status is Status.RUNNING else None
    return Run(
        _SOURCE,
        f"{study.address}/{trial['number']}",
        status,
        kind="sweep_task",
        has_directory=False,
        native_id=str(trial["number"]),
        task_id=str(trial["number"]),
        native_status=state,
        status_detail=f"infeasible: it breaks {', '.join(broken)}"
        if flaw == "infeasible"
        else flaw,
        project=study.name,
        started_at=started_at,
        finished_at=study.time(reader, trial["datetime_complete"]),
        last_activity_at=heartbeat or started_at if status.is_active else None,
        error_message=as_text(system.get("fail_reason")),
        config=params,
        results=results or None,
        details={"study": study.name, "number": trial["number"], "user_attrs": own},
        edges=[Edge("sweep_item", study.address, [path_alias(study.address)])],
        curves=[_curve(reader, store, reported)] if reported else (),
    )


def _param(row: Row) -> Any:
    """Every value is stored as a float, and a categorical one as its place among the choices."""
    value, distribution = row["param_value"], as_mapping(_json(row["distribution_json"]))
    if not isinstance(value, int | float) or not math.isfinite(value):
        return value
    choices = as_list(as_mapping(distribution.get("attributes")).get("choices"))
    if 0 <= value < len(choices):
        return choices[int(value)]
    return int(value) if str(distribution.get("name")).startswith("Int") else value


def _number(row: Row, column: str) -> float:
    value = row[column]
    return _NOT_FINITE.get(row.get(f"{column}_type", ""), math.nan) if value is None else value


def _values(store: Store, trial: Row) -> tuple[list[float], list[tuple[int, float]]]:
    """The objectives in order, and the steps and values that were reported on the way."""
    rows = store.rows("trial_values", trial_id=trial["trial_id"])
    if "value" in trial:  # before Optuna 2.4, `trial_values` held the curve
        values = [] if trial["value"] is None else [trial["value"]]
        return values, [(row["step"], _number(row, "value")) for row in rows]
    values = [_number(row, "value") for row in sorted(rows, key=lambda row: row["objective"])]
    rows = store.rows("trial_intermediate_values", trial_id=trial["trial_id"])
    return values, [(row["step"], _number(row, "intermediate_value")) for row in rows]


def _constraints(system: dict[str, Any]) -> dict[str, Any]:
    found = {f"constraint_{at}": by for at, by in enumerate(as_list(system.get("constraints")))}
    return found | {
        f"constraint_{key.partition(':')[2]}": by
        for key, by in system.items()
        if key.startswith("constraints:")
    }


def _curve(reader: Reader, store: Store, reported: list[tuple[int, float]]) -> CurveFamily:
    def pieces() -> Iterator[Piece]:
        import numpy as np

        from runlens.series.points import Points
        from runlens.sources.parsers.base import Piece

        steps, values = np.array(sorted(reported), dtype=np.float64).T.copy()
        yield Piece(_CURVE, "step", Points(steps, values))

    return given_curves(reader, store.path, pieces, rule=BY_STEP)
