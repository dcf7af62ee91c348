"""Ways to call the command line: in this process, in another, and without root's powers."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
RUNLENS = (sys.executable, "-m", "runlens")

# Root keeps its uid, since another account may not reach the interpreter, but loses the
# capabilities that override file modes (PR_CAPBSET_DROP of DAC_OVERRIDE and DAC_READ_SEARCH).
_DROP_PRIVILEGES = """
import ctypes, os, sys
if any(ctypes.CDLL(None).prctl(24, capability, 0, 0, 0) for capability in (1, 2)):
    sys.exit(77)
os.execv(sys.argv[1], sys.argv[1:])
"""


def strict_loads(text):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(text, parse_constant=refuse)


@dataclass
class Result:
    status: int
    out: str
    err: str

    def json(self):
        assert self.status == 0, self.err
        return strict_loads(self.out)


class Cli:
    """Runs a command in this process, on the test's index."""

    def __init__(self, db, capsys):
        self.db, self.capsys = db, capsys

    def __call__(self, *arguments):
        return self.bare(*arguments, "--db", self.db)

    def bare(self, *arguments):
        from runlens.cli import main

        self.capsys.readouterr()
        return Result(main([str(word) for word in arguments]), *self.capsys.readouterr())

    def json(self, *arguments):
        return self(*arguments, "--format", "json").json()


def run_process(*arguments, program=RUNLENS, **options):
    command = [str(word) for word in (*program, *arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    return Result(done.returncode, done.stdout, done.stderr)


def run_unprivileged(*arguments, **options):
    """Run runlens so that file modes bind it: `chmod(0)` makes a file unreadable."""
    prefix = (sys.executable, "-c", _DROP_PRIVILEGES) if os.geteuid() == 0 else ()
    result = run_process(*arguments, program=(*prefix, *RUNLENS), **options)
    if result.status == 77:
        pytest.skip("root cannot give up its capabilities here")
    return result


def git(directory, *arguments):
    identity = ("-c", "user.name=runlens tests", "-c", "user.email=tests@example.org")
    environment = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull}
    result = run_process(*identity, *arguments, program=["git"], cwd=directory, env=environment)
    assert result.status == 0, result.err
    return result.out.strip()
