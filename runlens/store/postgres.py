"""An index on a PostgreSQL server: connecting to it, and reading it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from typing import TYPE_CHECKING, Any

from runlens.errors import IndexBusyError, RunlensError
from runlens.store.database import Database, Params, Stream, known_revision, no_index
from runlens.store.dialect import POSTGRESQL
from runlens.store.location import Location
from runlens.store.lock import holder_name

try:
    import psycopg
    from psycopg import errors
    from psycopg.adapt import Buffer, Loader
except ImportError:
    raise RunlensError(
        "PostgreSQL needs psycopg: pip install 'psycopg[binary]', or runlens with its `postgres` extra"
    ) from None

if TYPE_CHECKING:
    from runlens.store.connection import Connection

Driver = psycopg.Connection[Any]

_PATIENCE = {"connect_timeout": 10, "keepalives_idle": 30, "tcp_user_timeout": 60_000}
# Compiling a query would take longer than any of ours runs.
_SESSION = "SET TIME ZONE 'UTC'; SET DateStyle = ISO; SET extra_float_digits = 1; SET jit = off"
_TOKEN = re.compile(
    r"""'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/|(\$\w*\$).*?\1|::|:(?P<name>[A-Za-z_]\w*)|(?P<mark>\?)""",
    re.S,
)
_NO_CURSOR = re.compile(r"\s*(explain|show)\b", re.I)
_WRITING = re.compile(
    r"\s*(insert|update|delete|create|drop|alter|truncate|copy|set|vacuum)\b", re.I
)
_REFUSED = "only reading is allowed: `sql` takes one SELECT, VALUES, EXPLAIN or SHOW"


class _TimeLoader(Loader):
    """Times in the form that SQLite holds."""

    def load(self, data: Buffer) -> str:
        text = str(data, "ascii").removesuffix("+00")
        return f"{text[:19]}.{text[20:23]:0<3}" if len(text) >= 19 else text


class _NumberLoader(Loader):
    def load(self, data: Buffer) -> float:
        text = str(data, "ascii")
        return int(text) if text.lstrip("-").isdigit() else float(text)


def open_driver(location: Location) -> Driver:
    with explained(location):
        given = psycopg.conninfo.conninfo_to_dict(location.target)
        options: dict[str, Any] = {**_PATIENCE, "application_name": f"runlens {holder_name()}"}
        options |= {**given, **location.secrets, "client_encoding": "utf8"}
        driver = psycopg.connect(autocommit=True, prepare_threshold=None, **options)
        driver.execute(_SESSION)
    return driver


def with_our_types(driver: Driver) -> Driver:
    driver.adapters.register_loader("timestamptz", _TimeLoader)
    driver.adapters.register_loader("numeric", _NumberLoader)
    return driver


def _cause(error: psycopg.Error) -> str:
    return error.diag.message_primary or str(error).strip().partition("\n")[0]


@contextmanager
def explained(location: Location) -> Iterator[None]:
    """Errors in a user's terms, where they are the server's state and no bug of ours."""
    try:
        yield
    except errors.InsufficientPrivilege as error:
        raise RunlensError(f"{location}: {_cause(error)}. Ask its owner for a grant") from None
    except (errors.DuplicateTable, errors.DuplicateFunction, errors.InvalidSchemaName) as error:
        raise RunlensError(
            f"cannot make an index in {location} ({_cause(error)}): give an empty database or schema"
        ) from None
    except (errors.LockNotAvailable, errors.DeadlockDetected) as error:
        raise IndexBusyError(f"{location} is busy ({_cause(error)}): try again later") from None
    except (psycopg.OperationalError, errors.ReadOnlySqlTransaction) as error:
        raise RunlensError(f"cannot use {location}: {_cause(error)}") from None
    except psycopg.ProgrammingError as error:
        if error.sqlstate:
            raise
        raise RunlensError(f"cannot use {location}: {_cause(error)}") from None


