"""The bounds on one input. Past any of them, the file is a problem."""

MAX_DOCUMENT_BYTES = 32 * 2**20
MAX_LINES_BYTES = 256 * 2**20
MAX_DEPTH = 100
MAX_NODES = 1_000_000

TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"
TOO_MANY = f"expands to more than {MAX_NODES:,} values"


class BadInputError(Exception):
    """An input cannot be read. The message gives the cause, and the reader adds the path."""


class BusyInputError(BadInputError):
    """An input is locked for the moment."""
