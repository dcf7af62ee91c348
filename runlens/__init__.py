"""One always-current SQL index of your experiment and agent run directories."""

from runlens.api.index import Index, open
from runlens.errors import (
    IndexBusyError,
    IndexDamagedError,
    RunlensError,
    RunNotFoundError,
    UsageError,
)
from runlens.rows import Rows
from runlens.sync.report import SyncReport

__all__ = [
    "Index",
    "IndexBusyError",
    "IndexDamagedError",
    "Rows",
    "RunNotFoundError",
    "RunlensError",
    "SyncReport",
    "UsageError",
    "open",
]
