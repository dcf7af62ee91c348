"""Paths that a run recorded, which are followed only while they stay where they belong."""

from __future__ import annotations


def path_fault(relative: str) -> str | None:
    """Why a path that should be relative to some base must not be opened."""
    if relative.startswith("/"):
        return "the recorded path is absolute"
    if ".." in relative.replace("\\", "/").split("/"):
        return "the recorded path climbs out with .."
    return "the recorded path is not a file name" if "\0" in relative or not relative else None