def numbered(sql: str, params: Params | Sequence[Any] | None) -> tuple[str, list[Any]]:
    """A statement with `:name` or `?` marks as the server takes it, and its values in order."""
    if not params:
        return sql, []
    places: dict[Any, int] = {}
    is_named = isinstance(params, Mapping)

    def place(token: re.Match[str]) -> str:
        if not token["name" if is_named else "mark"]:
            return token[0]
        return f"${places.setdefault(token['name'] or len(places), len(places) + 1)}"

    return _TOKEN.sub(place, sql), [params[key] for key in places]


def server_revision(reader: Database | Connection, *, must_exist: bool = False) -> str | None:
    if reader.value("SELECT to_regclass('rl_version')") is not None:
        return known_revision(reader.value("SELECT version_num FROM rl_version"), reader.location)
    if must_exist:
        raise no_index(reader.location)
    return None


class PostgresDatabase(Database):
    dialect = POSTGRESQL

    def __init__(self, location: Location) -> None:
        self.location = location
        self._driver = with_our_types(open_driver(location))
        self._driver.execute("SET default_transaction_read_only = on")
        self._cursors = count()
        self._spares_memory = False

    def _execute(self, sql: str, params: Params | None) -> psycopg.RawCursor[Any]:
        with explained(self.location):
            return psycopg.RawCursor(self._driver).execute(*numbered(sql, params))

    def rows(self, sql: str, params: Params | None = None) -> list[Any]:
        return self._execute(sql, params).fetchall()

    def stream(self, sql: str, params: Params | None = None) -> Stream:
        if self._spares_memory and self._is_in_transaction():
            with explained(self.location):
                return self._declare(*numbered(sql, params))
        cursor = self._execute(sql, params)
        return [column.name for column in cursor.description or ()], iter(cursor.fetchall())

    def _declare(self, sql: str, values: list[Any]) -> Stream:
        """A cursor on the server, which takes nothing but one query."""
        cursor = psycopg.RawServerCursor(self._driver, f"rl_{next(self._cursors)}")

        def drain() -> Iterator[Sequence[Any]]:
            with explained(self.location), cursor:
                while rows := cursor.fetchmany(2000):
                    yield from rows

        try:
            cursor.execute(sql, values)
        except psycopg.Error:
            cursor.close()
            raise
        return [column.name for column in cursor.description or ()], drain()

    def stream_untrusted(self, sql: str, params: Params | Sequence[Any]) -> Stream:
        if _WRITING.match(sql):  # only for a clear message: the transaction is the guard
            raise RunlensError(_REFUSED)

        def rows() -> Iterator[Any]:
            with self.snapshot(), _as_query_error():
                statement, values = numbered(sql, params)
                found: Iterator[Sequence[Any]]
                if _NO_CURSOR.match(statement):  # a binary answer cannot be of two statements
                    cursor = psycopg.RawCursor(self._driver).execute(statement, values, binary=True)
                    columns, found = [c.name for c in cursor.description or ()], iter(cursor)
                else:
                    columns, found = self._declare(statement, values)
                yield columns
                yield from found

        answer = rows()
        return next(answer), answer

    def _is_in_transaction(self) -> bool:
        return self._driver.info.transaction_status != psycopg.pq.TransactionStatus.IDLE

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        if self._is_in_transaction():
            yield
            return
        self._execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", None)
        try:
            yield
        finally:
            with suppress(psycopg.Error):
                self._driver.rollback()

    def is_current(self) -> bool:
        try:
            self._driver.execute("SELECT 1")
        except psycopg.Error:
            return False
        return True

    def copy_to(self, path: str) -> None:
        from runlens.store.sqlite_writing import copy_into_file

        copy_into_file(self, path)

    def spare_memory(self) -> None:
        self._spares_memory = True

    def close(self) -> None:
        self._driver.close()


@contextmanager
def _as_query_error() -> Iterator[None]:
    try:
        yield
    except LookupError as error:
        raise RunlensError(
            f"the query failed: it has a parameter with no value ({error})"
        ) from None
    except (psycopg.Error, ValueError) as error:
        cause = _cause(error) if isinstance(error, psycopg.Error) else str(error)
        raise RunlensError(f"the query failed: {cause}") from None
