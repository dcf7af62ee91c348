"""Imports are most of a small sync's time."""

import shutil
import sys

import pytest

from scripts.make_tree import make_tree
from tests.support.commands import REPOSITORY, run_process
from tests.support.disk import settle

pytestmark = pytest.mark.sqlite_only

LISTING_MODULES = "import sys, runlens.cli as c; c.main(); print(*sys.modules, file=sys.stderr)"
FOR_MIGRATING = {"sqlalchemy", "alembic"}
FOR_READING = {"yaml", "numpy", "runlens.sources.base", "runlens.files.reader"}
FOR_WRITING = {"runlens.model.runs", "runlens.model.masking", "runlens.store.ingest.batch"}
OTHERS = {"importlib.metadata", "hashlib", "socket", "logging"}


def synced(root, db):
    result = run_process("sync", root, "--db", db, program=(sys.executable, "-c", LISTING_MODULES))
    return result.out, set(result.err.split())


def test_a_sync_imports_only_what_it_needs(tree, db):
    """The tree has parts, a side unit, nested trainings and a store."""
    make_tree(tree.root / "flexlock", 20)
    for tool in ("lightning", "optuna"):
        shutil.copytree(REPOSITORY / "tests/real_trees" / tool, tree.root / tool)
    settle()
    _, first = synced(tree.root, db)
    assert first & (FOR_MIGRATING | FOR_READING | FOR_WRITING) == FOR_READING | FOR_WRITING
    summary, idle = synced(tree.root, db)
    assert summary.startswith("0 added, 0 updated")
    assert idle & (FOR_MIGRATING | FOR_READING | FOR_WRITING | OTHERS) == set()
