"""Format 2. The views are brought up to date afterwards, from `store/views.py`."""

import json
import math
from itertools import groupby
from typing import Any

import sqlalchemy as sa
from alembic import op

from runlens.model.natural import name_order
from runlens.store.param_totals import fresh_totals

revision = "0002"
down_revision = "0001"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
REAL: sa.Double[float] = sa.Double()
RUNS_AT_ONCE = 100


def upgrade() -> None:
    # It is NULL for the units of format 1, so the next sync reads each of them again.
    op.add_column("rl_unit", sa.Column("readers", ID))
    op.add_column("rl_link", sa.Column("choice", TEXT))
    op.create_table(
        "rl_linked",
        sa.Column("unit_id", ID, nullable=False),
        sa.Column("seq", ID, nullable=False),
        sa.Column("root_id", ID, nullable=False),
        sa.Column("target", sa.LargeBinary(), nullable=False),
        sa.Column("link", sa.LargeBinary()),
        sa.PrimaryKeyConstraint("unit_id", "seq", name="pk_rl_linked"),
        sqlite_with_rowid=False,
    )
    _owe_a_scrub()
    _widen_runs()
    _split_documents()
    _order_names()
    _total_params()
    _make_nests()
    _make_surveys()
    _make_loans()
    _make_marks()
    _carry_curves_over(_make_curve_tables())
    _find_divergences()
    _add_percentile()


def _columns(kind: Any, names: str, *, nullable: bool = False) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=nullable) for name in names.split()]


def _widen_runs() -> None:
    op.add_column("rl_run", sa.Column("label", TEXT))
    op.add_column("rl_run", sa.Column("name_order", TEXT))
    op.add_column("rl_run", sa.Column("start_is_guess", sa.SmallInteger()))
    op.add_column("rl_run", sa.Column("duplicate_of", ID))
    for name, column in (("ix_run_label", "label"), ("ix_run_duplicate", "duplicate_of")):
        is_set = sa.text(f"{column} IS NOT NULL")
        op.create_index(name, "rl_run", [column], sqlite_where=is_set, postgresql_where=is_set)
    stopped = sa.text("status IN ('interrupted', 'cancelled')")
    ends = [sa.text("coalesce(finished_at,last_activity_at)")]
    op.create_index(
        "ix_run_stopped", "rl_run", ends, sqlite_where=stopped, postgresql_where=stopped
    )
    endings = [sa.text(f"substr(name,length(name)-{back})") for back in (3, 11)]
    op.create_index("ix_run_ending", "rl_run", endings)


def _split_documents() -> None:
    def create(table: str, names: str, source: str) -> None:
        number = sa.Column("run_id", ID, primary_key=True, autoincrement=False)
        op.create_table(table, number, *_columns(TEXT, names, nullable=True))
        op.execute(f"INSERT INTO {table} SELECT run_id, {', '.join(names.split())} FROM {source}")

    create("rl_details", "details sections", "rl_document")
    if op.get_context().dialect.name == "postgresql":
        op.execute("ALTER TABLE rl_document DROP COLUMN details, DROP COLUMN sections")
        return
    # SQLite 3.34 cannot drop a column, and renaming a table fails while a view names the old one.
    create("rl_kept", "config results", "rl_document")
    op.drop_table("rl_document")
    create("rl_document", "config results", "rl_kept")
    op.drop_table("rl_kept")


def _order_names() -> None:
    connection = op.get_bind()
    names = connection.execute(sa.text("SELECT id, name FROM rl_run")).all()
    if keys := [{"id": run_id, "key": name_order(name)} for run_id, name in names]:
        connection.execute(sa.text("UPDATE rl_run SET name_order = :key WHERE id = :id"), keys)
    op.create_index("ix_run_order", "rl_run", ["name_order"])


def _total_params() -> None:
    connection = op.get_bind()
    sums = op.create_table(
        "rl_param_sum",
        sa.Column("run_id", ID, primary_key=True, autoincrement=False),
        *_columns(ID, "total"),
    )
    counts = op.create_table(
        "rl_param_count",
        sa.Column("key_id", ID, primary_key=True, autoincrement=False),
        *_columns(TEXT, "counts", nullable=True),
    )
    totals = fresh_totals(lambda statement: connection.execute(sa.text(statement)).all())
    for table, found in ((sums, totals.sums), (counts, totals.counts)):
        if rows := [dict(zip(table.c.keys(), pair, strict=True)) for pair in found.items()]:
            connection.execute(sa.insert(table), rows)


