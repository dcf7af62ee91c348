"""Changes the marks: first their file, which is the truth beside a SQLite index, and then the index.

A process that is killed between the two leaves a file whose stamp the index has not seen, and the
next command catches up.
"""

from __future__ import annotations

import json
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, nullcontext

from runlens.model.marks import ALIAS, TAG, Mark
from runlens.store import schema
from runlens.store.location import Location
from runlens.store.lock import DEFAULT_PATIENCE_S
from runlens.store.marks.binding import Binder, Bound
from runlens.store.marks.file import (
    Contents,
    describe_strays,
    let_git_see_marks,
    read_marks,
    write_marks,
)
from runlens.store.marks.place import PERSON, file_is_truth, is_behind, marks_path, stamp_of
from runlens.store.opening import open_for_writing
from runlens.store.reading import ReadConnection, id_list
from runlens.store.sqlite.lock import writer_lock
from runlens.store.writing import WriteConnection

_QUESTION_PATIENCE_S = 2


def stored_marks(connection: ReadConnection | WriteConnection) -> dict[int, Bound]:
    """By the number of its row, each mark that the index holds."""
    found = {}
    for number, run_id, *fields in connection.rows(
        f"SELECT id, run_id, {', '.join(Mark._fields)} FROM rl_mark"
    ):
        mark = Mark(*fields)
        unfinished, has_twin = bool(mark.unfinished), bool(mark.has_twin)
        mark = mark._replace(at=mark.at or "", unfinished=unfinished, has_twin=has_twin)
        found[number] = mark, run_id
    return found


class Ledger:
    """All the marks, each with its run. Change `bound` to change them."""

    def __init__(self, connection: WriteConnection) -> None:
        self.connection = connection
        self._stored = stored_marks(connection)
        self._file, self._stamp = Contents([], {}, {}), ""
        marks = [mark for mark, _ in self._stored.values()]
        if file_is_truth(connection):
            # The stamp comes first, so that an edit during the read is noticed later.
            self._stamp = stamp_of(self._path)
            self._file = read_marks(self._path) if self._stamp else self._file
            marks = self._file.marks
        self.bound = self.bind(marks)

    @property
    def _path(self) -> str:
        return marks_path(self.connection.location)

    def bind(self, marks: Iterable[Mark], *, at_home: bool = False) -> list[Bound]:
        before = {(m.root, m.name): run for m, run in self._stored.values() if run is not None}
        return Binder(self.connection, list(marks), before, at_home=at_home).bound()

    def save(self, *, may_write_file: bool) -> None:
        newest = {
            mark.identity: (mark, run)
            for mark, run in sorted(self.bound, key=lambda pair: (pair[0].at, pair[0]))
        }
        self.bound = list(newest.values())
        if not self.connection.location.is_server:
            if may_write_file:
                self._save_file({mark for mark, _ in self.bound})
            self._save_stamp()
        self._save_marks()
        self._save_tags()
        self._save_aliases()

    def _save_file(self, marks: set[Mark]) -> None:
        path = self._path
        # A merge may leave two forms of one mark. That alone is no reason to touch the file.
        ordered = sorted(self._file.marks, key=lambda mark: (mark.at, mark))
        if marks != set({mark.identity: mark for mark in ordered}.values()):
            self._file = write_marks(path, marks, self._file)
            self._stamp = stamp_of(path)

    def _save_stamp(self) -> None:
        path = self._path
        self.connection.execute("DELETE FROM rl_mark_file")
        if self._stamp:
            let_git_see_marks(os.path.dirname(path))
            strays = describe_strays(path, self._file.strays)
            row = {"path": path, "stamp": self._stamp, "strays": strays}
            self.connection.insert(schema.mark_file, [row])

    def _save_marks(self) -> None:
        wanted, stored = set(self.bound), set(self._stored.values())
        gone = [number for number, pair in self._stored.items() if pair not in wanted]
        self.connection.delete_among(schema.mark, gone)
        new = [pair for pair in self.bound if pair not in stored]
        rows = [
            mark._asdict()
            | {"id": number, "run_id": run_id, "at": mark.at or None}
            | {"unfinished": int(mark.unfinished), "has_twin": int(mark.has_twin)}
            for number, (mark, run_id) in zip(
                self.connection.new_ids(schema.mark, len(new)), new, strict=True
            )
        ]
        self.connection.insert(schema.mark, rows)

    def _save_tags(self) -> None:
        """They are links like a producer's tags, so that the `tags` view stays one indexed table."""
        wanted = {(run, mark.value) for mark, run in self.bound if mark.kind == TAG and run}
        rows = self.connection.rows(
            f"SELECT child_id, label, id FROM rl_link WHERE holder_id = {PERSON}"
        )
        stored = {(run, label): number for run, label, number in rows}
        self.connection.delete_among(schema.link, [stored[t] for t in stored.keys() - wanted])
        new = sorted(wanted - stored.keys())
        shared = {"root_id": PERSON, "holder_id": PERSON, "type": TAG}
        shared |= {"to_child": 1, "can_go_stale": 0, "stale": 0}
        numbered = zip(self.connection.new_ids(schema.link, len(new)), new, strict=True)
        self.connection.insert(
            schema.link,
            [shared | {"id": n, "child_id": run, "label": tag} for n, (run, tag) in numbered],
        )

    def _save_aliases(self) -> None:
        wanted = [
            (mark.name, seq, key)
            for mark, _ in self.bound
            if mark.kind == ALIAS
            for seq, key in enumerate(dict.fromkeys([mark.name, *json.loads(mark.value)]))
        ]
        if set(wanted) != set(self.connection.rows("SELECT name, seq, key FROM rl_key_alias")):
            self.connection.execute("DELETE FROM rl_key_alias")
            self.connection.insert_values(schema.key_alias, ("name", "seq", "key"), wanted)


