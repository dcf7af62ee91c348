"""The private tables, as the newest migration leaves them. The views over them are in views.py.

Each table is derived from the disk unless it is marked `_users`. Its first column says whose rows
it holds: `run_id` a run's, `unit_id` a unit's. Writing, removing and rebuilding follow from that.
There are no foreign keys: the one writer keeps rows together, and bulk loads are faster without.
"""

from __future__ import annotations

from runlens.store.tables import Column, Index, Kind, Table
from runlens.store.views import Origin

TABLES: dict[str, Table] = {}

Id, Small, Real = Kind.ID, Kind.SMALL, Kind.REAL
Text, Time, Bytes = Kind.TEXT, Kind.TIME, Kind.BYTES


def _columns(kind: Kind, names: str, *, nullable: bool = True) -> list[Column]:
    return [Column(name, kind, nullable) for name in names.split()]


def _required(kind: Kind, names: str) -> list[Column]:
    return _columns(kind, names, nullable=False)


def _declared(table: Table) -> Table:
    TABLES[table.name] = table
    return table


def _numbered(name: str, *parts: Column | Index, column: str = "id") -> Table:
    """A table whose numbers are never reused."""
    return _declared(Table(name, [column], [*_required(Id, column), *parts], is_numbered=True))


def _keyed(name: str, key: str, *parts: Column | Index) -> Table:
    """A table stored in the order of its key."""
    return _declared(Table(name, key.split(), parts, is_in_key_order=True))


def _bulky(name: str, key: str, *parts: Column | Index) -> Table:
    """A table with rows too large for SQLite to store well in the order of their key."""
    return _declared(Table(name, key.split(), parts))


def _one_per(name: str, owner: str, *parts: Column | Index) -> Table:
    """A table with at most one row for each number in the column `owner`."""
    return _bulky(name, owner, *_required(Id, owner), *parts)


def _per_run(name: str, *parts: Column | Index) -> Table:
    return _keyed(name, "run_id seq", *_required(Id, "run_id seq"), *parts)


def _users(table: Table, called: str) -> None:
    """Marks a table that no disk can fill again. `called` names its rows in messages."""
    table.origin, table.called = Origin.USER, called


def _written_apart(table: Table) -> None:
    """Marks a table whose rows are no part of a run's record. They still go when the run does."""
    table.is_written_apart = True


def _index(name: str, columns: str, where: str | None = None, *, unique: bool = False) -> Index:
    return Index(name, columns.split(), where, unique)


# A root. `readers` lists the versions of the readers that last went over all of it, and `writes`
# counts its batches. On a shared disk `host` is empty, and `sharers` is a JSON list of hosts.
root = _numbered(
    "rl_root",
    *_required(Text, "host path options"),
    *_columns(Text, "readers"),
    *_columns(Time, "synced_at"),
    *_required(Small, "available"),
    *_columns(Id, "writes"),
    *_columns(Text, "sharers"),
    _index("ix_root_place", "host path", unique=True),
)
_users(root, "the roots")

# A run. `slot` is the name of the part that it stands for; `provisional` means never read whole.
run = _numbered(
    "rl_run",
    *_required(Id, "root_id unit_id digest"),
    *_required(Text, "name"),
    *_required(Small, "provisional"),
    *_required(Text, "source kind status"),
    *_required(Small, "counted unsettled seen_alive"),
    *_columns(Time, "started_at finished_at last_activity_at"),
    *_columns(Real, "duration_s heartbeat_limit_s"),
    *_columns(Text, "path slot native_id project task_id native_status status_detail version"),
    *_columns(Text, "target note node fingerprint code_hash data_hash"),
    *_columns(Text, "error_type error_message error_signature"),
    *_columns(Text, "label name_order"),
    *_columns(Small, "start_is_guess"),
    *_columns(Id, "duplicate_of"),
    _index("ix_run_order", "name_order"),
    _index("ix_run_label", "label", "label IS NOT NULL"),
    _index("ix_run_duplicate", "duplicate_of", "duplicate_of IS NOT NULL"),
    _index("ix_run_name", "name root_id", unique=True),
    _index("ix_run_unit", "unit_id"),
    _index("ix_run_slot", "root_id slot", "slot IS NOT NULL"),
    _index("ix_run_native", "native_id", "native_id IS NOT NULL"),
    _index("ix_run_started", "started_at"),
    _index("ix_run_status", "status counted kind finished_at"),
    _index("ix_run_unsettled", "last_activity_at", "unsettled = 1"),
    _index(
        "ix_run_stopped",
        "coalesce(finished_at,last_activity_at)",
        "status IN ('interrupted', 'cancelled')",
    ),
    # See query/name_endings.py.
    _index("ix_run_ending", "substr(name,length(name)-3) substr(name,length(name)-11)"),
)

# A run's JSON, apart from the run so that scans of runs stay short.
document = _one_per("rl_document", "run_id", *_columns(Text, "config results"))

# The rest of it. Together they make rows so long that a quarter of SQLite's pages stays empty.
details = _one_per("rl_details", "run_id", *_columns(Text, "details sections"))

