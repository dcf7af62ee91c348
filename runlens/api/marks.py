"""`tag`, `note` and `set-aside`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from runlens.answers.rows import Rows
from runlens.api.ledger import open_ledger, require_name, signed
from runlens.model.errors import RunlensError, RunNotFoundError, UsageError
from runlens.model.marks import NOTE, SET_ASIDE, TAG, Mark
from runlens.model.masking import mask_text
from runlens.model.values import clean_text
from runlens.query.asking import Asker
from runlens.query.filter.lookup import RunRef, find_run
from runlens.query.filter.selection import Filter, Since
from runlens.query.questions.marks import marks_where
from runlens.store.marks.binding import by_digest, targets_of
from runlens.store.reading import ReadConnection, id_list

if TYPE_CHECKING:
    from runlens.answers.marks import MarkRow


class Marking:
    """One kind of mark, on the runs that are named or that a filter selects."""

    def __init__(
        self,
        asker: Asker,
        kind: str,
        text: str,
        runs: Sequence[RunRef],
        where: Filter = None,
        since: Since = None,
    ) -> None:
        self._asker, self._kind, self._runs = asker, kind, runs
        self._where, self._since = where, since
        self._value = mask_text(clean_text(text.strip()))
        self._notes = ["a secret was masked"] * (self._value != clean_text(text.strip()))
        if kind == TAG:
            require_name(self._value, "a tag")
        if kind == NOTE and not self._value:
            raise UsageError("the note is empty")
        if bool(runs) == bool(since or "".join(where or ()).strip()):
            raise UsageError("name the runs, or select them with --where FILTER, but not both")

    def _selected(self) -> list[int]:
        with self._asker.selecting(self._where, self._since) as selection:
            if self._runs:
                return [find_run(selection.database, run) for run in self._runs]
            sql = selection.new_sql()
            statement = f"SELECT r.id FROM runs r WHERE {selection.where(sql)}"
            found = [run for (run,) in selection.database.rows(statement, sql.params)]
            self._notes += selection.notes
        if not found:
            raise RunlensError("; ".join(["no run matches, so no mark was changed", *self._notes]))
        return found

    def _says_the_same(self, mark: Mark) -> bool:
        return mark.kind == self._kind and (self._kind == SET_ASIDE or mark.value == self._value)

    def _rows(self, test: str) -> Rows[MarkRow]:
        same = f"m.kind = :kind AND (m.kind = '{SET_ASIDE}' OR m.value = :value)"
        params = {"kind": self._kind, "value": self._value}
        return marks_where(self._asker.connection(), f"{same} AND {test}", params)

    def add(self) -> Rows[MarkRow]:
        run_ids, said = set(self._selected()), signed(self._kind, self._value)
        with open_ledger(self._asker) as ledger:
            targets = targets_of(ledger.connection, run_ids)
            if len(targets) < len(run_ids):
                raise RunlensError("the runs changed while waiting for the index: try again")
            alike = by_digest(ledger.connection, (target.digest for target in targets))
            old = {r: m for m, r in ledger.bound if r in run_ids and self._says_the_same(m)}
            ledger.bound = [
                (m, r) for m, r in ledger.bound if not (r in run_ids and self._says_the_same(m))
            ]
            for target in targets:
                before = old.get(target.id)
                mark = said._replace(
                    root=target.root,
                    name=target.name,
                    value=self._value or (before.value if before else ""),
                    digest=target.digest,
                    unfinished=target.unfinished,
                    has_twin=len(alike.get(target.digest, ())) > 1,
                )
                stands = before and before.value == mark.value and not before.rerun
                ledger.bound.append((before if before and stands else mark, target.id))
        if self._kind == SET_ASIDE:
            self._notes += _still_counted(self._asker.connection(), run_ids)
        return self._finished(self._rows(f"m.run_id IN ({id_list(run_ids)})"))

    def remove(self) -> Rows[MarkRow]:
        """Returns the marks that went. An orphan is named as `marks` lists it."""
        orphans = self._rows("m.run_id IS NULL")
        run_ids: set[int] = set() if self._runs else set(self._selected())
        gone: list[MarkRow] = []
        for run in self._runs:
            text = str(run).rstrip("/")
            own = [
                row
                for row in orphans
                if text == row["name"]
                or os.path.abspath(text) == os.path.join(row["root"] or "", row["name"])
            ]
            gone += own
            try:
                run_ids |= set() if own else {find_run(self._asker.connection(), run)}
            except RunNotFoundError as error:
                raise RunNotFoundError(f"{error}. No such mark is orphaned either") from None
        rows = self._rows(f"m.run_id IN ({id_list(run_ids)})")
        rows += gone
        places = {(row["root"], row["name"]) for row in gone}
        if rows:
            with open_ledger(self._asker) as ledger:
                ledger.bound = [
                    (m, run)
                    for m, run in ledger.bound
                    if not (
                        self._says_the_same(m) and (run in run_ids or (m.root, m.name) in places)
                    )
                ]
        if left := self._from_the_files(run_ids):
            if not rows:
                raise RunlensError(left)
            self._notes.append(left)
        elif not rows:
            self._notes.append("no such mark was there: `runlens marks` lists them")
        return self._finished(rows)

    def _from_the_files(self, run_ids: set[int]) -> str | None:
        """What to say of the runs whose own files say what the mark did."""
        tests = {
            TAG: "id IN (SELECT run_id FROM tags WHERE tag = :tag)",
            SET_ASIDE: "counted = 0 AND duplicate_of IS NULL",
        }
        found = self._asker.connection().rows(
            f"SELECT name FROM runs WHERE id IN ({id_list(run_ids)}) "
            f"AND {tests.get(self._kind, '1 = 0')} ORDER BY name",
            {"tag": self._value} if self._kind == TAG else None,
        )
        if not found:
            return None
        runs = found[0][0] + (f" and {len(found) - 1:,} more" if found[1:] else "")
        what = f"the tag {self._value}" if self._kind == TAG else "the setting aside"
        return f"{what} of {runs} comes from the producer's files, which runlens never changes"

    def _finished(self, rows: Rows[MarkRow]) -> Rows[MarkRow]:
        rows.notes += self._notes
        return self._asker.finished(rows)


def _still_counted(database: ReadConnection, run_ids: set[int]) -> list[str]:
    """Setting aside a duplicate or a sweep leaves the means as they were, which may surprise."""
    listed, notes = id_list(run_ids), []
    for name, host in database.rows(
        "SELECT r.name, h.name FROM rl_run r JOIN runs h ON h.id = r.duplicate_of "
        f"WHERE r.id IN ({listed}) AND h.counted = 1 ORDER BY r.name LIMIT 1"
    ):
        notes.append(f"{name} records the training of {host}, which still counts: set it aside too")
    for (name,) in database.rows(
        "SELECT r.name FROM rl_run r JOIN edges e ON e.parent_id = r.id AND e.type = 'sweep_item' "
        f"JOIN runs t ON t.id = e.child_id WHERE r.id IN ({listed}) AND t.counted = 1 "
        "ORDER BY r.name LIMIT 1"
    ):
        notes.append(f"the tasks of {name} still count: --where 'in_sweep({name})' selects them")
    return notes
