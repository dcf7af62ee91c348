"""Writes a batch of units in one transaction, so that no reader sees half a run."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from runlens.model.hashing import fingerprint
from runlens.model.natural import name_order
from runlens.model.problems import Problem
from runlens.model.times import now, stored
from runlens.model.values import clean_text
from runlens.store import schema
from runlens.store.ingest.chunks import write_chunks
from runlens.store.ingest.duplicates import aliases_around
from runlens.store.ingest.events import write_logged_events
from runlens.store.ingest.links import Linker
from runlens.store.ingest.loans import Loans
from runlens.store.ingest.param_ledger import ParamLedger
from runlens.store.ingest.pass_context import PassContext
from runlens.store.ingest.problems import Problems
from runlens.store.ingest.records import Row, RunRecord
from runlens.store.ingest.units import UnitKey, UnitReading, encode_name
from runlens.store.marks.keeping import release
from runlens.store.reading import id_list
from runlens.store.tables import Table


class _Stored(NamedTuple):
    id: int
    unit_id: int
    name: str
    slot: str | None
    status: str
    digest: int
    provisional: int


_STORED = f"SELECT {', '.join(_Stored._fields)} FROM rl_run"


class Batch:
    def __init__(
        self, writer: PassContext, readings: Sequence[UnitReading], forgotten: Sequence[UnitKey]
    ) -> None:
        self.writer, self.connection, self.root_id = writer, writer.connection, writer.root_id
        self.readings = {reading.key.id(self.root_id): reading for reading in readings}
        self.forgotten = {key.id(self.root_id): key for key in forgotten}
        self.linker = Linker(self.connection, self.root_id)
        self.ledger = ParamLedger(self.connection)
        self.new: list[tuple[int, RunRecord, bool]] = []
        self.changed: list[tuple[int, RunRecord, bool, _Stored]] = []
        self.only_read_on: dict[int, RunRecord] = {}  # runs with tails, and no changed row
        self.run_ids: dict[str, int] = {}
        self.owned: dict[int, list[str]] = defaultdict(list)
        self.held: dict[int, dict[str, Problem]] = {}  # by unit, the runs that keep their old rows
        self.problems = Problems(self.connection, self.root_id, writer.root_path, self.readings)
        self.changes: list[Row] = []

    def write(self) -> None:
        gone, loans = self._match_runs(), Loans(self.connection, self.ledger)
        loans.take_back_from([run.id for run in (*gone, *(each[3] for each in self.changed))])
        self._remove_runs(gone)
        self._write_runs()
        self._write_units()
        self.connection.serialize()
        release(self.connection, [run.id for run in gone])
        touched = self.linker.settle()
        if loans.before or loans.any_trackers():
            self._lend(loans, gone, touched)
        self.ledger.settle()
        self._log_changes()

    def _lend(self, loans: Loans, gone: list[_Stored], touched: set[int]) -> None:
        """A run that comes or goes inside a host's folder may change what is the only training there."""
        root = clean_text(self.writer.root_path)
        written = [each[1] for each in self.new] + [each[1] for each in self.changed]
        names = [run.name for run in gone] + [record.name for record in written]
        folders = {os.path.dirname(name) for name in names}
        around = (aliases_around(os.path.join(root, f) if f else root, root) for f in folders)
        ids = [self.run_ids[record.name] for record in written]
        hosts = loans.settle(ids, touched.union(*around))
        # The log shows each host's status as answers have it, which may be a lender's.
        added = {self.run_ids[record.name] for _, record, _ in self.new}
        old = {run_id: host.status for run_id, host in loans.before.items()}
        old |= {before.id: before.status for *_, before in self.changed}
        self.changes = [change for change in self.changes if change["run_id"] not in hosts]
        for run_id, host in hosts.items():
            if run_id in added or host.status != old[run_id]:
                was = None if run_id in added else old[run_id]
                self._note_change(run_id, host.name, was, host.status)

    def _match_runs(self) -> list[_Stored]:
        """Pairs each run that was read with its stored self. Returns the stored that are gone."""
        units = id_list([*self.readings, *self.forgotten])
        names = {
            name
            for reading in self.readings.values()
            for record in reading.runs
            for name in (record.name, record.slot)
            if name
        }
        own = [
            _Stored(*row) for row in self.connection.rows(f"{_STORED} WHERE unit_id IN ({units})")
        ]
        named = self.connection.rows_among(
            _STORED + " WHERE name IN ({}) AND root_id = :root", names, {"root": self.root_id}
        )
        unmatched = {run.name: run for run in (*own, *map(_Stored._make, named))}
        seen, slots = set(), {run.slot for run in own if run.slot != run.name}
        for unit_id, reading in self.readings.items():
            blocked = self.held[unit_id] = self._held_runs(unit_id, reading, unmatched)
            for record in reading.runs:
                # A run that only seems to have lost its directory must not come back without one.
                is_phantom = record.name in blocked and record.name in slots
                if record.name in seen or is_phantom:
                    continue
                seen.add(record.name)
                self.owned[unit_id].append(record.name)
                # A part keeps its id when a directory comes to stand for it.
                before = unmatched.pop(record.name, None) or unmatched.pop(record.slot or "", None)
                self._pair(unit_id, record, before, record.name in blocked)
        gone = []
        for run in unmatched.values():
            left = self.readings.get(run.unit_id)
            if cause := next((p for p in left.problems if p.blocking), None) if left else None:
                # What cannot be read is never taken for deleted.
                self.run_ids[run.name] = run.id
                self.owned[run.unit_id].append(run.name)
                self.held[run.unit_id][run.name] = cause
            elif left or run.unit_id in self.forgotten or run.name == run.slot:
                gone.append(run)
        return gone

    def _held_runs(
        self, unit_id: int, reading: UnitReading, stored_runs: Mapping[str, _Stored]
    ) -> dict[str, Problem]:
        if not reading.problems:
            return {}
        known = [(record, stored_runs.get(record.name)) for record in reading.runs]
        return self.problems.held_runs(
            unit_id,
            reading.problems,
            [record.name for record in reading.runs],
            changed={r.name for r, before in known if before and before.digest != r.digest},
            flagged={
                r.name for r, before in known if before and before.id in self.problems.flagged
            },
        )

    def _pair(self, unit_id: int, record: RunRecord, before: _Stored | None, blocked: bool) -> None:
        if before is None:
            self.new.append((unit_id, record, blocked))
            return
        self.run_ids[record.name] = before.id
        same_place = (before.unit_id, before.name) == (unit_id, record.name)
        if blocked and same_place and not before.provisional:
            return  # it keeps its last good rows
        if not same_place or (before.digest, before.provisional) != (record.digest, blocked):
            self.changed.append((unit_id, record, blocked, before))
        elif record.families or record.event_log:
            self.only_read_on[before.id] = record

    def _note_change(self, run_id: int, name: str, old: str | None, new: str | None) -> None:
        self.changes.append({"run_id": run_id, "name": name, "old_status": old, "new_status": new})

    def _note_slot(self, name: str, slot: str | None) -> None:
        if slot and slot != name:
            self.writer.tally.part_owners.add(slot.rpartition("#")[0])

    def _remove_runs(self, gone: list[_Stored]) -> None:
        self.writer.run_rows.remove([run.id for run in gone], self.ledger)
        self.writer.tally.removed += len(gone)
        for run in gone:
            self.linker.set_run(run.id, (), (), is_new=False)
            self._note_change(run.id, run.name, run.status, None)
            self._note_slot(run.name, run.slot)

    def _write_runs(self) -> None:
        records: dict[int, RunRecord] = {}

        def row(run_id: int, unit_id: int, record: RunRecord, blocked: bool) -> Row:
            records[run_id] = record
            return record.columns | {
                "id": run_id,
                "root_id": self.root_id,
                "unit_id": unit_id,
                "digest": record.digest,
                "name": record.name,
                "name_order": name_order(record.name),
                "provisional": int(blocked),
            }

        updates, inserts = [], []
        for unit_id, record, blocked, before in self.changed:
            updates.append(row(before.id, unit_id, record, blocked))
            self.linker.set_run(before.id, record.aliases, record.links, is_new=False)
            if record.status != before.status:
                self._note_change(before.id, record.name, before.status, record.status)
            if (before.name, before.slot) != (record.name, record.slot):
                self._note_slot(before.name, before.slot)
                self._note_slot(record.name, record.slot)
        stored_ids = list(records)
        new_ids = self.connection.new_ids(schema.run, len(self.new))
        for run_id, (unit_id, record, blocked) in zip(new_ids, self.new, strict=True):
            inserts.append(row(run_id, unit_id, record, blocked))
            self.run_ids[record.name] = run_id
            self.linker.set_run(run_id, record.aliases, record.links, is_new=True)
            self._note_change(run_id, record.name, None, record.status)
            self._note_slot(record.name, record.slot)
        self.connection.upsert(schema.run, updates)
        self.connection.insert(schema.run, inserts)
        self.writer.run_rows.write(records, stored_ids, self.ledger)
        read, known = records | self.only_read_on, {*stored_ids, *self.only_read_on}
        write_chunks(self.connection, read, known)
        write_logged_events(self.connection, read, known)
        self.writer.tally.added += len(inserts)
        self.writer.tally.updated.update(stored_ids)

    def _write_units(self) -> None:
        unit_ids = {*self.readings, *self.forgotten}
        rows: dict[Table, list[Row]] = {table: [] for table in schema.UNIT_TABLES}
        states, unreadable = [], set()
        for unit_id, reading in self.readings.items():
            own = {"unit_id": unit_id, "root_id": self.root_id}
            state = reading.state
            if any(problem.blocking for problem in reading.problems):
                # It keeps its parts, projects and tags, so the walk must go on looking for parts.
                unreadable.add(unit_id)
                state = state._replace(has_parts=1)
            else:
                rows[schema.parts] += [own | {"parts": reading.parts}] if reading.parts else []
                rows[schema.project] += [
                    own | row | {"seq": seq} for seq, row in enumerate(reading.projects)
                ]
                if reading.key.is_side_unit:
                    self.linker.set_unit_tags(unit_id, reading.tags)
            if reading.sign:
                rows[schema.unplaced].append(own | {"name": reading.key.name, "sign": reading.sign})
            if reading.nest:
                nest = reading.nest._asdict() | {"directory": reading.key.directory}
                rows[schema.nest].append(own | nest)
            states.append({"root_id": self.root_id, **reading.key._asdict(), **state._asdict()})
            home = None if reading.key.part else reading.key.path(self.writer.root_path)
            run_ids = {name: self.run_ids[name] for name in self.owned[unit_id]}
            rows[schema.problem] += self.problems.rows(
                unit_id, home, reading.problems, run_ids, self.held[unit_id]
            )
            rows[schema.linked] += [
                own
                | {"seq": seq, "target": encode_name(target), "link": link and encode_name(link)}
                for seq, (target, link) in enumerate(reading.linked)
            ]
            rows[schema.dependent] += [
                own | {"watched": fingerprint(path), "directory": reading.key.directory}
                for path in reading.watched
            ]
        for unit_id, key in self.forgotten.items():
            if key.is_side_unit:
                self.linker.set_unit_tags(unit_id, ())
        for table, wanted in rows.items():
            kept = unreadable if table in (schema.parts, schema.project) else set()
            if table is schema.nest:
                kept = unreadable.difference(row["unit_id"] for row in wanted)
            self.connection.replace(table, unit_ids.difference(kept), wanted)
        gone = [{"root_id": self.root_id, **key._asdict()} for key in self.forgotten.values()]
        self.connection.delete(schema.unit, gone)
        self.connection.upsert(schema.unit, states)

    def _log_changes(self) -> None:
        shared = {"at": stored(now()), "root_id": self.root_id}
        numbers = self.connection.new_ids(schema.change, len(self.changes))
        rows = [
            change | shared | {"seq": seq}
            for seq, change in zip(numbers, self.changes, strict=True)
        ]
        self.connection.insert(schema.change, rows)
