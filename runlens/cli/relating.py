"""Commands that set runs beside each other: compare, why, graph, stages."""

from typing import Annotated, Any, Literal

import typer

from runlens.api.index import Index
from runlens.cli import options
from runlens.cli.options import Db, Filter, PageFormat, RowFormat, Run, ShowSql, Since, key_list
from runlens.cli.output import print_lines, print_page, print_rows, print_stream, say
from runlens.deltas import BAND
from runlens.render import diagrams
from runlens.render.comparison import side_by_side, why_blocks, why_title
from runlens.render.data import json_text


def compare(
    runs: Annotated[list[str], options.run_argument("RUN RUN...")],
    lower: Annotated[
        list[str] | None, key_list("--lower", help="Metrics that are better when lower.")
    ] = None,
    higher: Annotated[
        list[str] | None, key_list("--higher", help="Metrics that are better when higher.")
    ] = None,
    band: Annotated[
        float, typer.Option(metavar="PERCENT", help="A smaller change counts as the same.")
    ] = BAND,
    everything: Annotated[bool, typer.Option("--all", help="Show what is equal too.")] = False,
    show_sql: ShowSql = False,
    format: RowFormat = "table",
    db: Db = None,
) -> None:
    """Runs side by side, where they differ. The first is the baseline."""
    with Index(db) as index:
        rows = index.compare(
            *runs,
            lower=options.joined(lower),
            higher=options.joined(higher),
            band=band,
            all=everything,
        )
    if rows and format in ("table", "markdown") and not show_sql:
        table = side_by_side(rows)
        print_stream(table.columns, table.rows, format)
        say(*rows.notes)
    else:
        print_rows(rows, format, noun="differences", show_sql=show_sql)


def why(current: Run, target: Run, format: PageFormat = "table", db: Db = None) -> None:
    """Why two runs differ: config, code, data, upstreams and metrics."""
    with Index(db) as index:
        found = index.why(current, target)
        print_page(found, why_title(found), why_blocks(found), format)
        say(*index.notes())


def graph(
    filter: Filter = None,
    groups: Annotated[
        bool, typer.Option("--groups", help="Gather the runs that share their code or data.")
    ] = False,
    since: Since = None,
    format: Annotated[Literal["json", "mermaid", "dot"], options.FORMAT] = "json",
    db: Db = None,
) -> None:
    """The runs and their edges, as data or as a diagram."""
    with Index(db) as index:
        found = index.graph(filter, groups=groups, since=since)
        notes = [*found.pop("notes"), *index.notes()]
    if format == "json":
        print(json_text(found, indent=2))
    else:
        lines = list(diagrams.DRAWERS[format](found))
        print_lines(lines)
        if format == "mermaid" and diagrams.is_too_much_for_mermaid(found, lines):
            notes.append("Mermaid draws no graph this large by default: filter it, or use dot")
    say(*notes)


def stages(
    source: Annotated[str, options.run_argument("RUN_OR_FILE", "A run, or a YAML or JSON file.")],
    format: RowFormat = "table",
    db: Db = None,
) -> None:
    """The stages of a config: its mappings that have a _target_."""
    with Index(db) as index:
        rows = index.stages(source)
    for row in rows if format == "table" else ():
        row["key"] = row["key"] or "(top)"
    print_rows(rows, format, limit=len(rows), noun="stages")


COMMANDS: dict[str, Any] = {each.__name__: each for each in (compare, why, graph, stages)}
