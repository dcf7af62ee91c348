"""`failures`: failed and killed runs gathered by cause, and what sets each cause's runs apart."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING, Any

from runlens.answers.rows import Rows, reshaped
from runlens.query.cells import limited_answer
from runlens.query.filter import relations
from runlens.query.filter.selection import Selection
from runlens.query.naming import name_runs, namings
from runlens.query.param_values import ids_of
from runlens.query.population import Population
from runlens.query.questions.failures_retries import ENDED, later_completions
from runlens.query.questions.failures_suspects import Suspects
from runlens.query.statement import Sql

if TYPE_CHECKING:
    from runlens.answers.failures import Cause, Completed, FailureRow, Suspect

# Killed work seldom leaves an error. It is then named by its status, apart from failures with none.
_CAUSE = (
    "coalesce(r.error_signature, CASE r.status WHEN 'interrupted' THEN 'interrupted' "
    "WHEN 'cancelled' THEN 'killed or cancelled' END)"
)
_NO_SUSPECT: Suspect = {
    "suspect_key": None,
    "suspect_value": None,
    "suspect_failed": None,
    "suspect_failed_of": None,
    "suspect_others": None,
    "suspect_others_of": None,
    "suspect_op": None,
}
_NOT_COMPLETED: Completed = {"completed_since": 0, "completed_as": None, "completed_as_id": None}


def no_status_notes(count: int) -> list[str]:
    runs, them = ("1 run records", "it") if count == 1 else (f"{count:,} runs record", "they")
    return [f"{runs} no status, so runlens cannot tell whether {them} failed"] if count else []


class Failures:
    """`together` treats all failures as one cause, which finds a bad node whose errors vary.

    `among` narrows the failures, but not the runs that they are compared with.
    """

    def __init__(
        self, selection: Selection, *, together: bool = False, among: Selection | None = None
    ) -> None:
        self.among = among
        self.selection, self.database = selection, selection.database
        self.population = Population(selection)
        self.cause = "CAST(NULL AS TEXT)" if together else _CAUSE

    def causes(self, limit: int | None) -> Rows[Cause]:
        """The causes alone. This is quick, since it reads no params."""
        causes = limited_answer(self.selection, self._statement, limit)
        name_runs(self.database, causes, "example_id", "example")
        return reshaped(causes, [*causes.columns, "label"], causes)

    def rows(self, limit: int | None) -> Rows[FailureRow]:
        causes = self.causes(limit)
        self.selection.notes += self._doubts()
        members = self.members({cause["error_signature"] for cause in causes})
        ids = {cause: list(ends) for cause, ends in members.items()}
        suspects = Suspects(self.selection, self._other_ids()).of(ids) if ids else {}
        completed = self._completed(members)
        rows: list[FailureRow] = [
            {
                **cause,
                **suspects.get(cause["error_signature"], _NO_SUSPECT),
                **completed.get(cause["error_signature"], _NOT_COMPLETED),
            }
            for cause in causes
        ]
        # Keys are in the order in which they were added, so that no column of a CSV file moves.
        *counts, op = _NO_SUSPECT
        columns = [*causes.columns[:-1], *counts, "label", op, *_NOT_COMPLETED]
        return reshaped(causes, columns, rows)

    def members(self, causes: set[str | None]) -> dict[str | None, dict[int, Any]]:
        """For each of those causes, when each of its runs ended, oldest first."""
        sql, members = self.selection.new_sql(), defaultdict[str | None, dict[int, Any]](dict)
        for cause, run, end in self.database.rows(
            f"SELECT {self.cause}, r.id, {ENDED} FROM runs r WHERE {self._failed(sql)} "
            "ORDER BY 3 NULLS FIRST, 2",
            sql.params,
        ):
            if cause in causes:
                members[cause][run] = end
        return members

    def _other_ids(self) -> list[int]:
        sql = self.selection.new_sql()
        statement = f"SELECT r.id FROM runs r WHERE {self._others(sql)}"
        return ids_of(self.database, statement, sql.params)

    def _completed(self, members: dict[str | None, dict[int, Any]]) -> dict[str | None, Completed]:
        ends = {run: end for own in members.values() for run, end in own.items()}
        later = later_completions(self.selection, ends)
        retries = {c: [later[run] for run in own if run in later] for c, own in members.items()}
        names = namings(self.database, (own[-1] for own in retries.values() if own))
        return {
            cause: {
                "completed_since": len(own),
                "completed_as": names[own[-1]].name,
                "completed_as_id": own[-1],
            }
            for cause, own in retries.items()
            if own
        }

    def _doubts(self) -> list[str]:
        """Notes on the runs that may have failed, for all that their files say."""
        sql = self.selection.new_sql()
        silent = relations.looks_dead(sql, self.selection.stale_after_s)
        ((unknown, dead),) = self.database.rows(
            "SELECT count(CASE WHEN r.status = 'unknown' THEN 1 END), "
            f"count(CASE WHEN {silent} AND NOT {relations.known_dead()} THEN 1 END) FROM runs r "
            f"WHERE r.status IN ('unknown', 'pending', 'running') AND {self.population.where(sql)}",
            sql.params,
        )
        notes = no_status_notes(unknown)
        if dead:
            runs = "1 silent run looks" if dead == 1 else f"{dead:,} silent runs look"
            notes.append(f"{runs} dead, with no proof to count here: see `runlens ls dead`")
        return notes

    def _failed(self, sql: Sql) -> str:
        killed = relations.killed(sql, self.selection.stale_after_s)
        among = f" AND {self.among.where(sql)}" if self.among else ""
        return f"(r.status = 'failed' OR {killed}) AND {self.population.where(sql)}{among}"

    def _others(self, sql: Sql) -> str:
        # `since` is ignored here. Otherwise a night on which every run failed would leave no runs
        # to compare with.
        chosen = self.population.where(sql, of_any_age=True)
        killed = relations.killed(sql, self.selection.stale_after_s)
        # Naming the statuses lets their index answer for complete runs, without reading their rows.
        return f"r.status IN ('complete', 'running', 'interrupted') AND NOT {killed} AND {chosen}"

    def _statement(self, sql: Sql, total: str, cut: str) -> str:
        return (
            f"WITH failed AS (\n  SELECT r.id, {self.cause} AS cause, "
            f"{ENDED} AS at,\n"
            f"    row_number() OVER (PARTITION BY {self.cause} "
            "ORDER BY coalesce(r.finished_at, r.last_activity_at) DESC NULLS LAST, "
            "r.name, r.root_id) AS place\n"
            f"  FROM runs r WHERE {self._failed(sql)}\n), causes AS (\n"
            "  SELECT cause, count(*) AS n, min(at) AS first_at, max(at) AS last_at,\n"
            "    min(CASE WHEN place = 1 THEN id END) AS latest FROM failed GROUP BY cause\n)\n"
            "SELECT c.cause AS error_signature, c.n, c.first_at, c.last_at, r.name AS example,\n"
            f"  r.id AS example_id, r.error_type, r.error_message, r.status{total}\n"
            "FROM causes c JOIN runs r ON r.id = c.latest\n"
            f"ORDER BY c.n DESC, c.last_at DESC NULLS LAST, c.cause NULLS LAST{cut}"
        )
