"""What the batches of one pass share."""

from __future__ import annotations

from runlens.store.ingest.run_rows import RunRows
from runlens.store.writing import WriteConnection


class Tally:
    def __init__(self) -> None:
        self.added = self.removed = 0
        self.updated: set[int] = set()
        # A directory began or ceased to stand for a part of these.
        self.part_owners: set[str] = set()


class PassContext:
    def __init__(self, connection: WriteConnection, root_id: int, root_path: str) -> None:
        self.connection = connection
        self.root_id = root_id
        self.root_path = root_path
        self.run_rows = RunRows(connection)
        self.tally = Tally()
