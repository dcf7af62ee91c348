"""The answer to a question."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from runlens.model.errors import RunlensError
from runlens.model.lookalikes import MARKED_TYPES, unmarked
from runlens.model.times import Moment

Row = dict[str, Any]

if TYPE_CHECKING:
    # Python 3.11's own TypeVar takes no default. Type checkers bring this module with them.
    from typing_extensions import TypeVar

    RowT = TypeVar("RowT", bound=Mapping[str, Any], default=Row)
else:
    from typing import TypeVar

    RowT = TypeVar("RowT")

T = TypeVar("T")


class Coded:
    """A column whose values repeat: the distinct values, and each row's place among them."""

    def __init__(self, places: Sequence[int], values: Sequence[Any]) -> None:
        self.places, self.values = places, values

    def through(self, convert: Callable[[Sequence[Any]], Iterable[Any]]) -> list[Any]:
        """Each row's value as `convert` makes it, which sees each distinct value once."""
        converted = list(convert(self.values))
        return [converted[place] for place in self.places]


# Some rows, at least one, as the values of each column. Work on a whole column can be left to C.
Column = Sequence[Any] | Coded
Batch = Sequence[Column]
FEWEST_IN_BATCH, _MOST_IN_BATCH, _CELLS_IN_BATCH = 100, 1000, 50_000


def batch_size(width: int) -> int:
    """How many rows of so many columns make a batch."""
    return min(max(_CELLS_IN_BATCH // (width or 1), FEWEST_IN_BATCH), _MOST_IN_BATCH)


class Batches(Protocol):
    """A table's rows, to be gone through once."""

    def converted(self, convert: Callable[[Batch], T]) -> Iterator[T]:
        """What `convert` makes of each batch in turn. It may be pickled, and run on other cores."""


class RowBatches:
    """Batches from rows that are read one at a time."""

    def __init__(self, rows: Iterable[Sequence[Any]], width: int) -> None:
        self._rows, self._size = iter(rows), batch_size(width)

    def converted(self, convert: Callable[[Batch], T]) -> Iterator[T]:
        while batch := list(zip(*islice(self._rows, self._size), strict=True)):
            yield convert(batch)


def values_of(column: Column) -> Sequence[Any]:
    if not isinstance(column, Coded):
        return column
    values = column.through(list)
    is_mutable = any(isinstance(value, (list, dict)) for value in column.values)
    return list(map(copy, values)) if is_mutable else values  # no two rows share a list


def rows_in(batches: Batches) -> Iterator[tuple[Any, ...]]:
    for rows in batches.converted(rows_of):
        yield from rows


def rows_of(batch: Batch) -> list[tuple[Any, ...]]:
    return list(zip(*map(values_of, batch), strict=True))


class TypedStream(NamedTuple):
    """Rows that are read a batch at a time. A column's type is int, float, bool, time or text."""

    columns: Sequence[str]
    types: Sequence[str]
    batches: Batches


class TableHints:
    """What only a table for people needs to know about some rows. It is not part of the API."""

    def __init__(self) -> None:
        self.droppable: list[str] = []  # the columns that a narrow table gives up, first to last
        self.hidden: list[str] = []  # the columns that only the data formats keep
        self.metrics: list[str] = []  # those that groups show, the last to be dropped first
        self.remarks: list[str | None] = []  # what a table adds to each row's status
        self.marked: dict[int, Row] = {}  # by row number, the values that `unmark` took out


class Rows(list[RowT]):
    """A list of dicts that also has `columns`, `notes` for the reader, and `total` before a limit."""

    def __init__(
        self,
        columns: Sequence[str],
        rows: Iterable[RowT] = (),
        *,
        total: int | None = None,
        notes: Iterable[str] = (),
    ) -> None:
        super().__init__(rows)
        self.columns = list(columns)
        self._total: int | Callable[[], int] = len(self) if total is None else total
        self.notes = list(notes)
        self.sql: str | None = None  # the question as SQL over the public views
        self._hints = TableHints()

    @property
    def total(self) -> int:
        if callable(self._total):
            self._total = self._total()
        return self._total

    @total.setter
    def total(self, count: int) -> None:
        self._total = count

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_total": self.total}

    def _repr_html_(self) -> str:
        from runlens.answers.notebook import html_table

        return html_table(self.columns, self, max(self.total, len(self)), self.notes)

    def to_pandas(self) -> Any:
        """A DataFrame, with times as UTC timestamps."""
        try:
            import pandas
        except ImportError:
            raise RunlensError("to_pandas() needs pandas: pip install pandas") from None
        frame = pandas.DataFrame(self, columns=self.columns)
        for column in self.columns:
            if any(isinstance(row.get(column), Moment) for row in self):
                frame[column] = pandas.to_datetime(frame[column], utc=True, format="ISO8601")
        return frame


def hints_of(rows: Rows[Any]) -> TableHints:
    """The rows' hints, to read or to set. This is a function so that `Rows` gains no attribute."""
    return rows._hints  # noqa: SLF001


def unmark(rows: Rows[Any]) -> None:
    """Make the rows' marked params plain values, and keep the marked ones for a table."""
    for at, row in enumerate(rows):
        if not MARKED_TYPES.isdisjoint(map(type, row.values())):
            found = {label: value for label, value in row.items() if type(value) in MARKED_TYPES}
            hints_of(rows).marked[at] = found
            row.update({label: unmarked(value) for label, value in found.items()})


def defer_total(rows: Rows[Any], count: Callable[[], int]) -> None:
    """Has `total` call `count` when it is first read."""
    rows._total = count  # noqa: SLF001


def reshaped(answer: Rows[Any], columns: Sequence[str], rows: Iterable[RowT]) -> Rows[RowT]:
    """Other columns and rows, with the total, notes and SQL of `answer`."""
    shaped = Rows(columns, rows, total=answer.total, notes=answer.notes)
    shaped.sql = answer.sql
    if len(shaped) == len(answer):
        hints_of(shaped).marked = hints_of(answer).marked
    return shaped
