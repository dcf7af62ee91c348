"""MLflow as a `Source`."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from runlens.files.listing import Listing
from runlens.files.reader import Reader
from runlens.files.stores import Store
from runlens.model.runs import Reading, Run
from runlens.sources.base import StoreSource
from runlens.sources.mlflow import database, folders
from runlens.sources.mlflow.runs import SOURCE


class MlflowSource(StoreSource):
    name = SOURCE
    store_tables = frozenset({"experiments", "runs", "params", "metrics", "tags"})

    def claims(self, directory: str, listing: Listing) -> bool:
        return folders.is_run_folder(directory, listing)

    def closed_directories(self, listing: Listing) -> Collection[str]:
        return listing.directories

    def read(self, reader: Reader) -> Reading | None:
        return folders.read_folder(reader)

    def survey(self, store: Store) -> Iterator[tuple[str, object]]:
        return database.survey(store)

    def read_stored(self, reader: Reader, store: Store, key: str) -> Run | None:
        return database.read_run(reader, store, key)
