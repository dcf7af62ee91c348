"""Ties edges and tags to runs, whichever came first, and marks the edges that have gone stale."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from runlens.model.runs import SOLE
from runlens.model.values import shared_length
from runlens.store import schema
from runlens.store.ingest.records import TAG, LinkRecord
from runlens.store.reading import id_list
from runlens.store.writing import WriteConnection

_RECORDED = [name for name in LinkRecord._fields if name != "sought"]  # these are its columns
# The links that seek one of some aliases, less those that are tied by an alias which they prefer.
# Without that, each copy of a tree would have the links of all earlier copies tied again.
_SEEKING = (
    "SELECT own.link_id FROM rl_sought own JOIN rl_link k ON k.id = own.link_id "
    "WHERE own.alias IN ({}) AND (k.choice IS NOT NULL OR NOT EXISTS ("
    "SELECT 1 FROM rl_sought better JOIN rl_alias a ON a.alias = better.alias "
    "WHERE better.link_id = own.link_id AND better.seq < own.seq "
    "AND a.run_id = CASE k.to_child WHEN 1 THEN k.child_id ELSE k.parent_id END))"
)


class _End(NamedTuple):
    id: int
    root_id: int
    host: str
    address: str
    version: str | None
    started_at: str | None


class _Tie(NamedTuple):
    parent_id: int | None
    child_id: int | None
    stale: int


class _Link(NamedTuple):
    id: int
    root_id: int
    holder_id: int
    record: LinkRecord
    tied: _Tie | None  # None until it is stored


class Linker:
    """Collects a batch's changes to runs and links, and then settles all that they touch."""

    def __init__(self, connection: WriteConnection, root_id: int) -> None:
        self.connection = connection
        self.root_id = root_id
        self._aliases: dict[int, Sequence[int]] = {}
        self._links: dict[int, Sequence[LinkRecord]] = {}
        self._stored: set[int] = set()

    def set_run(
        self, run_id: int, aliases: Sequence[int], links: Sequence[LinkRecord], *, is_new: bool
    ) -> None:
        """A run's names and links from now on; none, if it is going."""
        self._aliases[run_id] = aliases
        self._links[run_id] = links
        if not is_new:
            self._stored.add(run_id)

    def set_unit_tags(self, unit_id: int, tags: Sequence[LinkRecord]) -> None:
        self._links[unit_id] = tags
        self._stored.add(unit_id)

    def settle(self) -> set[int]:
        """Returns the aliases of the runs that came, changed or went."""
        touched = self._write_aliases()
        kept, fresh = self._sort_out_links()
        seeking = self._load(f"l.id IN ({_SEEKING.format(id_list(touched))})")
        self._tie([*{link.id: link for link in (*kept, *seeking)}.values(), *fresh])
        return touched

    def _write_aliases(self) -> set[int]:
        """Returns every alias of a changed run, since its links may have gone stale."""
        before = set(
            self.connection.rows(
                f"SELECT alias, run_id FROM rl_alias WHERE run_id IN ({id_list(self._stored)})"
            )
        )
        after = {(alias, run) for run, aliases in self._aliases.items() for alias in aliases}
        gone = [{"alias": alias, "run_id": run_id} for alias, run_id in before - after]
        self.connection.delete(schema.alias, gone)
        self.connection.insert_values(schema.alias, ("alias", "run_id"), sorted(after - before))
        return {alias for alias, _ in before | after}

    def _sort_out_links(self) -> tuple[list[_Link], list[_Link]]:
        wanted = dict.fromkeys(
            (holder, record) for holder, records in self._links.items() for record in records
        )
        kept, gone = [], []
        for link in self._load(f"l.holder_id IN ({id_list(self._stored)})"):
            if (link.holder_id, link.record) in wanted:
                del wanted[link.holder_id, link.record]
                kept.append(link)
            else:
                gone.append(link.id)
        self.connection.delete_among(schema.link, gone)
        self.connection.delete_among(schema.sought, gone)
        ids = self.connection.new_ids(schema.link, len(wanted))
        fresh = [
            _Link(number, self.root_id, holder, record, None)
            for number, (holder, record) in zip(ids, wanted, strict=True)
        ]
        return kept, fresh

    def _load(self, where: str) -> list[_Link]:
        columns = ["id", "root_id", "holder_id", *_RECORDED, *_Tie._fields]
        rows = self.connection.rows(
            f"SELECT s.alias, {', '.join('l.' + name for name in columns)} FROM rl_link l "
            f"LEFT JOIN rl_sought s ON s.link_id = l.id WHERE {where} ORDER BY l.id, s.seq"
        )
        sought: dict[tuple[Any, ...], list[int]] = defaultdict(list)
        for alias, *values in rows:
            sought[tuple(values)] += [] if alias is None else [alias]
        links = []
        for stored, aliases in sought.items():
            row = dict(zip(columns, stored, strict=True))
            record = LinkRecord(**{name: row[name] for name in _RECORDED}, sought=tuple(aliases))
            tied = _Tie(**{name: row[name] for name in _Tie._fields})
            links.append(_Link(row["id"], row["root_id"], row["holder_id"], record, tied))
        return links

    def _tie(self, links: list[_Link]) -> None:
        bearers: dict[int, list[int]] = defaultdict(list)
        aliases = {alias for link in links for alias in link.record.sought}
        for alias, run_id in self.connection.rows(
            f"SELECT alias, run_id FROM rl_alias WHERE alias IN ({id_list(aliases)})"
        ):
            bearers[alias].append(run_id)
        ends = self._ends(
            {link.holder_id for link in links} | {run for runs in bearers.values() for run in runs}
        )
        inserts, updates, sought = [], [], []
        for link in links:
            tied = _tie_one(link, ends, bearers)
            if link.tied is None:
                row = {"id": link.id, "root_id": link.root_id, "holder_id": link.holder_id}
                row |= {name: getattr(link.record, name) for name in _RECORDED}
                inserts.append(row | tied._asdict())
                sought += [(link.id, seq, alias) for seq, alias in enumerate(link.record.sought)]
            elif tied != link.tied:
                updates.append({"id": link.id, **tied._asdict()})
        self.connection.insert(schema.link, inserts)
        self.connection.insert_values(schema.sought, ("link_id", "seq", "alias"), sought)
        self.connection.update(schema.link, updates)

    def _ends(self, run_ids: Iterable[int]) -> dict[int, _End]:
        rows = self.connection.rows(
            "SELECT r.id, r.root_id, o.host, o.path || '/' || r.name, r.version, r.started_at "
            f"FROM rl_run r JOIN rl_root o ON o.id = r.root_id WHERE r.id IN ({id_list(run_ids)})"
        )
        return {row[0]: _End(*row) for row in rows}


