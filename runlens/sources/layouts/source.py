"""The source that reads a root's own layout. Its runs carry the layout's name."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from runlens.files.listing import Listing
from runlens.files.reader import Reader, RootContext
from runlens.model.runs import Reading, Run
from runlens.sources.base import Source
from runlens.sources.layouts import folders, lookalikes, names
from runlens.sources.layouts.documents import merged_configs
from runlens.sources.layouts.form import DEFAULT_NAME, Layout, parse_layout
from runlens.sources.layouts.outputs import Outputs


def matched_params(root: RootContext, directory: str) -> dict[str, Any] | None:
    """The params in a directory's path, or None unless the root has a layout that matches it."""
    if not root.layout or directory == root.path:
        return None
    return parse_layout(root.layout).folder_params(directory.removeprefix(root.path).lstrip("/"))


class LayoutSource(Source):
    name = DEFAULT_NAME

    def claims(self, directory: str, listing: Listing) -> bool:
        """The registry claims for it, since that takes the root's layout."""
        return False

    def read(self, reader: Reader) -> Reading | None:
        layout, listing = _layout(reader), reader.listing()
        outputs = folders.named_outputs(reader, layout)
        named = {*outputs.results, *outputs.listed, *outputs.growing}
        if layout.params is None:
            paths = [path for path in names.configs(listing) if path not in named]
        else:
            paths = folders.find_files(reader, layout.params)
        if layout.metrics is None or layout.curves is None:
            usual = Outputs(reader)
            found = [*names.outputs(listing), *lookalikes.outputs_below(reader)]
            usual.gather(path for path in found if path not in {*named, *paths})
            if layout.metrics is None:
                outputs.results |= usual.results
            if layout.curves is None:
                outputs.listed |= usual.listed
                outputs.growing |= usual.growing
        files = [*outputs.results, *outputs.listed, *outputs.growing]
        run = folders.new_run(reader, layout.name, folders.read_configs(reader, paths), files)
        # Its path is a part of its config, which `show` and `why` go by.
        in_path = matched_params(reader.root, reader.directory) or {}
        run = replace(run, config={**in_path, **(run.config or {})} or None)
        if layout.logs is None:
            run = folders.with_logs(reader, run, names.logs(listing))
        return Reading([outputs.add_to(_described(reader, run, layout))])

    def enrich(self, reader: Reader, run: Run) -> Run:
        if run.address != reader.directory or not run.has_directory:
            return run
        layout = _layout(reader)
        with reader.optional():
            configs = folders.read_configs(reader, folders.find_files(reader, layout.params))
            run = replace(run, more_params={**merged_configs(configs), **(run.more_params or {})})
            outputs = folders.named_outputs(reader, layout)
            outputs.leave_out_results_of(run)
            return outputs.add_to(_described(reader, run, layout))


def _layout(reader: Reader) -> Layout:
    return parse_layout(reader.root.layout or "")


def _described(reader: Reader, run: Run, layout: Layout) -> Run:
    params = matched_params(reader.root, reader.directory) or {}
    run = replace(run, more_params={**params, **(run.more_params or {})} or None)
    run = folders.with_logs(reader, run, folders.find_files(reader, layout.logs))
    return folders.with_status(reader, run, layout)
