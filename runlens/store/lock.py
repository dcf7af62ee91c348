"""One writer at a time. The kernel frees the lock of a holder that dies."""

from __future__ import annotations

import errno
import fcntl
import os
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from runlens.errors import IndexBusyError, RunlensError
from runlens.store.location import Location
from runlens.times import now, spell_duration

DEFAULT_PATIENCE_S = 60.0
_POLL_S = 0.02


def holder_name() -> str:
    return f"pid {os.getpid()} on {socket.gethostname()}"


def wait_for_turn(
    take: Callable[[], bool], holder: Callable[[], str], what: object, patience_s: float
) -> None:
    deadline = time.monotonic() + patience_s
    while not take():
        if time.monotonic() >= deadline:
            raise IndexBusyError(
                f"{what} is being written by {holder() or 'another runlens'}; waited "
                f"{spell_duration(patience_s)}. Try again later, or raise --lock-timeout"
            )
        time.sleep(_POLL_S)


@contextmanager
def writer_lock(location: Location, patience_s: float) -> Iterator[None]:
    path = location.target + ".lock"
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    except OSError as error:
        raise RunlensError(f"cannot write {location}: {path}: {error.strerror}") from None

    def take() -> bool:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            if error.errno in (errno.EAGAIN, errno.EACCES):
                return False
            raise RunlensError(
                f"cannot lock {path}: {error.strerror}. Keep the index on a local disk"
            ) from None
        return True

    try:
        wait_for_turn(
            take,
            lambda: os.pread(descriptor, 200, 0).decode(errors="replace"),
            location,
            patience_s,
        )
        with suppress(OSError):  # on a full disk, the name is the least of it
            os.ftruncate(descriptor, 0)
            os.pwrite(descriptor, f"{holder_name()}, since {now():%F %T} UTC".encode(), 0)
        yield
    finally:
        os.close(descriptor)
