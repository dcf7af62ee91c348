"""`why`: the source's account of two runs, with their metrics and upstreams from the index."""

from __future__ import annotations

from itertools import accumulate
from typing import TYPE_CHECKING, Any, cast

from runlens.disk_questions.coverage import coverage_of
from runlens.files.context import RootContext
from runlens.model.values import flatten
from runlens.query.cells import fetch_params
from runlens.query.filter.selection import Selection
from runlens.query.naming import name_runs
from runlens.query.questions.compare import compare_runs
from runlens.query.questions.show import SCHEMA_VERSION, describe_run
from runlens.query.questions.why import Pair, Upstream, find_parting
from runlens.sources.base import Source
from runlens.sources.differences import Shown, config_differences, input_differences
from runlens.sources.layouts.form import DEFAULT_NAME, parse_layout
from runlens.sources.registry import installed
from runlens.store.roots import all_roots

if TYPE_CHECKING:
    from runlens.answers.why import Explanation, History, PartedAt


def explain_difference(selection: Selection, run_a: int, run_b: int) -> Explanation:
    a, b = _shown(selection, run_a), _shown(selection, run_b)
    parting = find_parting(selection.database, run_a, run_b)
    diffs = _differences(a, b)
    if parting.direct:
        diffs["lineage"] = [_line(pair) for pair in parting.direct]
    compared = [row for row in compare_runs(selection, [run_a, run_b]) if row["kind"] == "metric"]
    if lines := _differences_beyond_configs(selection, a, b):
        diffs["config"] = [*diffs.get("config", ()), *lines]
    source = _source(a)
    commits = source.commits_between(a, b) if source else {}
    lacking = f"the source {a.run['source']} is not installed, so its rules for `why` are not used"
    coverage = coverage_of(a.run, b.run)
    return {
        "schema_version": SCHEMA_VERSION,
        "run_a": a.run["path"] or a.run["name"],
        "run_b": b.run["path"] or b.run["name"],
        "name_a": a.run["name"],
        "name_b": b.run["name"],
        "match": not diffs and bool(coverage["compared"]),
        **coverage,
        "diffs": diffs,
        "commits": cast("dict[str, History]", commits),
        "metrics": [
            {
                "key": one["key"],
                "a": one["value"],
                "b": other["value"],
                "change": other["change"],
                "change_pct": other["change_pct"],
                "trend": other["trend"],
            }
            for one, other in zip(compared[::2], compared[1::2], strict=True)
        ],
        "parted_at": _parted_at(selection, *parting.first) if parting.first else None,
        "shared_upstream": [upstream.name for upstream in parting.shared],
        "notes": [] if source else [lacking],
    }


def _shown(selection: Selection, run_id: int) -> Shown:
    run = describe_run(selection, run_id)
    name_runs(selection.database, [run], label_key=None)
    root = next(root for root in all_roots(selection.database) if root.id == run["root_id"])
    mappings = list(root.options.mappings.items())
    return Shown(run, RootContext(root.path, mappings=mappings, layout=root.options.layout))


def _source(shown: Shown) -> Source | None:
    """None if the run was indexed by a plugin that is not installed here."""
    name = shown.run["source"]
    is_laid_out = shown.root.layout and parse_layout(shown.root.layout).name == name
    return installed().source(DEFAULT_NAME if is_laid_out else name)


def _differences(a: Shown, b: Shown) -> dict[str, list[str]]:
    if source := _source(a):
        found = source.differences(a, b)
    else:
        found = {"config": list(config_differences(a.run["config"], b.run["config"]))}
    # Where a source has its own rules for a kind of input, its section stands.
    found |= {name: lines for name, lines in input_differences(a, b).items() if name not in found}
    return {section: lines for section, lines in found.items() if lines}


def _differences_beyond_configs(selection: Selection, a: Shown, b: Shown) -> list[str]:
    """In the params that a trainer or a tracker inside the run gave it."""
    configured = {*flatten(a.run["config"]), *flatten(b.run["config"])}

    params = fetch_params(selection.database, [a.run["id"], b.run["id"]], None)
    beyond = [
        (each.key, params[each.id])
        for each in sorted(selection.keys.known(params), key=lambda each: each.key)
        if configured.isdisjoint(accumulate(each.key.split("."), "{}.{}".format))
    ]

    def added(shown: Shown) -> dict[str, Any]:
        run_id = shown.run["id"]
        return {key: by_run[run_id] for key, by_run in beyond if run_id in by_run}

    return list(config_differences(added(a), added(b)))


def _line(pair: Pair) -> str:
    one, other = pair
    if one is None or other is None:
        return f"{next(filter(None, pair)).name}: only in {'current' if one else 'target'}"
    if one.identity == other.identity:
        return f"{one.name}: rerun in between ({one.version} != {other.version})"
    return f"Upstream mismatch: {one.name} != {other.name}"


def _parted_at(selection: Selection, one: Upstream | None, other: Upstream | None) -> PartedAt:
    diffs = {"lineage": [_line((one, other))]}
    if one and other and one.id and other.id and one.id != other.id:
        diffs = _differences(_shown(selection, one.id), _shown(selection, other.id))
    return {"a": one.name if one else None, "b": other.name if other else None, "diffs": diffs}
