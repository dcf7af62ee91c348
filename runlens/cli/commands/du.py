"""`runlens du`."""

from typing import Annotated, Any

from runlens.answers.rows import Rows, reshaped
from runlens.api.index import Index
from runlens.cli.options import Db, Filter, Limit, RowFormat, Since, joined, key_list
from runlens.cli.output import print_rows, table_limit
from runlens.cli.sync_output import progress_bar
from runlens.render.text import spell_bytes


def du(
    filter: Filter = None,
    by: Annotated[
        list[str] | None, key_list("--by", help="Sum by sweep, params, columns or tag.")
    ] = None,
    limit: Limit = None,
    since: Since = None,
    format: RowFormat = "table",
    db: Db = None,
) -> None:
    """What runs take on disk, largest first. `du unneeded` is what could be freed."""
    with Index(db) as index, progress_bar() as progress:
        rows: Rows[Any] = index.du(
            filter, by=joined(by), limit=table_limit(limit, format), since=since, progress=progress
        )
    if format == "table":
        keys = rows.columns[:-2]
        size = "on disk" if "size" in keys else "size"
        sized = (row | {size: spell_bytes(row["bytes"])} for row in rows)
        rows = reshaped(rows, [size, "files", *keys], sized)
    noun = "groups" if by else "runs with a folder"
    print_rows(rows, format, limit=limit, noun=noun, which="largest")