def _make_nests() -> None:
    op.create_table(
        "rl_nest",
        *_columns(ID, "unit_id root_id"),
        *_columns(sa.LargeBinary(), "directory"),
        *_columns(sa.SmallInteger(), "is_training is_taken"),
        *_columns(sa.LargeBinary(), "offered taken"),
        *_columns(ID, "readers"),
        sa.PrimaryKeyConstraint("unit_id", "root_id", name="pk_rl_nest"),
    )
    op.create_index("ix_nest_directory", "rl_nest", ["root_id", "directory"])


def _make_loans() -> None:
    op.create_table(
        "rl_tracked",
        *_columns(ID, "run_id seq alias"),
        *_columns(sa.SmallInteger(), "is_shadow"),
        sa.PrimaryKeyConstraint("run_id", "seq", name="pk_rl_tracked"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_tracked_alias", "rl_tracked", ["alias"])
    op.create_table(
        "rl_loan",
        sa.Column("run_id", ID, primary_key=True, autoincrement=False),
        *_columns(TEXT, "lent"),
    )


def _make_marks() -> None:
    op.create_table(
        "rl_mark",
        sa.Column("id", ID, primary_key=True),
        *_columns(ID, "run_id", nullable=True),
        *_columns(TEXT, "kind root name value"),
        sa.Column("at", sa.Text().with_variant(sa.DateTime(timezone=True), "postgresql")),
        *_columns(TEXT, "author digest rerun formerly"),
        *_columns(sa.SmallInteger(), "unfinished has_twin"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_mark_kind", "rl_mark", ["kind", "run_id"])
    op.create_index("ix_mark_run", "rl_mark", ["run_id"])
    op.create_table(
        "rl_mark_file",
        *_columns(TEXT, "path stamp"),
        *_columns(TEXT, "strays", nullable=True),
        sa.PrimaryKeyConstraint("path", name="pk_rl_mark_file"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "rl_key_alias",
        *_columns(TEXT, "name"),
        *_columns(ID, "seq"),
        *_columns(TEXT, "key"),
        sa.PrimaryKeyConstraint("name", "seq", name="pk_rl_key_alias"),
        sqlite_with_rowid=False,
    )


def _make_surveys() -> None:
    op.create_table(
        "rl_unplaced",
        *_columns(ID, "unit_id root_id"),
        *_columns(TEXT, "name sign"),
        sa.PrimaryKeyConstraint("unit_id", "root_id", name="pk_rl_unplaced"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "rl_survey",
        sa.Column("root_id", ID, primary_key=True, autoincrement=False),
        *_columns(ID, "writes unplaced"),
        *_columns(TEXT, "sources told"),
    )


def _make_curve_tables() -> sa.Table:
    op.create_table(
        "rl_chunk",
        *_columns(ID, "run_id strand seq digest"),
        *_columns(sa.LargeBinary(), "data"),
        sa.PrimaryKeyConstraint("run_id", "strand", "seq", name="pk_rl_chunk"),
    )
    op.create_table(
        "rl_tail",
        sa.Column("run_id", ID, primary_key=True, autoincrement=False),
        *_columns(TEXT, "held_back", nullable=True),
        *_columns(TEXT, "progress"),
    )
    op.create_table(
        "rl_divergence",
        *_columns(ID, "run_id key_id"),
        *_columns(REAL, "step", nullable=True),
        sa.PrimaryKeyConstraint("run_id", "key_id", name="pk_rl_divergence"),
        sqlite_with_rowid=False,
    )
    series = op.create_table(
        "rl_series",
        *_columns(ID, "run_id key_id"),
        *_columns(TEXT, "axis rule"),
        *_columns(ID, "points superseded"),
        *_columns(REAL, "last_step"),
        *_columns(REAL, "last_epoch final lowest highest mean diverged_at", nullable=True),
        *_columns(TEXT, "strands", nullable=True),
        *_columns(TEXT, "thinned"),
        *_columns(sa.LargeBinary(), "fold", nullable=True),
        *_columns(ID, "lender_id", nullable=True),
        sa.PrimaryKeyConstraint("run_id", "key_id", name="pk_rl_series"),
    )
    op.create_index("ix_series_key", "rl_series", ["key_id", "run_id"])
    return series


def _carry_curves_over(series: sa.Table) -> None:
    """Format 1 had a row for each thinned point. They stand in until the files are read again."""
    database = op.get_bind()
    runs = database.scalars(sa.text("SELECT DISTINCT run_id FROM rl_curve ORDER BY run_id")).all()
    points = sa.text(
        "SELECT run_id, key_id, step, value FROM rl_curve WHERE run_id BETWEEN :low AND :high "
        "ORDER BY run_id, key_id, seq"
    )
    for start in range(0, len(runs), RUNS_AT_ONCE):
        some = runs[start : start + RUNS_AT_ONCE]
        found = database.execute(points, {"low": some[0], "high": some[-1]}).all()
        curves = groupby(found, key=lambda row: (row[0], row[1]))
        rows = [_series_row(*ids, [(x, y) for *_, x, y in own]) for ids, own in curves]
        database.execute(sa.insert(series), rows)
    if database.dialect.name == "sqlite":
        op.execute("DROP VIEW IF EXISTS curves")
    else:
        # Analysts' own views may hang on this one, so it is only turned away from the old table.
        op.execute(
            "CREATE OR REPLACE VIEW curves AS SELECT s.run_id, k.key, s.last_step AS step, "
            "s.final AS value FROM rl_series s JOIN rl_key k ON k.id = s.key_id"
        )
    op.drop_table("rl_curve")


def _series_row(run: int, key: int, points: list[tuple[float, float | None]]) -> dict[str, Any]:
    known = [y for _, y in points if y is not None]
    words: dict[float | None, str] = {math.inf: "Infinity", -math.inf: "-Infinity"}
    return {
        "run_id": run,
        "key_id": key,
        "axis": "step",
        "rule": "log",
        "points": len(points),
        "superseded": 0,
        "last_step": points[-1][0],
        "final": points[-1][1],
        "lowest": min(known, default=None),
        "highest": max(known, default=None),
        "thinned": json.dumps([[x, words.get(y, y)] for x, y in points], separators=(",", ":")),
    }


def _find_divergences() -> None:
    """A least or greatest value that is infinite does not say how the curve ended."""
    op.execute(
        "INSERT INTO rl_divergence (run_id, key_id) "
        "SELECT m.run_id, m.key_id FROM rl_metric m JOIN rl_key k ON k.id = m.key_id "
        "WHERE (m.value IS NULL OR abs(m.value) > 1.7976931348623157e308) "
        "AND substr(k.key, length(k.key) - 3) NOT IN ('\\:min', '\\:max') "
        "AND substr(k.key, length(k.key) - 4) <> '\\:last'"
    )


def _owe_a_scrub() -> None:
    """Format 1 let secrets through. An index that was ever used owes all steps of the scrub."""
    op.create_table(
        "rl_scrub_step",
        sa.Column("step", ID, nullable=False),
        sa.PrimaryKeyConstraint("step", name="pk_rl_scrub_step"),
        sqlite_with_rowid=False,
    )
    op.execute(
        "INSERT INTO rl_scrub_step (step) "
        "SELECT step FROM (SELECT 1 AS step UNION SELECT 2 UNION SELECT 3) AS steps "
        "WHERE EXISTS (SELECT 1 FROM rl_root) OR EXISTS (SELECT 1 FROM rl_key)"
    )


def _add_percentile() -> None:
    """For `runlens sql`, which turns `percentile(x, p)` into `percentile(point(x, p))`.

    Only `array_append` gathers values in linear time, and it takes one argument.
    """
    if op.get_context().dialect.name != "postgresql":
        return
    op.execute(
        """CREATE FUNCTION rl_percentile(pairs point[]) RETURNS double precision
        LANGUAGE plpgsql IMMUTABLE AS $$
        DECLARE p double precision = (SELECT min(pair[1]) FROM unnest(pairs) pair);
        BEGIN
            IF p NOT BETWEEN 0 AND 100 THEN
                RAISE EXCEPTION 'percentile(x, p) takes p from 0 to 100';
            END IF;
            RETURN (SELECT percentile_cont(p / 100) WITHIN GROUP (ORDER BY pair[0])
                FROM unnest(pairs) pair);
        END $$"""
    )
    op.execute(
        "CREATE AGGREGATE percentile(point) "
        "(sfunc = array_append, stype = point[], finalfunc = rl_percentile)"
    )
