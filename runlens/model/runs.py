"""What a source makes of files: plain values, with no knowledge of the index.

Defining these classes is slow, so the few that a question needs have modules of their own.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from runlens.model.blocks import Block
from runlens.model.curves import CurveFamily
from runlens.model.derivations import Derivation
from runlens.model.status import Status


def path_alias(address: str) -> str:
    """The alias that every run has: its address."""
    return f"path:{address}"


# For an alias that several runs may rightly have, such as the name of a file that they all made:
# the one that started last before the edge's own run did, or none unless there is only one.
LATEST, SOLE = "latest", "sole"


@dataclass(frozen=True, slots=True)
class Edge:
    """A link from the run that carries it to another, named as the producer named it.

    The other end is the run with the first of `aliases` that any run has; among several, the one
    nearest on disk. It is the parent, unless `to_child`. `ref` names it while it is absent.
    """

    type: str
    ref: str
    aliases: Sequence[str]
    label: str | None = None
    to_child: bool = False
    can_go_stale: bool = False
    version: str | None = None  # the parent's `Run.version` when the child used it
    # The other run's status as this one last saw it, shown while that run is not in the index.
    reported: Status | None = None
    choice: str | None = None  # LATEST or SOLE, in place of the nearest


@dataclass(frozen=True, slots=True)
class Tag:
    """A tag that is stored outside its run, as in git. `aliases` find the run, as for an `Edge`."""

    name: str
    aliases: Sequence[str]


@dataclass(frozen=True, slots=True)
class Input:
    type: str  # code, data or env
    name: str
    hash: str | None
    path: str | None = None  # of a data set, as it was recorded


@dataclass(frozen=True, slots=True)
class Task:
    """A task row, attempt or worker of a run.

    When a user asks for this task, its `details` and `sections` are shown instead of the run's.
    """

    task_id: str
    status: Status
    native_status: str | None = None
    node: str | None = None
    job_id: str | None = None
    submission: str | None = None
    started_at: datetime | None = None
    finished_at: datetime | None = None
    error: str | None = None
    details: Mapping[str, Any] | None = None
    sections: Sequence[Block] = ()


@dataclass(frozen=True, slots=True)
class Event:
    at: datetime | None
    type: str | None
    status: str | None = None
    message: str | None = None
    data: Any = None


# Where a run's progress has its event log's. Files go by relative paths, so none has this name.
EVENT_PROGRESS = "/events"


@dataclass(frozen=True, slots=True)
class LoggedEvents:
    """The events of a log, of which the index has the first `stored` already."""

    stored: int
    later: Sequence[Event]
    progress: Mapping[str, Any]  # for the next read


@dataclass(frozen=True, slots=True)
class Usage:
    stage: str | None
    model: str | None
    calls: int | None = None
    input_tokens: int | None = None  # cached ones included
    cached_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None
    cost_usd: float | None = None


@dataclass(frozen=True, slots=True)
class Artifact:
    """A log or an output.

    A log has a `log_base`. It is never opened if a symbolic link takes it outside that directory.
    """

    type: str
    path: str
    bytes: int | None = None
    modified_at: datetime | None = None
    log_base: str | None = None
    refusal: str | None = None  # why the recorded path must not be opened
    # The task that wrote it. A log of a task other than the run's own is shown only on request.
    task_id: str | None = None
    # Another run lists the same file, and its size is counted there.
    is_repeat: bool = False


@dataclass(slots=True)  # not frozen, since that would make each of its many fields slow to set
class Run:
    """One run.

    Its `address` is the absolute path of its directory. A run without a directory has the address
    `<directory that records it>#<native id>`.
    """

    source: str
    address: str
    status: Status
    kind: str = "run"
    has_directory: bool = True
    native_id: str | None = None
    label: str | None = None  # the name that a person gave it in its tool
    native_status: str | None = None
    status_detail: str | None = None
    project: str | None = None
    task_id: str | None = None
    started_at: datetime | None = None
    start_is_guess: bool = False  # as when it is only a file's mtime
    finished_at: datetime | None = None
    duration_s: float | None = None  # by default from start to finish; NaN for none
    last_activity_at: datetime | None = None  # by default, the finish
    target: str | None = None
    note: str | None = None
    node: str | None = None
    fingerprint: str | None = None
    error_type: str | None = None
    error_message: str | None = None

    config: Mapping[str, Any] | None = None
    resolved_config: Mapping[str, Any] | None = None  # gives the params in place of `config`
    derivations: Mapping[str, Derivation] | None = None  # of the params that it resolved
    # Config keys, at any depth, that the producer adds for itself. They do not become params.
    bookkeeping: frozenset[str] = frozenset()
    more_params: Mapping[str, Any] | None = None  # params that come from outside the config
    results: Mapping[str, Any] | None = None
    details: Mapping[str, Any] = field(default_factory=dict)
    sections: Sequence[Block] = ()
    notes: Sequence[str] = ()  # warnings that `show` gives

    edges: Sequence[Edge] = ()
    tags: Sequence[str] = ()
    inputs: Sequence[Input] = ()
    tasks: Sequence[Task] = ()
    events: Sequence[Event] | LoggedEvents = ()
    usage: Sequence[Usage] = ()
    artifacts: Sequence[Artifact] = ()
    curves: Sequence[CurveFamily] = ()  # where two have a key, the earlier one's curve counts

    aliases: Sequence[str] = ()  # other names by which edges and tags may find it
    version: str | None = None  # changes when it is rerun in place
    # The address of the part, such as a task row, that describes the same run. That part is then
    # not read as a run of its own.
    stands_for: str | None = None
    unsettled: bool = False  # may still be at work, though its status does not say so
    seen_alive: bool = False
    # A run that shows no activity for longer than this has probably died.
    heartbeat_limit_s: float | None = None
    counted: bool = True  # False for a run that was set aside, and belongs in no total
    # A tracker's run may be a second record of another run's training, and then lends that run what
    # it lacks. `tracked_in` is the folder that holds the tracker's files, and `shadows` the aliases
    # of the run that it says it describes.
    tracked_in: str | None = None
    shadows: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Project:
    """What a producer states of a project. A figure that it does not state is counted from runs."""

    source: str
    name: str
    path: str | None
    missing: bool = False
    runs: int | None = None
    active: int | None = None
    last_run_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class Reading:
    """All that one unit holds.

    `parts` are smaller units inside it, such as task rows, each read on its own unless a
    directory's run `stands_for` it. `side_units` are directories, perhaps outside the root,
    where the source keeps facts about many runs, such as tags.
    """

    runs: Sequence[Run] = ()
    parts: Sequence[str] = ()
    side_units: Sequence[str] = ()
    tags: Sequence[Tag] = ()
    projects: Sequence[Project] = ()
