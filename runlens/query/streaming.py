"""The values of any number of runs, a piece at a time, so that memory stays flat."""

from __future__ import annotations

import marshal
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import IO, Any, NamedTuple, TypeVar

from runlens.answers.rows import Batch, Column, batch_size
from runlens.query.cells import ByKey, fetch_columns, fetch_metrics
from runlens.query.filter.terms import ColumnTerm, MetricTerm, ParamTerm, TagTerm, Term
from runlens.query.packed_params import Packed, fetch_packed, param_columns
from runlens.query.sharing import Sharing
from runlens.store.reading import ReadConnection

T = TypeVar("T")

RUNS_AT_ONCE = 500

Stored = tuple[Packed, ByKey]  # the params and metrics of a piece's runs


def pieces(run_ids: Sequence[int], size: int | None = None) -> Iterator[list[int]]:
    size = size or RUNS_AT_ONCE
    return (list(run_ids[start : start + size]) for start in range(0, len(run_ids), size))


def fetch_stored(
    database: ReadConnection,
    run_ids: Sequence[int],
    params: Sequence[int] | None = None,
    metrics: Sequence[int] | None = None,
) -> Stored:
    return fetch_packed(database, run_ids, params), dict(fetch_metrics(database, run_ids, metrics))


class Shelf:
    """Keeps pieces that were read once, since reading them back is ten times as fast.

    The first is held in memory, and the others in a temporary file while there is room for it.
    """

    def __init__(self) -> None:
        self._first: list[bytes] = []
        self._file: IO[bytes] | None = None
        self._sizes: list[int] = []
        self._has_room = True

    def add(self, data: bytes) -> None:
        if not self._first:
            self._first.append(data)
        elif self._has_room and not self._written(data):
            # Give the room back, since the output may need it.
            self._sizes, self._has_room = [], False
            if self._file:
                self._file.close()

    def _written(self, data: bytes) -> bool:
        import tempfile

        with suppress(OSError):
            if self._file is None:
                self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            self._sizes.append(self._file.write(data))
            return self._sizes[-1] == len(data)
        return False

    def __iter__(self) -> Iterator[bytes | None]:
        """Each piece in turn, and after those None without end."""
        yield from self._first
        if self._file and self._sizes:
            self._file.seek(0)
            yield from map(self._file.read, self._sizes)
        while True:
            yield None


class _Layout(NamedTuple):
    """The columns that a helper can read itself, by their places: key ids, or names in `runs`."""

    params: dict[int, int]
    metrics: dict[int, int]
    facts: dict[int, str]
    has_every_key: bool


class RunBatches:
    """The terms' values for the runs, in order.

    An export names all the runs' keys, and has None for a run without tags.
    """

    def __init__(
        self,
        sharing: Sharing,
        run_ids: Sequence[int],
        terms: Sequence[Term],
        shelf: Shelf | None = None,
        *,
        is_export: bool = False,
    ) -> None:
        self._sharing, self._run_ids, self._shelf = sharing, run_ids, shelf or Shelf()
        self._is_export = is_export
        placed = list(enumerate(terms))
        self._layout = layout = _Layout(
            {at: term.key_id for at, term in placed if type(term) is ParamTerm},
            {at: term.key_id for at, term in placed if type(term) is MetricTerm},
            {at: term.key for at, term in placed if type(term) is ColumnTerm},
            has_every_key=is_export,
        )
        taken = {*layout.params, *layout.metrics, *layout.facts}
        self._others = {at: term for at, term in placed if at not in taken}

    def converted(self, convert: Callable[[Batch], T]) -> Iterator[T]:
        calls = (
            (ids, self._layout, kept, self._other_columns(ids), convert)
            for ids, kept in zip(pieces(self._run_ids), self._shelf, strict=False)
        )
        for results in self._sharing.map(_convert_piece, calls):
            yield from results

    def _other_columns(self, ids: list[int]) -> dict[int, Sequence[Any]]:
        """Tags, aliases and the values of `--at`, which only this process may know how to find."""
        terms = list(self._others.values())
        found = fetch_columns(self._sharing.database, ids, terms, plain=True)
        for at, term in enumerate(terms):
            if self._is_export and isinstance(term, TagTerm):
                found[at] = [tags or None for tags in found[at]]
        return dict(zip(self._others, found, strict=True))


def _convert_piece(
    database: ReadConnection,
    run_ids: list[int],
    layout: _Layout,
    kept: bytes | None,
    others: dict[int, Sequence[Any]],
    convert: Callable[[Batch], T],
) -> list[T]:
    params, metrics = list(layout.params.values()), list(layout.metrics.values())
    wanted = () if layout.has_every_key else (params, metrics)
    packed, numbers = marshal.loads(kept) if kept else fetch_stored(database, run_ids, *wanted)
    facts = [ColumnTerm(name, name) for name in layout.facts.values()]
    whole = others | dict(zip(layout.facts, fetch_columns(database, run_ids, facts), strict=True))
    width, results = len(whole) + len(params) + len(metrics), []
    for start in range(0, len(run_ids), size := batch_size(width)):
        ids = run_ids[start : start + size]
        coded, nothing = param_columns(packed, ids, set(params)), (None,) * len(ids)
        columns: dict[int, Column] = {at: own[start : start + size] for at, own in whole.items()}
        columns |= {at: coded.get(key_id, nothing) for at, key_id in layout.params.items()}
        for at, key_id in layout.metrics.items():
            columns[at] = list(map(numbers[key_id].get, ids)) if key_id in numbers else nothing
        results.append(convert([columns[at] for at in range(width)]))
    return results
