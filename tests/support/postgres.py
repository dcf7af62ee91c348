"""A PostgreSQL server of the tests' own, on loopback, and schemas in it to keep indexes in."""

import secrets
from contextlib import contextmanager

import psycopg

from scripts.postgres_server import PostgresServer, find_programs
from tests.support.tools import lacking, refuse_in_quick_test


@contextmanager
def running_server():
    refuse_in_quick_test("PostgreSQL")
    if find_programs() is None:
        lacking("a PostgreSQL server (its initdb on PATH, or Debian's postgresql)")
    with PostgresServer(durable=False) as server:
        yield server


def new_schema(server):
    """The URL of an empty place for an index."""
    name = f"test_{secrets.token_hex(4)}"
    with psycopg.connect(server.url) as connection:
        connection.execute(f"CREATE SCHEMA {name}")
    return f"{server.url}?options=-csearch_path%3D{name}"


def drop_schema(url):
    """Hundreds of schemas slow down every look at the server's catalog."""
    with psycopg.connect(url) as connection:
        (name,) = connection.execute("SELECT current_schema()").fetchone()
        connection.execute(f"DROP SCHEMA {name} CASCADE")