def _tie_one(link: _Link, ends: dict[int, _End], bearers: dict[int, list[int]]) -> _Tie:
    record, holder = link.record, ends.get(link.holder_id)
    if record.type == TAG and not record.sought:
        return _Tie(None, link.holder_id, 0)
    far = None
    for alias in record.sought:
        found = [ends[run] for run in bearers.get(alias, ()) if run in ends]
        fitting = [end for end in found if _may_link(link, holder, end)]
        if fitting := _chosen(record.choice, holder, fitting):
            far = min(fitting, key=lambda end: _distance(link, holder, end))
            break
    parent, child = (holder, far) if record.to_child else (far, holder)
    stale = bool(record.can_go_stale and parent and child and _was_rerun(record, parent, child))
    return _Tie(parent and parent.id, child and child.id, int(stale))


def _chosen(choice: str | None, holder: _End | None, ends: list[_End]) -> list[_End]:
    """Copies of a run have its start, and all stay, so that the nearest can be taken."""
    if choice is None or holder is None:
        return ends
    earlier = [end for end in ends if (end.started_at or "") <= (holder.started_at or "")]
    # With no earlier run, it may have waited for one that started after it.
    ends = earlier or ends
    starts = {end.started_at or "" for end in ends}
    if len(starts) > 1 and (choice == SOLE or not earlier):
        return []
    latest = max(starts, default="")
    return [end for end in ends if (end.started_at or "") == latest]


def _may_link(link: _Link, holder: _End | None, end: _End) -> bool:
    if holder is None:
        return end.root_id == link.root_id  # each root finds its own tags
    if holder.host and end.host and holder.host != end.host:
        # The same path on another host is another place, unless the version shows the same run.
        return link.record.version == end.version and link.record.type != "sweep_item"
    return end.id != holder.id


def _distance(link: _Link, holder: _End | None, end: _End) -> tuple[bool, int, str, str]:
    """The nearest run wins, because copies of a tree have the same aliases and each should link
    within itself.
    """
    shared = shared_length(holder.address.split("/"), end.address.split("/")) if holder else 0
    return end.root_id != link.root_id, -shared, end.address, end.host


def _was_rerun(record: LinkRecord, parent: _End, child: _End) -> bool:
    if record.version and parent.version:
        return record.version != parent.version
    return bool(parent.started_at and child.started_at and parent.started_at > child.started_at)
