"""The roots of an index, and the options that each remembers."""

from __future__ import annotations

import json
import os
import platform
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from runlens.model.errors import UsageError

if TYPE_CHECKING:
    from runlens.store.reading import ReadConnection
    from runlens.store.writing import WriteConnection


@dataclass(frozen=True, slots=True)
class RootOptions:
    zone: str = "UTC"
    exclude: list[str] = field(default_factory=list)
    mappings: dict[str, str] = field(default_factory=dict)
    follow_symlinks: bool = False
    layout: str | None = None  # the text of its file

    @classmethod
    def from_json(cls, text: str) -> RootOptions:
        return cls(**json.loads(text))

    def as_json(self) -> str:
        return json.dumps(asdict(self))


class Root(NamedTuple):
    id: int
    host: str
    path: str
    options: RootOptions
    readers: str | None  # the readers' versions at its last whole pass
    sharers: tuple[str, ...] = ()  # on a shared disk, whose `host` is empty, the hosts that sync it

    def holds(self, path: str) -> bool:
        return f"{path}/".startswith(self.path.rstrip("/") + "/")


def this_host() -> str:
    return os.environ.get("RUNLENS_HOST") or platform.node()


def all_roots(connection: WriteConnection | ReadConnection) -> list[Root]:
    rows = connection.rows(
        "SELECT id, host, path, options, readers, coalesce(sharers, '[]') FROM rl_root ORDER BY path, id"
    )
    return [
        Root(number, host, path, RootOptions.from_json(options), readers, (*json.loads(sharers),))
        for number, host, path, options, readers, sharers in rows
    ]


def own_roots(connection: WriteConnection | ReadConnection) -> list[Root]:
    """The roots that this host may sync: in a SQLite index all, whatever the host is called."""
    roots, host = all_roots(connection), this_host()
    return [r for r in roots if host in (r.host, *r.sharers) or not connection.location.is_server]


def real_path(path: str | os.PathLike[str]) -> str:
    real = os.path.realpath(os.path.expanduser(path))
    if not real.isascii() and any("\ud800" <= character <= "\udfff" for character in real):
        raise UsageError(f"{real!a} is not UTF-8, which a root's own path must be: rename it")
    return real
