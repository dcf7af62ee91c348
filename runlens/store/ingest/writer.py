"""A pass's writer. What it takes to write is imported only when there is something to write."""

from __future__ import annotations

from collections.abc import Sequence

from runlens.model.problems import Problem
from runlens.store import schema
from runlens.store.ingest.pass_context import PassContext
from runlens.store.ingest.units import UnitKey, UnitReading
from runlens.store.root_writing import count_write

_WHOLE_PASS = UnitKey(b"", b"\0pass")  # no real part has a NUL in its name


class RootWriter(PassContext):
    """Writes one root's units, for the length of one pass."""

    def write(self, readings: Sequence[UnitReading], forgotten: Sequence[UnitKey] = ()) -> None:
        """Call this inside a transaction."""
        from runlens.store.ingest.batch import Batch

        Batch(self, readings, forgotten).write()
        count_write(self.connection, self.root_id)

    def set_pass_problems(self, problems: Sequence[Problem]) -> None:
        """Records the problems that no unit has a row for, such as a plugin that cannot be loaded."""
        unit_id = _WHOLE_PASS.id(self.root_id)
        had_any = self.connection.rows(f"SELECT 1 FROM rl_problem WHERE unit_id = {unit_id:d}")
        if problems or had_any:
            from runlens.store.ingest.problems import Problems

            before = Problems(self.connection, self.root_id, self.root_path, [unit_id])
            with self.connection.transaction():
                rows = before.rows(unit_id, None, problems, {}, {})
                self.connection.replace(schema.problem, [unit_id], rows)
                count_write(self.connection, self.root_id)
