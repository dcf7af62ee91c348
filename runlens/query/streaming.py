"""The values of any number of runs, a piece at a time, so that memory stays flat."""

from __future__ import annotations

import marshal
import weakref
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import IO

from runlens.answers.rows import Batch, batch_size
from runlens.query.cells import ByKey, fetch_columns, fetch_metrics
from runlens.query.filter.terms import MetricTerm, ParamTerm, Term
from runlens.query.packed_params import Packed, fetch_packed, param_columns
from runlens.store.reading import Params, ReadConnection

RUNS_AT_ONCE = 500

Piece = tuple[list[int], Packed, ByKey]  # some runs, with their stored params and metrics


def packed_ids(database: ReadConnection, statement: str, params: Params) -> Sequence[int]:
    """The ids that a statement selects, in eight bytes each."""
    return array("q", (run_id for (run_id,) in database.stream(statement, params)[1]))


def cut(run_ids: Sequence[int], size: int) -> Iterator[list[int]]:
    return (list(run_ids[start : start + size]) for start in range(0, len(run_ids), size))


def pieces_of(
    database: ReadConnection, run_ids: Sequence[int], terms: Sequence[Term] | None = None
) -> Iterator[Piece]:
    """With `terms`, the pieces hold only the keys of those."""
    params, metrics = (
        None if terms is None else _stored(terms, kind) for kind in (ParamTerm, MetricTerm)
    )
    for ids in cut(run_ids, RUNS_AT_ONCE):
        yield ids, fetch_packed(database, ids, params), dict(fetch_metrics(database, ids, metrics))


def _stored(terms: Sequence[Term], kind: type[Term]) -> list[int]:
    return [term.key_id for term in terms if type(term) is kind]


def kept_pieces(
    database: ReadConnection, run_ids: Sequence[int], *, spools: bool
) -> Iterable[Piece]:
    """Pieces that can be gone through again. Unless it `spools`, they are all held in memory."""
    if spools and len(run_ids) > 4 * RUNS_AT_ONCE:
        return _SpooledPieces(database, run_ids)
    return list(pieces_of(database, run_ids))


class _SpooledPieces:
    """They wait in a temporary file, which is ten times as fast as asking the index again."""

    def __init__(self, database: ReadConnection, run_ids: Sequence[int]) -> None:
        import tempfile

        self._database, self._run_ids = database, run_ids
        self._file: IO[bytes] | None = None
        self._sizes: list[int] = []
        with suppress(OSError):
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)

    def __iter__(self) -> Iterator[Piece]:
        if self._file:
            self._file.seek(0)
            for size in self._sizes:
                yield marshal.loads(self._file.read(size))
        for piece in pieces_of(self._database, self._run_ids[len(self._sizes) * RUNS_AT_ONCE :]):
            self._keep(marshal.dumps(piece))
            yield piece

    def _keep(self, data: bytes) -> None:
        if self._file is None:
            return
        with suppress(OSError):
            if self._file.write(data) == len(data):
                self._sizes.append(len(data))
                return
        # The temporary folder is full, so give its room back and ask the index again after all.
        self._file.close()
        self._file, self._sizes = None, []


def batches_from(
    database: ReadConnection, pieces: Iterable[Piece], terms: Sequence[Term]
) -> Iterator[Batch]:
    """The terms' values. What is not a stored param or metric is fetched for each batch."""
    params = set(_stored(terms, ParamTerm))
    others = [term for term in terms if type(term) is not ParamTerm]
    absent: ByKey = {key_id: {} for key_id in _stored(terms, MetricTerm)}  # or each is sought again
    for piece_ids, packed, metrics in pieces:
        fetched: tuple[ByKey, ByKey] = {}, absent | metrics
        for ids in cut(piece_ids, batch_size(len(terms))):
            coded, nothing = param_columns(packed, ids, params), (None,) * len(ids)
            rest = iter(fetch_columns(database, ids, others, fetched, plain=True))
            yield [
                coded.get(term.key_id, nothing) if type(term) is ParamTerm else next(rest)
                for term in terms
            ]


def read_ahead(batches: Iterable[Batch]) -> Iterator[Batch]:
    """The same batches, all read before this returns. They wait on disk if they are many."""
    import pickle

    from runlens.system.spool import Spool

    spool = Spool()
    places = [(spool.add(data), len(data)) for data in map(pickle.dumps, batches)]
    return (pickle.loads(spool.read(*place)) for place in places)