@contextmanager
def editing(connection: WriteConnection, *, may_write_file: bool = True) -> Iterator[Ledger]:
    """The file has a lock of its own, since several indexes in one folder share it."""
    location = connection.location
    with (
        nullcontext()
        if location.is_server
        else writer_lock(Location(marks_path(location)), DEFAULT_PATIENCE_S),
        connection.transaction(),
    ):
        connection.serialize()
        ledger = Ledger(connection)
        yield ledger
        ledger.save(may_write_file=may_write_file)


def catch_up(location: Location) -> None:
    """For a question, which leaves the file as it is, and does not wait for a long sync."""
    with (
        open_for_writing(location, patience_s=_QUESTION_PATIENCE_S) as connection,
        editing(connection, may_write_file=False),
    ):
        pass


def move_marks(connection: WriteConnection, old: str, new: str) -> None:
    """After a root's path was changed."""
    if not (is_behind(connection) or connection.rows("SELECT 1 FROM rl_mark LIMIT 1")):
        return
    with editing(connection) as ledger:
        # On a server, another host may still have a root at the old path.
        staying = connection.rows(
            "SELECT r.id FROM rl_run r JOIN rl_root o ON o.id = r.root_id WHERE o.path = :old",
            {"old": old},
        )
        others = {run for (run,) in staying}
        ledger.bound = [
            (mark._replace(root=new) if mark.root == old and run not in others else mark, run)
            for mark, run in ledger.bound
        ]


def release(connection: WriteConnection, run_ids: Collection[int]) -> None:
    """Leaves the marks of runs that are being removed as orphans, within the same transaction."""
    if run_ids:
        listed = id_list(run_ids)
        connection.execute(f"UPDATE rl_mark SET run_id = NULL WHERE run_id IN ({listed})")
        connection.execute(
            f"DELETE FROM rl_link WHERE holder_id = {PERSON} AND child_id IN ({listed})"
        )
