"""Helper processes, which call functions of ours on other cores.

They are plain subprocesses. multiprocessing would either fork, and so hand them the writer's lock,
or import the caller's main module again; and its workers outlive a parent that is killed.
Each has two pipes of its own, so that nothing a library prints can be taken for an answer.
"""

from __future__ import annotations

import gc
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")

_MOST_HELPERS = 8  # more would only wait for the one writer
_START = (
    "import sys; sys.path[:] = sys.argv[3:]; from runlens.system.helpers import serve; "
    "serve(int(sys.argv[1]), int(sys.argv[2]))"
)


class HelperDiedError(Exception):
    """A helper ended, or could not start, before it answered. The message says how."""


def usable_cores() -> int:
    has_affinity = hasattr(os, "sched_getaffinity")
    return min(len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1, _MOST_HELPERS)


class _Helper:
    def __init__(self) -> None:
        their_requests, our_requests = os.pipe()
        our_answers, their_answers = os.pipe()
        _widen(our_answers)
        self._requests, self._answers = open(our_requests, "wb"), open(our_answers, "rb")  # noqa: SIM115
        theirs = (their_requests, their_answers)
        try:
            # What it prints goes to stderr, since our stdout may be carrying JSON.
            self.process = subprocess.Popen(
                [sys.executable, "-c", _START, *map(str, theirs), *sys.path],
                stdin=subprocess.DEVNULL,
                stdout=2,
                pass_fds=theirs,
            )
        finally:
            for descriptor in theirs:
                os.close(descriptor)

    def call(self, request: bytes) -> bytes:
        try:
            self._requests.write(request)
            self._requests.flush()
            answer: bytes = pickle.load(self._answers)
        except (EOFError, OSError, pickle.UnpicklingError):
            raise HelperDiedError(_ending(self.process.wait())) from None
        return answer

    def close(self) -> None:
        self.process.wait()
        self._answers.close()
        with suppress(OSError):
            self._requests.close()


def _widen(pipe: int) -> None:
    """Each pipeful costs our reading thread a wait for the interpreter, while the helper idles."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):  # the account's limit may be lower
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 2**20)


def _ending(status: int) -> str:
    if status == -signal.SIGKILL:
        return "was killed, perhaps for want of memory"
    return f"died of {signal.Signals(-status).name}" if status < 0 else f"exited with {status}"


class HelperPool:
    """Up to `size` helpers, started when they are first needed. One that dies is replaced.

    It can be told to grow, up to `most`.
    """

    def __init__(self, size: int, most: int = 0) -> None:
        from concurrent.futures import ThreadPoolExecutor  # slow to load, and seldom needed

        self._threads = ThreadPoolExecutor(max(size, most))
        self._idle: SimpleQueue[_Helper | None] = SimpleQueue()
        self._started: list[_Helper] = []
        self._is_closed = False
        self.size = 0
        self.grow(size)

    def grow(self, size: int) -> None:
        for _ in range(size - self.size):
            self._idle.put(None)
            self.size += 1

    def submit(self, function: Callable[..., T], *arguments: Any) -> Callable[[], T]:
        """Starts a call of a module's function, and returns a function that waits for its result."""
        future = self._threads.submit(self._call, pickle.dumps((function, arguments)))
        return lambda: pickle.loads(future.result())

    def _call(self, request: bytes) -> bytes:
        helper = self._idle.get()
        try:
            if self._is_closed:
                raise HelperDiedError("was dismissed")
            if helper is None:
                helper = _Helper()
                self._started.append(helper)
            if self._is_closed:  # it may have been started too late for `close` to see it
                helper.process.kill()
            return helper.call(request)
        except OSError as error:
            raise HelperDiedError(f"could not be started ({error.strerror})") from None
        except HelperDiedError:
            helper = None
            raise
        finally:
            self._idle.put(helper)

    def close(self) -> None:
        self._is_closed = True
        for helper in self._started:
            helper.process.kill()
        self._threads.shutdown(cancel_futures=True)
        for helper in self._started:
            helper.close()


def serve(requests: int, answers: int) -> None:
    """The life of a helper, which ends when its parent's end of the pipe closes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    gc.set_threshold(50_000)
    for descriptor in (requests, answers):  # a program that it runs must not hold them open
        os.set_inheritable(descriptor, False)
    with open(requests, "rb") as incoming, open(answers, "wb") as outgoing:
        while incoming.peek(1):
            function, arguments = pickle.load(incoming)
            # The result is wrapped as bytes, which stay small while they wait their turn.
            pickle.dump(pickle.dumps(function(*arguments)), outgoing)
            outgoing.flush()
            sys.stdout.flush()