# The name of a param, metric or curve, stored once.
key = _numbered("rl_key", *_required(Text, "key"), _index("ix_key", "key", unique=True))

# `type` is a position in values.PARAM_TYPES.
param = _keyed(
    "rl_param",
    "run_id key_id",
    *_required(Id, "run_id key_id"),
    *_required(Small, "type"),
    *_columns(Real, "num"),
    *_required(Text, "text"),
    _index("ix_param_key", "key_id num"),
)

# These two are totals of `rl_param`. See param_totals.py.
param_sum = _one_per("rl_param_sum", "run_id", *_required(Id, "total"))
_written_apart(param_sum)
param_count = _one_per("rl_param_count", "key_id", *_columns(Text, "counts"))

# A NULL `value` is NaN.
metric = _keyed(
    "rl_metric",
    "run_id key_id",
    *_required(Id, "run_id key_id"),
    *_columns(Real, "value"),
    _index("ix_metric_key", "key_id value"),
)

# A curve: its figures and thinned points. The columns are those of `Curve` in model/curves.py.
# If it is lent, its chunks are the lender's.
series = _bulky(
    "rl_series",
    "run_id key_id",
    *_required(Id, "run_id key_id"),
    *_required(Text, "axis rule"),
    *_required(Id, "points superseded"),
    *_required(Real, "last_step"),
    *_columns(Real, "last_epoch final lowest highest mean diverged_at"),
    *_columns(Text, "strands"),
    *_required(Text, "thinned"),
    *_columns(Bytes, "fold"),
    *_columns(Id, "lender_id"),
    _index("ix_series_key", "key_id run_id"),
)

# Every point that a run's files hold, as series/chunks.py packs them.
chunk = _bulky(
    "rl_chunk",
    "run_id strand seq",
    *_required(Id, "run_id strand seq digest"),
    *_required(Bytes, "data"),
)
_written_apart(chunk)

# How far each of a run's files of curves has been read, and those whose last line does not count.
tail = _one_per("rl_tail", "run_id", *_columns(Text, "held_back"), *_required(Text, "progress"))
_written_apart(tail)

# A result or a curve that ended as NaN or infinite. A curve has the step at which that began.
divergence = _keyed(
    "rl_divergence", "run_id key_id", *_required(Id, "run_id key_id"), *_columns(Real, "step")
)

# `run_id` is the task's owner.
task = _per_run(
    "rl_task",
    *_required(Text, "task_id status"),
    *_columns(Text, "native_status node job_id submission"),
    *_columns(Time, "started_at finished_at"),
    *_columns(Text, "error details sections"),
    _index("ix_task_active", "status", "status IN ('pending', 'running')"),
)

run_input = _per_run("rl_input", *_required(Text, "type name"), *_columns(Text, "hash path"))

artifact = _per_run(
    "rl_artifact",
    *_required(Text, "type path"),
    *_columns(Id, "bytes"),
    *_columns(Time, "modified_at"),
    *_columns(Text, "log_base refusal task_id"),
    *_required(Small, "is_repeat"),
)

event = _per_run("rl_event", *_columns(Time, "at"), *_columns(Text, "type status message data"))

usage = _per_run(
    "rl_usage",
    *_columns(Text, "stage model"),
    *_columns(Id, "calls input_tokens cached_tokens output_tokens reasoning_tokens"),
    *_columns(Real, "cost_usd"),
)

# A tracker's run, with the hash of each alias by which it looks for a host. See ingest/duplicates.py.
tracked = _per_run(
    "rl_tracked",
    *_required(Id, "alias"),
    *_required(Small, "is_shadow"),
    _index("ix_tracked_alias", "alias"),
)

# What a run was lent by its duplicates, as JSON. See ingest/loans.py.
loan = _one_per("rl_loan", "run_id", *_required(Text, "lent"))
_written_apart(loan)

# An edge or a tag. `holder_id` is the run that recorded it, or the unit for a tag kept elsewhere.
link = _numbered(
    "rl_link",
    *_required(Id, "root_id holder_id"),
    *_required(Text, "type"),
    *_columns(Text, "label ref version reported"),
    *_required(Small, "to_child can_go_stale"),
    *_columns(Id, "parent_id child_id"),
    *_required(Small, "stale"),
    *_columns(Text, "choice"),
    _index("ix_link_holder", "holder_id"),
    _index("ix_link_parent", "parent_id type child_id"),
    _index("ix_link_child", "child_id type parent_id"),
    _index("ix_link_stale", "child_id", "stale = 1"),
    _index("ix_link_tag", "label child_id", "type = 'tag'"),
)

# The hash of a name that a run answers to.
alias = _keyed(
    "rl_alias", "alias run_id", *_required(Id, "alias run_id"), _index("ix_alias_run", "run_id")
)

# The hash of a name by which a link looks for its far end; the lowest `seq` that is found wins.
sought = _keyed(
    "rl_sought",
    "link_id seq",
    *_required(Id, "link_id seq alias"),
    _index("ix_sought_alias", "alias"),
)

