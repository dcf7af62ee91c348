"""Streams the runs of `ls` in a format for programs."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial

from runlens.answers.rows import Batches, RowBatches, rows_in, rows_of
from runlens.cli.output import (
    print_lines,
    say,
)
from runlens.model.values import original_path
from runlens.query.asking import all_notes
from runlens.query.cells import fetch_columns
from runlens.query.filter.selection import Selection
from runlens.query.filter.unneeded import unsafe_to_delete
from runlens.query.questions.ls import Listing
from runlens.query.sharing import Sharing
from runlens.query.streaming import pieces
from runlens.render.data import WRITERS
from runlens.render.text import one_line, plural


def print_data(
    selecting: AbstractContextManager[Selection],
    listing_of: Callable[[Selection], Listing],
    limit: int | None,
    format: str,
) -> None:
    """Write the rows of one state of the index as they are read, and then their notes."""
    write = _print_paths if format == "paths" else partial(WRITERS[format], sys.stdout)
    with selecting as selection, Sharing(selection.database) as sharing:
        selection.database.spare_memory()
        listing = listing_of(selection)
        batches: Batches
        if format == "paths":
            columns, batches = ["path"], RowBatches(zip(_paths(listing, limit)), 1)
        else:
            columns, batches = listing.stream(sharing, limit)
        if not selection.database.holds_up_writers():
            write(columns, batches)
            say(*all_notes(selection))
            return
        # A pager would keep every sync waiting, and a loop that tags each run would wait for itself.
        batches, notes = _read_ahead(batches, len(columns)), all_notes(selection)
    write(columns, batches)
    say(*notes)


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
