"""A root, as those who read it need to know it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from datetime import UTC, tzinfo
from typing import NamedTuple

from runlens.files.listing import is_within


class RootContext(NamedTuple):
    """What a root's options mean to a source."""

    path: str
    zone: tzinfo = UTC
    mappings: Sequence[tuple[str, str]] = ()
    follows_symlinks: bool = False
    layout: str | None = None  # as YAML
    exclude: Sequence[str] = ()  # for a source that reads runs in folders which it closes

    def mapped(self, recorded: str) -> str:
        """A recorded path as it is on this machine, by the longest `--map` that fits."""
        for old, new in sorted(self.mappings, key=lambda pair: -len(pair[0])):
            if is_within(recorded, old):
                return os.path.normpath(os.path.join(new, os.path.relpath(recorded, old)))
        return recorded
