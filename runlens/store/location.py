"""Where the index is."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass

from runlens.errors import UsageError

FOLDER = ".runlens"
_DEFAULT = os.path.join(FOLDER, "index.db")
_URL = re.compile(r"([a-z][a-z0-9]*)(?:\+\w+)?://", re.I)


@dataclass(frozen=True, slots=True)
class Location:
    """The absolute path of a SQLite file."""

    target: str

    def __str__(self) -> str:
        return self.target


def locate(db: str | os.PathLike[str] | Location | None = None) -> Location:
    """`db`, else `RUNLENS_DB`, else the nearest index above, else where `sync` would make one."""
    if isinstance(db, Location):
        return db
    named = os.fspath(db) if db else os.environ.get("RUNLENS_DB")
    if not named:
        return Location(_nearest() or os.path.abspath(_DEFAULT))
    if scheme := _URL.match(named):
        if scheme[1].lower() != "sqlite":
            raise UsageError(f"an index cannot be kept in {scheme[1]}: give the path of a file")
        named = named[scheme.end() :].removeprefix("/")
    return Location(os.path.realpath(os.path.expanduser(named)))


def _nearest() -> str | None:
    directory = os.getcwd()
    while not os.path.exists(path := os.path.join(directory, _DEFAULT)):
        if directory == os.path.dirname(directory):
            return None
        directory = os.path.dirname(directory)
    return os.path.realpath(path)
