"""`runlens ls`."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Annotated, Literal

from runlens.answers.rows import Batches, RowBatches, Rows, rows_in, rows_of
from runlens.cli import options
from runlens.cli.options import (
    Db,
    Filter,
    Limit,
    ShowSql,
    Since,
    StaleAfter,
)
from runlens.cli.output import (
    print_lines,
    print_rows,
    print_sql,
    say,
    table_limit,
)
from runlens.model.values import original_path
from runlens.query.asking import Asker, all_notes
from runlens.query.cells import fetch_columns
from runlens.query.filter.selection import Selection
from runlens.query.filter.unneeded import unsafe_to_delete
from runlens.query.questions.ls import Listing
from runlens.query.sharing import Sharing
from runlens.query.streaming import pieces
from runlens.render.data import WRITERS
from runlens.render.text import one_line, plural


def ls(
    filter: Filter = None,
    columns: Annotated[
        list[str] | None,
        options.key_list("--columns", "-c", help="Columns, params or metrics, by name or glob."),
    ] = None,
    sort: options.Sort = None,
    limit: Limit = None,
    at: options.At = None,
    since: Since = None,
    stale_after: StaleAfter = None,
    show_sql: ShowSql = False,
    format: Annotated[
        Literal["table", "json", "jsonl", "csv", "markdown", "paths"], options.FORMAT
    ] = "table",
    db: Db = None,
) -> None:
    """List runs, newest first, with the params that vary among them."""
    chosen, order = "path" if format == "paths" else options.joined(columns), options.joined(sort)

    def ask(selection: Selection) -> Rows:
        listing = Listing(selection, chosen, order)
        selection.notes += [] if show_sql else listing.leave_out_sweeps()
        most = table_limit(limit, format, show_sql)
        return listing.rows(most, for_people=not show_sql, counted=not show_sql)

    def stream(selection: Selection, sharing: Sharing) -> tuple[list[str], Batches]:
        listing = Listing(selection, chosen, order)
        if format == "paths":
            return ["path"], RowBatches(zip(_paths(listing, limit)), 1)
        return listing.stream(sharing, limit)

    with Asker(db) as asker:
        if format not in ("table", "markdown") and not show_sql:
            write = _print_paths if format == "paths" else partial(WRITERS[format], sys.stdout)
            say(*_pour(asker.selecting(filter, since, stale_after, at), stream, write))
            return
        rows = asker.ask(ask, filter, since, stale_after, at)
    if show_sql:
        print_sql(rows.sql or "")
    else:
        print_rows(rows, format, limit=limit, noun="runs", which="first" if sort else "newest")


def _pour(
    selecting: AbstractContextManager[Selection],
    stream: Callable[[Selection, Sharing], tuple[list[str], Batches]],
    write: Callable[[Sequence[str], Batches], None],
) -> list[str]:
    """Write the rows of one state of the index as they are read, and return their notes."""
    with selecting as selection, Sharing(selection.database) as sharing:
        selection.database.spare_memory()
        columns, batches = stream(selection, sharing)
        if not selection.database.holds_up_writers():
            write(columns, batches)
            return all_notes(selection)
        # A pager would keep every sync waiting, and a loop that tags each run would wait for itself.
        batches, notes = _read_ahead(batches, len(columns)), all_notes(selection)
    write(columns, batches)
    return notes


def _read_ahead(batches: Batches, width: int) -> Batches:
    """The same rows, all read before this returns. They wait on disk if they are many."""
    import pickle

    from runlens.system.spool import Spool

    spool = Spool()
    places = [
        (spool.add(data), len(data)) for data in map(pickle.dumps, batches.converted(rows_of))
    ]
    return RowBatches((row for place in places for row in pickle.loads(spool.read(*place))), width)


def _paths(listing: Listing, limit: int | None) -> Iterator[str]:
    """The paths that are safe to hand to another command. The selection gets notes on the others."""
    ids, selection = listing.ordered_ids(limit), listing.selection
    unsafe = unsafe_to_delete(selection.database, set(ids)) if selection.asks_for_unneeded else {}
    homeless, held_back = 0, Counter(unsafe.values())
    for some in pieces(ids):
        (paths,) = fetch_columns(selection.database, some, listing.chosen)
        for run_id, path in zip(some, paths, strict=True):
            if run_id in unsafe:
                continue
            if not path:
                homeless += 1
            elif path.splitlines() != [path]:
                held_back["a line break in its path would make two paths of it"] += 1
            else:
                yield path
    if homeless:
        selection.notes.append(f"Left out {homeless:,} with no directory of their own.")
    selection.notes += [f"Held back {plural(n, 'folder')}: {why}." for why, n in held_back.items()]


def _print_paths(_: Sequence[str], batches: Batches) -> None:
    paths = (path for (path,) in rows_in(batches))
    if sys.stdout.isatty() or not hasattr(sys.stdout, "buffer"):
        print_lines(map(one_line, paths))
    else:
        sys.stdout.buffer.writelines(os.fsencode(original_path(path)) + b"\n" for path in paths)
