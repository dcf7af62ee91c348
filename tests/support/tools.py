"""Programs that only some tests need."""

import os
import shutil

import pytest


def lacking(what):
    """Skip, or in CI fail."""
    if os.environ.get("RUNLENS_REQUIRE_TOOLS"):
        pytest.fail(f"CI must provide {what}")
    pytest.skip(f"needs {what}")


def program(*names):
    return next(filter(None, map(shutil.which, names)), None) or lacking(f"{names[0]} on PATH")
