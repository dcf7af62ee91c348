"""The page of one run: its markup, and the data for the parts that its scripts draw."""

from __future__ import annotations

from collections.abc import Container

from runlens.answers.rows import Row
from runlens.model.errors import RunNotFoundError
from runlens.query.filter.lookup import find_run
from runlens.query.filter.selection import Selection
from runlens.query.neighbourhood import Neighbourhood
from runlens.query.questions.changes import deletion_of
from runlens.query.questions.events import list_events
from runlens.query.questions.show import describe_run
from runlens.query.questions.tasks import list_tasks
from runlens.store.reading import id_list
from runlens.web.drawing import lay_out
from runlens.web.markup import render
from runlens.web.run import logs, summary
from runlens.web.run.parts import parts_of
from runlens.web.run.sections import arrange, links_to_parts
from runlens.web.state import State

_ROWS = 100  # of events, of attempts and of relatives
_ATTEMPTS_IN_REPORT = 5


def run_question(selection: Selection, state: State) -> Row:
    """For `{run}`: what `run_page` gives, or only a `title` and `html` if the run was deleted."""
    ref = state.get("run", "")
    try:
        return run_page(selection, find_run(selection.database, ref))
    except RunNotFoundError:
        if (deletion := deletion_of(selection.database, ref)) is None:
            raise
        return {"title": deletion["name"], "html": render("run/deleted.html", deletion=deletion)}


def run_page(selection: Selection, run_id: int, linkable: Container[int] | None = None) -> Row:
    """`{id, title, html, is_settled, marks, parts, logs, attempt_logs}`.

    A report gives `linkable`, the runs that have a page. Its pages also hold the
    logs of earlier attempts, for which a live page asks.
    """
    run, database = describe_run(selection, run_id), selection.database
    is_report = linkable is not None
    extent = logs.IN_REPORT if is_report else logs.LIVE
    ends = logs.log_ends(database, run_id, None, extent)
    parts = parts_of(selection, run_id, run["kind"])
    # A task that is a run is among the parts. The others are attempts and workers.
    is_sweep = parts is not None and run["kind"] == "sweep_master"
    tasks = [] if is_sweep else [t for t in list_tasks(selection, run_id) if not t["run_id"]]
    logged = logs.attempts_with_logs(database, run_id) if tasks else []
    earlier = [each for each in logged if each != run["task_id"]]
    earlier = earlier[-_ATTEMPTS_IN_REPORT:] if is_report else earlier
    events = list_events(selection, run_id, _ROWS)
    sections = arrange(run, ["Latest events"] * bool(events) + ["Attempts"] * bool(tasks))
    usage, usage_notes = summary.usage_of(selection, run_id)
    around = Neighbourhood(database, run)
    if is_report:
        _name_folded_runs(around)
    html = render(
        "run/page.html",
        run=run,
        **sections,
        exception=summary.exception_of(run, ends["logs"]),
        divergence=summary.divergence_of(selection, run_id),
        results=summary.main_results(selection, run, has_usage=usage is not None),
        usage=usage,
        usage_notes=usage_notes,
        parts=parts,
        part_links={} if is_sweep else links_to_parts(parts),
        drawing=lay_out(around) if around.arrows else None,
        lineage=around.lineage,
        tasks=tasks,
        earlier=earlier,
        has_attempts=bool(logged),
        events=events,
        most_rows=_ROWS,
        linkable=linkable,
    )
    page: Row = {"id": run_id, "title": run["name"], "html": html, "logs": ends, "parts": parts}
    # A run that looks interrupted may be at work on another host, or between two locks.
    unsettled = ("pending", "running", "unknown", "interrupted")
    page["is_settled"] = run["status"] not in unsettled
    page["marks"] = {"own": run["marks"], "tags": run["tags"]}
    if linkable is not None:
        page["attempt_logs"] = {a: logs.log_ends(database, run_id, a, extent) for a in earlier}
        if parts:
            for row in parts["rows"]:
                row["has_no_page"] = row["id"] not in linkable
    return page


def _name_folded_runs(around: Neighbourhood) -> None:
    """A fold may hang on a run that a report does not hold, so its filter lists its runs by id."""
    for key, node in around.nodes.items():
        if node.filter and node.folded:
            around.nodes[key] = node._replace(filter=f"id in ({id_list(node.folded)})")
