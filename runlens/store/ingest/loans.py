"""Has a duplicate lend its host the status, params, tags, metrics and curves that the host lacks.

What is lent becomes rows of the host, so no question needs to know of it. A host's `rl_loan` row
says what they are. They are taken back before the host or a lender is written, and lent anew after.
"""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from runlens.model.status import Status
from runlens.store import schema
from runlens.store.ingest.duplicates import Lender, lenders_of, possible_hosts, sought_by
from runlens.store.ingest.param_ledger import ParamLedger
from runlens.store.ingest.records import TAG, Row
from runlens.store.reading import id_list
from runlens.store.writing import WriteConnection

# These go with a status. The others are lent one by one, where the host has none.
_OUTCOME = (
    *("status", "native_status", "status_detail", "unsettled", "seen_alive", "heartbeat_limit_s"),
    *("error_type", "error_message", "error_signature"),
)
_TIMES = ("finished_at", "duration_s")
_START = ("started_at", "start_is_guess")
_COLUMNS = (*_OUTCOME, *_TIMES, *_START, "last_activity_at", "label")
_KEYED = (schema.param, schema.metric, schema.series, schema.divergence)


class Host(NamedTuple):
    name: str
    status: str


class Loans:
    """The loans that one batch touches."""

    def __init__(self, connection: WriteConnection, ledger: ParamLedger) -> None:
        self._connection, self._ledger = connection, ledger
        self.before: dict[int, Host] = {}  # each host as answers had it before this batch
        self._aliases: set[int] = set()

    def any_trackers(self) -> bool:
        return bool(self._connection.rows("SELECT 1 FROM rl_tracked LIMIT 1"))

    def take_back_from(self, run_ids: Collection[int]) -> None:
        """Ends every loan to or by these runs, which are about to be written or removed."""
        if not run_ids or not self.any_trackers():
            return
        listed = id_list(run_ids)
        hosts = self._connection.rows(
            f"SELECT run_id FROM rl_loan WHERE run_id IN ({listed}) UNION "
            f"SELECT duplicate_of FROM rl_run WHERE id IN ({listed}) AND duplicate_of IS NOT NULL"
        )
        self._aliases |= sought_by(self._connection, run_ids)
        if hosts:
            self._connection.serialize()  # a host may lie in another writer's root
        for (host,) in hosts:
            self._take_back(host)

    def settle(self, run_ids: Collection[int], aliases: Iterable[int]) -> dict[int, Host]:
        """After these runs were written, at or inside these aliases. Returns the hosts as they are."""
        sought = {*self._aliases, *aliases, *sought_by(self._connection, run_ids)}
        hosts = {*self.before, *possible_hosts(self._connection, sought)}
        wanted = {host: lenders_of(self._connection, host) for host in hosts}
        # A shadow may have found a better host than the one that it had.
        lenders = id_list(lender.id for each in wanted.values() for lender in each)
        for (former,) in self._connection.rows(
            f"SELECT duplicate_of FROM rl_run WHERE id IN ({lenders}) AND duplicate_of IS NOT NULL"
        ):
            if former not in wanted:
                wanted[former] = lenders_of(self._connection, former)
        due = [host for host in sorted(wanted) if wanted[host] != self._lenders_now(host)]
        for host in due:
            self._take_back(host)
        for host in (host for host in due if wanted[host]):
            with self._ledger.changing([host]):
                self._lend(host, wanted[host])
        return self._hosts(self.before)

    def _hosts(self, run_ids: Iterable[int]) -> dict[int, Host]:
        statement = f"SELECT id, name, status FROM rl_run WHERE id IN ({id_list(run_ids)})"
        return {run_id: Host(*rest) for run_id, *rest in self._connection.rows(statement)}

    def _loan(self, host: int) -> dict[str, Any] | None:
        lent = self._connection.value(f"SELECT lent FROM rl_loan WHERE run_id = {host:d}")
        return None if lent is None else dict(json.loads(lent))

    def _lenders_now(self, host: int) -> list[Lender]:
        return [Lender(*each) for each in (self._loan(host) or {}).get("lenders", ())]

    def _take_back(self, host: int) -> None:
        self.before = self._hosts([host]) | self.before
        if (loan := self._loan(host)) is None:
            return
        connection = self._connection
        with self._ledger.changing([host]):
            for table in _KEYED:
                lent = [{"run_id": host, "key_id": key} for key in loan[table.name]]
                connection.delete(table, lent)
        connection.delete_among(schema.link, loan["links"])
        connection.update(schema.run, [loan["own"] | {"id": host}])
        freed = [{"id": run, "counted": 1, "duplicate_of": None} for run, _ in loan["lenders"]]
        connection.update(schema.run, freed)
        self._aliases |= sought_by(connection, [run for run, _ in loan["lenders"]])
        connection.delete_among(schema.loan, [host])

    def _lend(self, host: int, lenders: list[Lender]) -> None:
        connection, own = self._connection, self._columns(host)
        loan: dict[str, Any] = {"lenders": lenders, "own": {name: own[name] for name in _COLUMNS}}
        loan |= {table.name: [] for table in _KEYED}
        for lender in lenders:
            own |= _lent_columns(own, self._columns(lender.id), lender.is_shadow)
            # A divergence goes with its value, so it is judged before the metrics are lent.
            for table in reversed(_KEYED):
                loan[table.name] += self._lend_rows(table.name, host, lender.id)
        loan["links"] = self._lend_links(host, own["root_id"], lenders)
        connection.update(schema.run, [{name: own[name] for name in _COLUMNS} | {"id": host}])
        marked = [{"id": lender.id, "counted": 0, "duplicate_of": host} for lender in lenders]
        connection.update(schema.run, marked)
        connection.insert(schema.loan, [{"run_id": host, "lent": json.dumps(loan)}])

    def _columns(self, run_id: int) -> Row:
        names = (*_COLUMNS, "root_id", "source", "name")
        (row,) = self._connection.rows(
            f"SELECT {', '.join(names)} FROM rl_run WHERE id = {run_id:d}"
        )
        return dict(zip(names, row, strict=True))

    def _lend_rows(self, table: str, host: int, lender: int) -> list[int]:
        """Returns the keys that were lent. A curve's points stay with the lender."""
        owning = (table, "rl_metric", "rl_series") if table == "rl_divergence" else (table,)
        lacked = " AND ".join(
            f"key_id NOT IN (SELECT key_id FROM {each} WHERE run_id = {host:d})" for each in owning
        )
        where = f"FROM {table} WHERE run_id = {lender:d} AND {lacked}"
        keys = [key for (key,) in self._connection.rows(f"SELECT key_id {where}")]
        columns = schema.TABLES[table].columns
        values = {"run_id": f"{host:d}", "lender_id": f"{lender:d}", "fold": "NULL"}
        selected = ", ".join(values.get(column, column) for column in columns)
        self._connection.execute(
            f"INSERT INTO {table} ({', '.join(columns)}) SELECT {selected} {where}"
        )
        return keys

    def _lend_links(self, host: int, root_id: int, lenders: list[Lender]) -> list[int]:
        """An edge to each lender, and their tags. The `tags` view shows a doubled tag once."""
        shadows = {lender.id for lender in lenders if lender.is_shadow}
        found = self._connection.rows(
            f"SELECT holder_id, label FROM rl_link WHERE type = '{TAG}' "
            f"AND holder_id IN ({id_list(lender.id for lender in lenders)})"
        )
        # A shadow's tags under a namespace, as in `tool.dir=PATH`, only tie it to its host.
        tags = sorted(
            {tag for run, tag in found if run not in shadows or "." not in tag.partition("=")[0]}
        )
        links = [("contains", None, host, lender.id) for lender in lenders]
        rows: list[Row] = [
            {"type": kind, "label": label, "parent_id": parent, "child_id": child}
            for kind, label, parent, child in [*links, *((TAG, tag, None, host) for tag in tags)]
        ]
        ids = list(self._connection.new_ids(schema.link, len(rows)))
        shared = {
            "root_id": root_id,
            "holder_id": host,
            "to_child": 1,
            "can_go_stale": 0,
            "stale": 0,
        }
        numbered = [row | shared | {"id": number} for number, row in zip(ids, rows, strict=True)]
        self._connection.insert(schema.link, numbered)
        return ids


def _lent_columns(host: Row, lender: Row, is_shadow: bool) -> Row:
    """A shadow's status says only how its own logging went, and its name is the host's folder's."""
    if is_shadow:
        return {}
    lent = {"label": host["label"] or lender["label"]}
    if lender["started_at"] and (host["start_is_guess"] or not host["started_at"]):
        lent |= {name: lender[name] for name in _START}
    if host["status"] == Status.UNKNOWN != lender["status"]:
        lent |= {name: lender[name] for name in _OUTCOME}
        lent |= {name: lender[name] for name in _TIMES if host[name] is None}
        source = f"from the {lender['source']} run {lender['name']}"
        lent["status_detail"] = ": ".join(filter(None, (source, lender["status_detail"])))
        # The host's own is only an mtime, by which a copied run that died long ago looks alive.
        lent["last_activity_at"] = lender["last_activity_at"] or host["last_activity_at"]
    return lent
