"""Short questions to the public views, in SQL that any supported database takes."""


def by_name(index, column="status"):
    return {row["name"]: row[column] for row in index.sql("SELECT * FROM runs")}


def run_row(index, name):
    (row,) = index.sql("SELECT * FROM runs WHERE name = :name", {"name": name})
    return row


def rows_of(index, view, name):
    query = f"SELECT v.* FROM {view} v JOIN runs r ON r.id = v.run_id WHERE r.name = :name"
    return index.sql(query, {"name": name})


def params(index, name):
    return {row["key"]: row["text"] for row in rows_of(index, "params", name)}


def metrics(index, name):
    return {row["key"]: row["value"] for row in rows_of(index, "metrics", name)}


def tags(index, name):
    return sorted(row["tag"] for row in rows_of(index, "tags", name))


def edges(index, kind="lineage"):
    """`stale` by (parent, child). An absent end is None."""
    names = {run_id: name for name, run_id in by_name(index, "id").items()}
    rows = index.sql("SELECT * FROM edges WHERE type = :kind", {"kind": kind})
    found = {(names.get(r["parent_id"]), names.get(r["child_id"])): r["stale"] for r in rows}
    assert len(found) == len(rows), "an edge is listed twice"
    return found


def names(rows):
    return [row["name"] for row in rows]
