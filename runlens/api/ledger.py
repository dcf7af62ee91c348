"""What every change to the marks needs: the open ledger, a signed mark and a valid name."""

from __future__ import annotations

import getpass
from collections.abc import Iterator
from contextlib import contextmanager

from runlens.model.errors import RunlensError, UsageError
from runlens.model.marks import Mark
from runlens.model.times import now, stored
from runlens.model.values import clean_text
from runlens.query.asking import Asker
from runlens.store.marks.keeping import Ledger, editing
from runlens.store.opening import may_write, open_for_writing

_LONGEST_NAME = 200  # characters of a tag or an alias, which PostgreSQL must fit in an index


@contextmanager
def open_ledger(asker: Asker) -> Iterator[Ledger]:
    asker.connection()  # says so if there is no index
    asker.settle_totals()
    if not may_write(asker.location):
        raise RunlensError(f"this account may not write {asker.location}, and so cannot mark")
    with open_for_writing(asker.location) as connection, editing(connection) as ledger:
        yield ledger


def signed(kind: str, value: str) -> Mark:
    try:
        author = getpass.getuser()
    except (KeyError, OSError):  # an account with no name, as in a container
        author = ""
    return Mark(kind, value=value, at=stored(now()) or "", author=clean_text(author))


def require_name(text: str, what: str) -> None:
    if not text or not text.isprintable() or len(text) > _LONGEST_NAME:
        raise UsageError(f"{what} must be one line of 1 to {_LONGEST_NAME} characters")
