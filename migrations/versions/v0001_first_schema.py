"""The first schema: private tables, and the public views over them."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
TIME = sa.Text().with_variant(sa.DateTime(timezone=True), "postgresql")
REAL: sa.Double[float] = sa.Double()
SMALL, BYTES = sa.SmallInteger(), sa.LargeBinary()

# `runs` joins nothing, so that SQLite can flatten it on the right of a LEFT JOIN.
VIEWS = {
    "runs": """
        SELECT r.id, r.source, r.root_id, r.name, r.path, r.native_id, r.project, r.kind,
            (SELECT min(l.parent_id) FROM rl_link l
             WHERE l.child_id = r.id AND l.type IN ('sweep_item', 'contains')) AS owner_id,
            r.task_id, r.status, r.native_status, r.status_detail,
            CASE WHEN EXISTS (SELECT 1 FROM rl_problem p WHERE p.run_id = r.id)
                THEN 1 ELSE 0 END AS has_problem,
            r.started_at, r.finished_at, r.duration_s, r.last_activity_at, r.target, r.note,
            r.node, r.fingerprint, r.code_hash, r.data_hash,
            r.error_type, r.error_message, r.error_signature,
            (SELECT d.config FROM rl_document d WHERE d.run_id = r.id) AS config,
            (SELECT d.results FROM rl_document d WHERE d.run_id = r.id) AS results,
            r.counted, r.unsettled, r.seen_alive, r.heartbeat_limit_s
        FROM rl_run r""",
    "params": """
        SELECT p.run_id, k.key,
            CASE p.type WHEN 0 THEN 'int' WHEN 1 THEN 'float' WHEN 2 THEN 'str' WHEN 3 THEN 'bool'
                WHEN 4 THEN 'null' WHEN 5 THEN 'list' ELSE 'dict' END AS type,
            p.num, p.text
        FROM rl_param p JOIN rl_key k ON k.id = p.key_id""",
    "metrics": """
        SELECT m.run_id, k.key, m.value, CASE WHEN m.value IS NULL THEN 1 ELSE 0 END AS is_nan
        FROM rl_metric m JOIN rl_key k ON k.id = m.key_id""",
    "edges": """
        SELECT parent_id, child_id, type, label,
            CASE WHEN parent_id IS NULL OR child_id IS NULL THEN ref END AS external_ref, stale
        FROM rl_link WHERE type <> 'tag'""",
    "tasks": """
        SELECT t.run_id AS owner_id, t.task_id,
            (SELECT r.id FROM rl_run o JOIN rl_run r
                ON r.root_id = o.root_id AND r.slot = o.name || '#' || t.task_id
             WHERE o.id = t.run_id ORDER BY r.name || '' LIMIT 1) AS run_id,
            t.status, t.native_status, t.node, t.job_id, t.submission,
            t.started_at, t.finished_at, t.error
        FROM rl_task t""",
    "inputs": "SELECT run_id, type, name, hash, path FROM rl_input",
    "tags": """
        SELECT l.child_id AS run_id, l.label AS tag FROM rl_link l
        WHERE l.type = 'tag' AND l.child_id IS NOT NULL AND NOT EXISTS (
            SELECT 1 FROM rl_link twin WHERE twin.type = 'tag' AND twin.label = l.label
                AND twin.child_id = l.child_id AND twin.id < l.id)""",
    "artifacts": """
        SELECT run_id, type, path, bytes, modified_at FROM rl_artifact WHERE is_repeat = 0""",
    "problems": """
        SELECT path, run_id, message, since FROM (
            SELECT p.path, p.run_id, p.message, p.since, row_number() OVER (
                PARTITION BY p.path ORDER BY p.borrowed, r.name NULLS LAST) AS place
            FROM rl_problem p LEFT JOIN rl_run r ON r.id = p.run_id
        ) ranked WHERE place = 1""",
    "changes": "SELECT seq, at, run_id, root_id, name, old_status, new_status FROM rl_change",
    "roots": "SELECT id, nullif(host, '') AS host, path, synced_at, available FROM rl_root",
    "events": "SELECT run_id, seq, at, type, status, message, data FROM rl_event",
    "usage": """
        SELECT run_id, stage, model, calls, input_tokens, cached_tokens, output_tokens,
            reasoning_tokens, cost_usd
        FROM rl_usage""",
    "curves": """
        SELECT c.run_id, k.key, c.step, c.value FROM rl_curve c JOIN rl_key k ON k.id = c.key_id""",
}


# For `runlens sql`, which registers the same with SQLite.
MEDIAN = (
    """CREATE FUNCTION rl_middle(double precision[]) RETURNS double precision LANGUAGE sql IMMUTABLE
        AS 'SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY value) FROM unnest($1) value'""",
    """CREATE AGGREGATE median(double precision)
        (sfunc = array_append, stype = double precision[], finalfunc = rl_middle)""",
)


def upgrade() -> None:
    _create_tables()
    for name, query in VIEWS.items():
        op.execute(f"CREATE VIEW {name} AS {query}")
    if op.get_context().dialect.name == "postgresql":
        for statement in MEDIAN:
            op.execute(statement)


def _index(
    name: str, table: str, columns: list[str], where: str | None = None, *, unique: bool = False
) -> None:
    condition = sa.text(where) if where else None
    op.create_index(
        name, table, columns, unique=unique, sqlite_where=condition, postgresql_where=condition
    )


def _create_tables() -> None:
    op.create_table(
        "rl_root",
        sa.Column("id", ID, primary_key=True),
        sa.Column("host", TEXT, nullable=False),
        sa.Column("path", TEXT, nullable=False),
        sa.Column("options", TEXT, nullable=False),
        sa.Column("readers", TEXT),
        sa.Column("synced_at", TIME),
        sa.Column("available", SMALL, nullable=False),
        sa.Column("writes", ID),
        sa.Column("sharers", TEXT),
        sqlite_autoincrement=True,
    )
    _index("ix_root_place", "rl_root", ["host", "path"], unique=True)
    op.create_table(
        "rl_run",
        sa.Column("id", ID, primary_key=True),
        sa.Column("root_id", ID, nullable=False),
        sa.Column("unit_id", ID, nullable=False),
        sa.Column("digest", ID, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("provisional", SMALL, nullable=False),
        sa.Column("source", TEXT, nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("status", TEXT, nullable=False),
        sa.Column("counted", SMALL, nullable=False),
        sa.Column("unsettled", SMALL, nullable=False),
        sa.Column("seen_alive", SMALL, nullable=False),
        sa.Column("started_at", TIME),
        sa.Column("finished_at", TIME),
        sa.Column("last_activity_at", TIME),
        sa.Column("duration_s", REAL),
        sa.Column("heartbeat_limit_s", REAL),
        sa.Column("path", TEXT),
        sa.Column("slot", TEXT),
        sa.Column("native_id", TEXT),
        sa.Column("project", TEXT),
        sa.Column("task_id", TEXT),
        sa.Column("native_status", TEXT),
        sa.Column("status_detail", TEXT),
        sa.Column("version", TEXT),
        sa.Column("target", TEXT),
        sa.Column("note", TEXT),
        sa.Column("node", TEXT),
        sa.Column("fingerprint", TEXT),
        sa.Column("code_hash", TEXT),
        sa.Column("data_hash", TEXT),
        sa.Column("error_type", TEXT),
        sa.Column("error_message", TEXT),
        sa.Column("error_signature", TEXT),
        sqlite_autoincrement=True,
    )
    _index("ix_run_name", "rl_run", ["name", "root_id"], unique=True)
    _index("ix_run_native", "rl_run", ["native_id"], "native_id IS NOT NULL")
    _index("ix_run_slot", "rl_run", ["root_id", "slot"], "slot IS NOT NULL")
    _index("ix_run_started", "rl_run", ["started_at"])
    _index("ix_run_status", "rl_run", ["status", "counted", "kind", "finished_at"])
    _index("ix_run_unit", "rl_run", ["unit_id"])
    _index("ix_run_unsettled", "rl_run", ["last_activity_at"], "unsettled = 1")
    op.create_table(
        "rl_document",
        sa.Column("run_id", ID, primary_key=True, autoincrement=False),
        sa.Column("config", TEXT),
        sa.Column("results", TEXT),
        sa.Column("details", TEXT),
        sa.Column("sections", TEXT),
    )
    op.create_table(
        "rl_key",
        sa.Column("id", ID, primary_key=True),
        sa.Column("key", TEXT, nullable=False),
        sqlite_autoincrement=True,
    )
    _index("ix_key", "rl_key", ["key"], unique=True)
    op.create_table(
        "rl_param",
        sa.Column("run_id", ID, nullable=False),
        sa.Column("key_id", ID, nullable=False),
        sa.Column("type", SMALL, nullable=False),
        sa.Column("num", REAL),
        sa.Column("text", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("run_id", "key_id", name="pk_rl_param"),
        sqlite_with_rowid=False,
    )
    _index("ix_param_key", "rl_param", ["key_id", "num"])
    op.create_table(
        "rl_metric",
        sa.Column("run_id", ID, nullable=False),
        sa.Column("key_id", ID, nullable=False),
        sa.Column("value", REAL),
        sa.PrimaryKeyConstraint("run_id", "key_id", name="pk_rl_metric"),
        sqlite_with_rowid=False,
    )
    _index("ix_metric_key", "rl_metric", ["key_id", "value"])
    op.create_table(
        "rl_curve",
        sa.Column("run_id", ID, nullable=False),
        sa.Column("key_id", ID, nullable=False),
        sa.Column("seq", ID, nullable=False),
        sa.Column("step", REAL, nullable=False),
        sa.Column("value", REAL),
        sa.PrimaryKeyConstraint("run_id", "key_id", "seq", name="pk_rl_curve"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "rl_task",
        sa.Column("run_id", ID, nullable=False),
        sa.Column("seq", ID, nullable=False),
        sa.Column("task_id", TEXT, nullable=False),
        sa.Column("status", TEXT, nullable=False),
        sa.Column("native_status", TEXT),
        sa.Column("node", TEXT),
        sa.Column("job_id", TEXT),
        sa.Column("submission", TEXT),
        sa.Column("started_at", TIME),
        sa.Column("finished_at", TIME),
        sa.Column("error", TEXT),
        sa.Column("details", TEXT),
        sa.Column("sections", TEXT),
        sa.PrimaryKeyConstraint("run_id", "seq", name="pk_rl_task"),
        sqlite_with_rowid=False,
    )
    _index("ix_task_active", "rl_task", ["status"], "status IN ('pending', 'running')")
    op.create_table(
        "rl_input",
        sa.Column("run_id", ID, nullable=False),
        sa.Column("seq", ID, nullable=False),
        sa.Column("type", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("hash", TEXT),
        sa.Column("path", TEXT),
        sa.PrimaryKeyConstraint("run_id", "seq", name="pk_rl_input"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "rl_artifact",
        sa.Column("run_id", ID, nullable=False),
        sa.Column("seq", ID, nullable=False),
        sa.Column("type", TEXT, nullable=False),
        sa.Column("path", TEXT, nullable=False),
        sa.Column("bytes", ID),
        sa.Column("modified_at", TIME),
        sa.Column("log_base", TEXT),
        sa.Column("refusal", TEXT),
        sa.Column("task_id", TEXT),
        sa.Column("is_repeat", SMALL, nullable=False),
        sa.PrimaryKeyConstraint("run_id", "seq", name="pk_rl_artifact"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "rl_event",
        sa.Column("run_id", ID, nullable=False),
        sa.Column("seq", ID, nullable=False),
        sa.Column("at", TIME),
        sa.Column("type", TEXT),
        sa.Column("status", TEXT),
        sa.Column("message", TEXT),
        sa.Column("data", TEXT),
        sa.PrimaryKeyConstraint("run_id", "seq", name="pk_rl_event"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "rl_usage",
        sa.Column("run_id", ID, nullable=False),
        sa.Column("seq", ID, nullable=False),
        sa.Column("stage", TEXT),
        sa.Column("model", TEXT),
        sa.Column("calls", ID),
        sa.Column("input_tokens", ID),
        sa.Column("cached_tokens", ID),
        sa.Column("output_tokens", ID),
        sa.Column("reasoning_tokens", ID),
        sa.Column("cost_usd", REAL),
        sa.PrimaryKeyConstraint("run_id", "seq", name="pk_rl_usage"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "rl_link",
        sa.Column("id", ID, primary_key=True),
        sa.Column("root_id", ID, nullable=False),
        sa.Column("holder_id", ID, nullable=False),
        sa.Column("type", TEXT, nullable=False),
        sa.Column("label", TEXT),
        sa.Column("ref", TEXT),
        sa.Column("version", TEXT),
        sa.Column("reported", TEXT),
        sa.Column("to_child", SMALL, nullable=False),
        sa.Column("can_go_stale", SMALL, nullable=False),
        sa.Column("parent_id", ID),
        sa.Column("child_id", ID),
        sa.Column("stale", SMALL, nullable=False),
        sqlite_autoincrement=True,
    )
    _index("ix_link_child", "rl_link", ["child_id", "type", "parent_id"])
    _index("ix_link_holder", "rl_link", ["holder_id"])
    _index("ix_link_parent", "rl_link", ["parent_id", "type", "child_id"])
    _index("ix_link_stale", "rl_link", ["child_id"], "stale = 1")
    _index("ix_link_tag", "rl_link", ["label", "child_id"], "type = 'tag'")
    op.create_table(
        "rl_alias",
        sa.Column("alias", ID, nullable=False),
        sa.Column("run_id", ID, nullable=False),
        sa.PrimaryKeyConstraint("alias", "run_id", name="pk_rl_alias"),
        sqlite_with_rowid=False,
    )
    _index("ix_alias_run", "rl_alias", ["run_id"])
    op.create_table(
        "rl_sought",
        sa.Column("link_id", ID, nullable=False),
        sa.Column("seq", ID, nullable=False),
        sa.Column("alias", ID, nullable=False),
        sa.PrimaryKeyConstraint("link_id", "seq", name="pk_rl_sought"),
        sqlite_with_rowid=False,
    )
    _index("ix_sought_alias", "rl_sought", ["alias"])
    op.create_table(
        "rl_unit",
        sa.Column("root_id", ID, nullable=False),
        sa.Column("directory", BYTES, nullable=False),
        sa.Column("part", BYTES, nullable=False),
        sa.Column("listing_stamp", ID, nullable=False),
        sa.Column("files_stamp", ID, nullable=False),
        sa.Column("probes_stamp", ID, nullable=False),
        sa.Column("source", TEXT),
        sa.Column("children", BYTES, nullable=False),
        sa.Column("files", BYTES, nullable=False),
        sa.Column("probes", BYTES, nullable=False),
        sa.Column("has_parts", SMALL, nullable=False),
        sa.PrimaryKeyConstraint("root_id", "directory", "part", name="pk_rl_unit"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "rl_parts",
        sa.Column("unit_id", ID, primary_key=True, autoincrement=False),
        sa.Column("parts", BYTES, nullable=False),
    )
    op.create_table(
        "rl_dependent",
        sa.Column("unit_id", ID, nullable=False),
        sa.Column("watched", ID, nullable=False),
        sa.Column("root_id", ID, nullable=False),
        sa.Column("directory", BYTES, nullable=False),
        sa.PrimaryKeyConstraint("unit_id", "watched", name="pk_rl_dependent"),
        sqlite_with_rowid=False,
    )
    _index("ix_dependent_watched", "rl_dependent", ["watched"])
    op.create_table(
        "rl_row_stamps",
        sa.Column("id", ID, primary_key=True, autoincrement=False),
        sa.Column("root_id", ID, nullable=False),
        sa.Column("stamp", ID, nullable=False),
        sa.Column("path", BYTES, nullable=False),
        sa.Column("stamps", BYTES, nullable=False),
    )
    op.create_table(
        "rl_problem",
        sa.Column("unit_id", ID, nullable=False),
        sa.Column("seq", ID, nullable=False),
        sa.Column("root_id", ID, nullable=False),
        sa.Column("run_id", ID),
        sa.Column("path", TEXT, nullable=False),
        sa.Column("message", TEXT, nullable=False),
        sa.Column("since", TIME, nullable=False),
        sa.Column("borrowed", SMALL, nullable=False),
        sa.Column("transient", SMALL, nullable=False),
        sa.PrimaryKeyConstraint("unit_id", "seq", name="pk_rl_problem"),
        sqlite_with_rowid=False,
    )
    _index("ix_problem_run", "rl_problem", ["run_id"])
    op.create_table(
        "rl_change",
        sa.Column("seq", ID, primary_key=True),
        sa.Column("at", TIME, nullable=False),
        sa.Column("run_id", ID),
        sa.Column("root_id", ID, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("old_status", TEXT),
        sa.Column("new_status", TEXT),
        sqlite_autoincrement=True,
    )
    _index("ix_change_at", "rl_change", ["at"])
    op.create_table(
        "rl_pruned",
        sa.Column("seq", ID, nullable=False),
        sa.Column("at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("seq", name="pk_rl_pruned"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "rl_project",
        sa.Column("unit_id", ID, nullable=False),
        sa.Column("seq", ID, nullable=False),
        sa.Column("root_id", ID, nullable=False),
        sa.Column("source", TEXT, nullable=False),
        sa.Column("project", TEXT, nullable=False),
        sa.Column("path", TEXT),
        sa.Column("missing", SMALL, nullable=False),
        sa.Column("runs", ID),
        sa.Column("active", ID),
        sa.Column("last_run_at", TIME),
        sa.PrimaryKeyConstraint("unit_id", "seq", name="pk_rl_project"),
        sqlite_with_rowid=False,
    )
