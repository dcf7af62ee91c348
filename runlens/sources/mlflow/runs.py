"""Builds a run from what either store holds of it."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from runlens.files.reader import Reader
from runlens.model.blocks import Fields
from runlens.model.curves import CurveFamily
from runlens.model.masking import mask_value
from runlens.model.runs import Edge, Input, Run
from runlens.model.status import Status
from runlens.model.times import from_epoch
from runlens.model.values import as_number, as_text
from runlens.sources.mlflow.hosts import host_aliases
from runlens.sources.mlflow.params import dict_fields
from runlens.sources.printed_values import typed

SOURCE = "mlflow"
# In the order of the numbers that the file store has for them, from 1.
STATUSES = {
    "RUNNING": Status.RUNNING,
    "SCHEDULED": Status.PENDING,
    "FINISHED": Status.COMPLETE,
    "FAILED": Status.FAILED,
    "KILLED": Status.CANCELLED,
}
# These tags name a person or a git remote.
_PERSONAL = ("mlflow.user", "mlflow.source.git.repoURL", "mlflow.gitRepoURL")


class Record(NamedTuple):
    run_id: str
    status: str | None  # MLflow's word
    info: Mapping[str, Any]  # with the keys of a run's meta.yaml
    experiment: str | None
    params: Mapping[str, str]
    tags: Mapping[str, str]
    datasets: Collection[tuple[str, str]]  # names and digests
    curves: CurveFamily
    last_logged: Sequence[datetime | None]


def status_of(word: str | None) -> Status:
    return STATUSES.get(word or "", Status.UNKNOWN)


def build_run(reader: Reader, record: Record, address: str, tracked_in: str) -> Run:
    info, status = record.info, status_of(record.status)
    tags = mask_value(_impersonal(record.tags))
    parent, commit = tags.get("mlflow.parentRunId"), tags.get("mlflow.source.git.commit")
    name = tags.get("mlflow.runName") or as_text(info.get("run_name"))
    facts = {"run_name": name} | {key: info.get(key) for key in ("experiment_id", "artifact_uri")}
    started_at = moment(info.get("start_time"))
    activity = max(filter(None, (started_at, *record.last_logged)), default=None)
    code = [Input("code", "git commit", commit)] if commit else []
    data = [Input("data", each, digest or None) for each, digest in sorted(set(record.datasets))]
    return Run(
        SOURCE,
        address,
        status,
        has_directory=address == reader.directory,
        native_id=record.run_id,
        label=name or None,
        native_status=record.status,
        project=record.experiment,
        started_at=started_at,
        finished_at=moment(info.get("end_time")),
        last_activity_at=activity if status.is_active else None,
        target=tags.get("mlflow.source.name"),
        note=": ".join(filter(None, (name, tags.get("mlflow.note.content")))) or None,
        config={key: typed(text) for key, text in sorted(record.params.items())},
        more_params=dict_fields(record.params) or None,
        results={c.key: math.nan if c.final is None else c.final for c in record.curves.curves},
        details=facts | {"user_id": None, "mlflow_tags": tags},
        sections=[Fields("MLflow", list(facts.items()))],
        edges=[Edge("child", parent, [_alias(parent)])] if parent else (),
        tags=[f"{key}={value}" for key, value in tags.items() if not key.startswith("mlflow.")],
        inputs=code + data,
        curves=[record.curves],
        aliases=[_alias(record.run_id)],
        tracked_in=tracked_in,
        shadows=host_aliases(reader.root, tags, as_text(info.get("artifact_uri")), tracked_in),
    )


def _impersonal(tags: Mapping[str, str]) -> dict[str, str | None]:
    found = {key: None if key in _PERSONAL else text for key, text in sorted(tags.items())}
    # A project that was run from a remote has `REMOTE#FOLDER` as its source.
    source = tags.get("mlflow.source.name", "")
    if source.startswith(("git@", "ssh://", "git://", "http://", "https://")):
        found["mlflow.source.name"] = source.rstrip("/").rpartition("/")[2].rpartition(":")[2]
    return found


def _alias(run_id: str) -> str:
    return f"mlflow:{run_id}"


def moment(milliseconds: object) -> datetime | None:
    number = as_number(milliseconds)
    return None if number is None else from_epoch(number / 1000)
