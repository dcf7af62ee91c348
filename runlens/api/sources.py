"""`sources`: the index's counts, with the readers that are installed here."""

from __future__ import annotations

from typing import TYPE_CHECKING

from runlens.answers.rows import Rows
from runlens.query.questions.sources import list_sources
from runlens.sources.layouts.form import parse_layout
from runlens.sources.layouts.source import LayoutSource
from runlens.sources.registry import installed
from runlens.store.reading import ReadConnection
from runlens.store.roots import all_roots

if TYPE_CHECKING:
    from runlens.answers.sources import SourceRow


def describe_sources(database: ReadConnection) -> Rows[SourceRow]:
    registry = installed()
    readers = {
        source.name: "plugin" if registry.is_plugin(source) else "built-in"
        for source in registry.sources
        if not isinstance(source, LayoutSource)
    }
    layouts = filter(None, (root.options.layout for root in all_roots(database)))
    readers |= {parse_layout(text).name: "layout" for text in layouts}
    notes = [f"{problem.path}: {problem.message}" for problem in registry.broken]
    return list_sources(database, readers, notes)
