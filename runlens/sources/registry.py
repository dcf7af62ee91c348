"""The readers that are installed: sources and formats of curves, ours and those of plugins.

Their cards are known at once. Our own readers are imported when one is first asked for.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
from functools import cache, cached_property, lru_cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple, cast
from zlib import crc32

from runlens.files.context import RootContext
from runlens.files.listing import Listing
from runlens.model.problems import Problem
from runlens.sources import catalog
from runlens.sources.catalog import Card
from runlens.sources.entry_points import plugin_entry_points

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

    from runlens.sources.base import CurveFormat, Source, StoreSource

    AnyReader = Source | CurveFormat

_DATABASE_ENDINGS = (".db", ".sqlite", ".sqlite3")


class Claim(NamedTuple):
    """Who may read a directory. `readers` changes when any of them gets a new version."""

    sources: list[Source]
    readers: int
    faults: list[Problem]
    is_training: bool
    databases: list[str]  # the files that may be stores of runs

    def packed(self) -> tuple[int, tuple[str, ...]] | None:
        """The usual kind of claim as plain values, which spare its reader from asking all again."""
        names = tuple(source.name for source in self.sources)
        return None if self.faults or self.databases else (self.readers, names)


class Registry:
    def __init__(self, plugins: Sequence[EntryPoint] = ()) -> None:
        self._source_cards = list(catalog.FIRST_SOURCES)
        self._format_cards = list(catalog.CURVE_FORMATS)
        self.broken: list[Problem] = []  # a problem for each plugin that cannot be loaded
        self._plugins: dict[AnyReader, str] = {}
        self._readers: dict[Card, AnyReader] = {}
        for plugin in sorted(plugins, key=lambda each: (each.name, each.value)):
            self._load(plugin)
        names = {card.name for card in self._source_cards}
        self._source_cards += [card for card in catalog.LAST_SOURCES if card.name not in names]
        self._cards = {card.name: card for card in self._source_cards}
        self.joining = [card for card in self._source_cards if card.joins_run_above]
        self.with_stores = [card for card in self._source_cards if card.has_stores]
        self.versions = _versions((*self._source_cards, *self._format_cards))

    def _load(self, plugin: EntryPoint) -> None:
        from runlens.sources.base import Source, card_of

        label = f"plugin {plugin.name} ({plugin.value})"
        try:
            with redirect_stdout(sys.stderr):
                reader = plugin.load()()
            card = card_of(reader)
            if any(card.name == each.name for each in (*self._source_cards, *self._format_cards)):
                raise ValueError(f"the name {card.name} is taken")
        except (Exception, SystemExit) as error:
            self.broken.append(Problem(label, f"it cannot be loaded: {describe(error)}", False))
            return
        self._plugins[reader], self._readers[card] = label, reader
        (self._source_cards if isinstance(reader, Source) else self._format_cards).append(card)

    def _reader(self, card: Card) -> Any:
        if card not in self._readers:
            module, _, name = card.place.partition(":")
            reader = getattr(import_module(f"runlens.sources.{module}"), name)()
            reader.version = card.version
            self._readers[card] = reader
        return self._readers[card]

    def card(self, name: str) -> Card | None:
        """That of a source."""
        return self._cards.get(name)

    def source(self, name: str) -> Source | None:
        card = self._cards.get(name)
        return cast("Source", self._reader(card)) if card else None

    @cached_property
    def sources(self) -> list[Source]:
        return list(map(self._reader, self._source_cards))

    @cached_property
    def store_sources(self) -> list[StoreSource]:
        return list(map(self._reader, self.with_stores))

    @cached_property
    def curve_formats(self) -> list[CurveFormat]:
        return list(map(self._reader, self._format_cards))

    @cached_property
    def ignored_directories(self) -> frozenset[str]:
        return frozenset().union(*(source.ignored_directories for source in self.sources))

    def is_plugin(self, source: Source) -> bool:
        return source in self._plugins

    def claim(self, directory: str, listing: Listing, root: RootContext) -> Claim:
        sources, faults, is_training = [], [], False
        is_laid_out = bool(root.layout) and _is_laid_out(root, directory)
        for source in self.sources:
            try:
                if source.claims(directory, listing) or (
                    is_laid_out and source is self._readers.get(catalog.LAYOUT)
                ):
                    sources.append(source)
                    if source.joins_run_above:
                        is_training |= source.is_training_folder(directory, listing)
            except Exception as error:
                faults.append(self.fault(source, directory, error))
        formats = [
            each
            for each in (self.curve_formats if sources else ())
            if any(map(each.claims, listing.names))
        ]
        databases = self._databases(listing)
        readers = signature(*sources, *formats, *(self.with_stores if databases else ()))
        # A folder that the layout names is a run, and so no part of one above.
        is_training &= not is_laid_out
        return Claim(sources, readers, faults, is_training, databases)

    def unpacked_claim(
        self, packed: tuple[int, tuple[str, ...]], is_training: bool
    ) -> Claim | None:
        """None if a plugin that made it is not installed in this process."""
        readers, names = packed
        sources = [source for name in names if (source := self.source(name))]
        return Claim(sources, readers, [], is_training, []) if len(sources) == len(names) else None

    def _databases(self, listing: Listing) -> list[str]:
        names = [name for name in listing.names if name.endswith(_DATABASE_ENDINGS)]
        if not names:
            return names
        known = (source.own_databases for source in self.sources)
        return sorted(set(names).difference(listing.directories, *known))

    def fault(self, reader: AnyReader, directory: str, error: Exception) -> Problem:
        """An exception as a problem. All those of a plugin have one path, and so are listed as one."""
        if reader in self._plugins:
            return Problem(self._plugins[reader], f"it failed on {directory}: {describe(error)}")
        return Problem(directory, f"runlens failed on it: {describe(error)}")

    def printing_to_stderr(self) -> AbstractContextManager[object]:
        """Keeps what a plugin prints out of an answer on stdout."""
        return redirect_stdout(sys.stderr) if self._plugins else nullcontext()


@cache
def installed() -> Registry:
    return Registry(plugin_entry_points())


def _is_laid_out(root: RootContext, directory: str) -> bool:
    from runlens.sources.layouts.source import matched_params

    return matched_params(root, directory) is not None


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def _versions(readers: Sequence[AnyReader | Card]) -> str:
    return " ".join(
        [f"core:{catalog.CORE_VERSION}", *(f"{each.name}:{each.version}" for each in readers)]
    )


@lru_cache(maxsize=256)
def signature(*readers: AnyReader | Card) -> int:
    """A number that stands for these readers at their present versions."""
    return crc32(_versions(readers).encode())