# What the last pass saw of a directory, of a part inside it, or (when absolute) of a side unit.
# `readers` is a hash of the names and versions of the readers that claimed it.
unit = _keyed(
    "rl_unit",
    "root_id directory part",
    *_required(Id, "root_id"),
    *_required(Bytes, "directory part"),
    *_required(Id, "listing_stamp files_stamp probes_stamp"),
    *_columns(Text, "source"),
    *_required(Bytes, "children files probes"),
    *_required(Small, "has_parts"),
    *_columns(Id, "readers"),
)

# The names of the parts that a unit listed, joined by NUL.
parts = _one_per("rl_parts", "unit_id", *_required(Bytes, "parts"))

# A unit with an input in another directory, which is named by its hash.
dependent = _keyed(
    "rl_dependent",
    "unit_id watched",
    *_required(Id, "unit_id watched root_id"),
    *_required(Bytes, "directory"),
    _index("ix_dependent_watched", "watched"),
)

# A directory outside the root that a unit reaches through a symbolic link, for the daemon to watch.
linked = _keyed(
    "rl_linked",
    "unit_id seq",
    *_required(Id, "unit_id seq root_id"),
    *_required(Bytes, "target"),
    *_columns(Bytes, "link"),
)

# A directory that holds a training, or has such below it. The columns are `Nest`'s, in ingest/units.py.
nest = _bulky(
    "rl_nest",
    "unit_id root_id",
    *_required(Id, "unit_id root_id"),
    *_required(Bytes, "directory"),
    *_required(Small, "is_training is_taken"),
    *_required(Bytes, "offered taken"),
    *_required(Id, "readers"),
    _index("ix_nest_directory", "root_id directory"),
)

# A directory that looks like runs, and that no source read. It may yet lie in a run, or above one.
unplaced = _keyed(
    "rl_unplaced",
    "unit_id root_id",
    *_required(Id, "unit_id root_id"),
    *_required(Text, "name sign"),
)

# What a root held as of its `writes`, and which of that the user was told. See sync/survey.py.
survey = _one_per(
    "rl_survey", "root_id", *_required(Id, "writes unplaced"), *_required(Text, "sources told")
)

# The stamps of a foreign table's rows, as of its file's `stamp`. Only a cache.
row_stamps = _one_per(
    "rl_row_stamps", "id", *_required(Id, "root_id stamp"), *_required(Bytes, "path stamps")
)

# `borrowed` marks an input that lies outside the unit, whose own unit reports it too.
problem = _keyed(
    "rl_problem",
    "unit_id seq",
    *_required(Id, "unit_id seq root_id"),
    *_columns(Id, "run_id"),
    *_required(Text, "path message"),
    *_required(Time, "since"),
    *_required(Small, "borrowed transient"),
    _index("ix_problem_run", "run_id"),
)

# A run that appeared, changed status or went.
change = _numbered(
    "rl_change",
    *_required(Time, "at"),
    *_columns(Id, "run_id"),
    *_required(Id, "root_id"),
    *_required(Text, "name"),
    *_columns(Text, "old_status new_status"),
    _index("ix_change_at", "at"),
    column="seq",
)
_users(change, "the change log")

# How far the change log was pruned: at most one row.
pruned = _keyed("rl_pruned", "seq", *_required(Id, "seq"), *_required(Time, "at"))
_users(pruned, "the record of pruning")

# A mark or an alias, with the run that it is bound to. The rest is `Mark`'s, in model/marks.py.
mark = _numbered(
    "rl_mark",
    *_columns(Id, "run_id"),
    *_required(Text, "kind root name value"),
    *_columns(Time, "at"),
    *_required(Text, "author digest rerun formerly"),
    *_required(Small, "unfinished has_twin"),
    _index("ix_mark_kind", "kind run_id"),
    _index("ix_mark_run", "run_id"),
)
_users(mark, "the marks")

# The file of marks as it was last read, and what to say of its stray lines: at most one row.
mark_file = _keyed(
    "rl_mark_file", "path", *_required(Text, "path stamp"), *_columns(Text, "strays")
)

# The keys that an alias means, in order, as the marks give them. The name itself has `seq` 0.
key_alias = _keyed(
    "rl_key_alias",
    "name seq",
    *_required(Text, "name"),
    *_required(Id, "seq"),
    *_required(Text, "key"),
)

# What a producer says of a project, apart from its runs.
project = _keyed(
    "rl_project",
    "unit_id seq",
    *_required(Id, "unit_id seq root_id"),
    *_required(Text, "source project"),
    *_columns(Text, "path"),
    *_required(Small, "missing"),
    *_columns(Id, "runs active"),
    *_columns(Time, "last_run_at"),
)

# The steps of removing secrets that an upgraded index still owes. See scrubbing.py.
scrub_step = _keyed("rl_scrub_step", "step", *_required(Id, "step"))

USER_TABLES = [table for table in TABLES.values() if table.origin is Origin.USER]
DERIVED_TABLES = [table for table in TABLES.values() if table.origin is Origin.DERIVED]
RUN_TABLES = [table for table in DERIVED_TABLES if table.first == "run_id"]
UNIT_TABLES = [table for table in DERIVED_TABLES if table.first == "unit_id"]
