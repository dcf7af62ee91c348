"""A root's own layout, as a sync takes it in and reports on it."""

from __future__ import annotations

import os

from runlens.sources.registry import installed
from runlens.store.roots import Root
from runlens.store.writing import WriteConnection


def layout_text(file: str | os.PathLike[str] | None) -> str | None:
    """None leaves a root's layout as it is, and an empty name removes it."""
    if not file:
        return None if file is None else ""
    from runlens.sources.layouts.form import load_layout

    return load_layout(os.fspath(file), [source.name for source in installed().sources])


def unmatched_notes(connection: WriteConnection, root: Root, text: str | None) -> list[str]:
    if not text:
        return []
    from runlens.sources.layouts.form import parse_layout

    layout = parse_layout(text)
    rows = connection.rows("SELECT directory FROM rl_unit WHERE root_id = :id", {"id": root.id})
    folders = [name for (raw,) in rows if (name := os.fsdecode(bytes(raw))) and name[0] != "/"]
    if any(layout.folder_params(folder) is not None for folder in folders):
        return []
    depth = layout.match.count("/")
    nearest = min(folders, key=lambda name: (abs(name.count("/") - depth), name), default=None)
    example = f", where there are folders such as {nearest}" if nearest else ""
    return [
        f"The layout's `match: {layout.match}` finds no folder. "
        f"It is a whole path from the root {root.path}{example}."
    ]
