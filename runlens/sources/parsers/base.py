"""What a parser of a growing file does.

A parser turns bytes into points in the order written, and can go on later from where it stopped.
Where the file was cut into reads must never show in the points, the facts or the faults. Resumes,
gaps and figures are not its concern.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, BinaryIO, NamedTuple

from runlens.series.points import Points

BLOCK_BYTES = 2**20  # about how much of a file to hold at a time
MOST_KEYS = 10_000  # in one file
TOO_MANY_KEYS = f"it has more than {MOST_KEYS:,} keys"
_FAULTS_NAMED = 5


class Piece(NamedTuple):
    """The next points of one key. `axis` is what the file calls their steps, the same each time."""

    key: str
    axis: str
    points: Points


@dataclass
class Cursor:
    """How far a file has been read. It is kept in the index as JSON, so it must stay small."""

    offset: int = 0  # where the last whole record ended
    state: dict[str, Any] = field(default_factory=dict)  # the parser's own, such as the header
    # What the file says besides its curves, for the source. Secrets in it are masked between reads.
    facts: dict[str, Any] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
    fault_count: int = 0

    def skipped(self, message: str) -> None:
        """Names a bad record that was passed over, as in "line 7 is not a JSON object"."""
        self.fault_count += 1
        if len(self.faults) < _FAULTS_NAMED:
            self.faults.append(message)


class StartOverError(Exception):
    """New records change the meaning of earlier ones, as another axis or decimal mark does.

    The points so far are dropped, and a new parser reads from the start with this `state`.
    """

    def __init__(self, state: dict[str, Any]) -> None:
        self.state = state


class Parser(ABC):
    """Raises BadInputError if the file as a whole makes no sense, which costs all its curves."""

    def __init__(self, cursor: Cursor) -> None:
        self.cursor = cursor

    @abstractmethod
    def pieces(self, file: BinaryIO, size: int) -> Iterator[Piece]:
        """The whole records between the cursor and `size`, a block at a time.

        It seeks where it needs to, reads nothing past `size`, and leaves the cursor after them.
        """

    def unended(self, file: BinaryIO, size: int) -> list[Piece]:
        """After `pieces`: a last line with no line end, if it parses and has every cell.

        It is called on a copy of the cursor, and so may change it.
        """
        return []
