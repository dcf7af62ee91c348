// A run's page. Only the newest runs have one written out, so any other is drawn from its values.

import { element } from "runlens/dom.js";
import { badge, count, runLink, spell } from "runlens/elements.js";
import { heldCurves } from "runlens/report/curves.js";
import { COLUMNS, columnsOfKind, fact, factColumn, nameOf, remarkOf } from "runlens/report/columns.js";
import { HELD, IDS, PLACES, placesOf, REPORT } from "runlens/report/held.js";
import { withoutAliased } from "runlens/report/keys.js";
import { errorOf } from "runlens/report/listing.js";
import { beyond, findRun } from "runlens/report/relations.js";
import { sortedRuns } from "runlens/report/selection.js";
import { spellCell } from "runlens/report/spelling.js";
import { tellingMetrics, tellingParams } from "runlens/report/telling.js";
import { timeElement } from "runlens/times.js";

const [MAIN_RESULTS, KEYS_OF_A_KIND] = [6, 10];

const spelled = (column, run) =>
  column.kind === "params" ? spellCell(column, column.cell(run)) : spell(column.value(run), column.key);

function card(title, columns, run) {
  const items = columns.filter((column) => column.has(run))
    .flatMap((column) => [element("dt", {}, column.key), element("dd", {}, spelled(column, run))]);
  return items.length > 0 && element("section", { class: "card" }, element("h2", {}, title), element("dl", {}, items));
}

function factsOf(run) {
  const owner = PLACES.get(fact("owner_id", run));
  const said = (word, name, show) => fact(name, run) !== null && element("span", {}, `${word} `, show(fact(name, run)));
  return [
    element("span", {}, `${fact("source", run)} ${fact("kind", run).replace("sweep_master", "sweep").replace("sweep_", "")}`),
    owner !== undefined && element("span", {}, "part of ", runLink(IDS[owner], nameOf(owner))),
    said("started", "started_at", (at) => timeElement(at)),
    said("finished", "finished_at", (at) => timeElement(at)),
    said("took", "duration_s", (seconds) => spell(seconds, "duration_s")),
    said("on", "node", String),
  ];
}

// A sweep's tasks, as web/run/parts.py gives them.
function tasksOf(sweep) {
  const tasks = sortedRuns(placesOf([...beyond(IDS[sweep], HELD.sweep_edges)]), [{ column: factColumn("name") }]);
  if (!tasks.length) return null;
  const keys = [tellingParams(tasks), tellingMetrics(tasks)].flatMap((ranked) => ranked.slice(0, KEYS_OF_A_KIND));
  const columns = [...keys, ...["started_at", "duration_s", "node"].map(factColumn)]
    .filter((column) => tasks.some((run) => column.has(run)));
  const cellOf = (column, run) =>
    column.kind === "params" && column.has(run) ? [column.value(run), spelled(column, run)] : column.value(run);
  const byStatus = Map.groupBy(tasks, (run) => fact("status", run));
  const hasErrors = tasks.some(errorOf);
  const plain = (label) => ({ label, is_param: false });
  return {
    title: "Tasks",
    filter: `in_sweep(id:${IDS[sweep]})`,
    total: tasks.length,
    counts: Object.fromEntries([...byStatus].map(([status, own]) => [status, own.length])),
    columns: [
      ...["name", "status"].map(plain),
      ...columns.map(({ label, kind }) => ({ label, is_param: kind === "params" })),
      ...(hasErrors ? [plain("error")] : []),
    ],
    rows: tasks.map((run) => ({
      id: IDS[run],
      kind: fact("kind", run),
      remark: remarkOf(run),
      cells: [
        nameOf(run),
        fact("status", run),
        ...columns.map((column) => cellOf(column, run)),
        ...(hasErrors ? [errorOf(run)?.split("\n")[0] ?? null] : []),
      ],
    })),
  };
}

function markupOf(run, hasTasks, hasCurves) {
  const place = (tag, name, attributes) => element(tag, { id: `run-${name}`, "data-kept": "", ...attributes });
  const why = `Only the newest ${count(Object.keys(REPORT.pages).length)} runs of this report have their logs, ` +
    "configs and lineage. For this run's, use runlens serve, or make a report with a higher --limit.";
  const remarks = [remarkOf(run), HELD.words.stale.includes(IDS[run]) && "stale"].filter(Boolean).join(", ");
  const tile = (column) =>
    element("div", { class: "run-tile" }, element("span", {}, column.key), element("strong", {}, spelled(column, run)));
  const [error, results] = [errorOf(run), tellingMetrics([run]).slice(0, MAIN_RESULTS)];
  const [params, metrics] = ["params", "metrics"].map((kind) => withoutAliased(columnsOfKind(kind)));
  return element(
    "div",
    {},
    element("h1", {}, nameOf(run), " ", badge(fact("status", run), remarks)),
    element("p", { class: "run-facts" }, factsOf(run)),
    error && element("section", { class: "run-alert failed", "aria-label": "Error" }, element("p", { class: "run-error" }, error)),
    fact("note", run) && element("p", { class: "run-note" }, fact("note", run)),
    place("div", "marks"),
    results.length > 0 && element("div", { class: "run-tiles", role: "group", "aria-label": "Main results" }, results.map(tile)),
    element("p", { class: "quiet run-remark" }, why),
    place("div", "contents", { style: "display: none" }),
    element(
      "div",
      { class: "cards run-cards" },
      hasTasks && place("section", "parts", { class: "card whole" }),
      hasCurves && element("section", { class: "card whole" }, element("h2", {}, "Curves"), place("div", "curves")),
      place("div", "logs", { class: "run-block" }),
      card("Params", params, run),
      card("Metrics", metrics.filter((column) => !column.is_figure), run),
      card("Record", ["project", "path", "code_hash", "data_hash", "fingerprint"].map(factColumn), run),
    ),
  ).innerHTML;
}

async function briefPage(run) {
  const [parts, curves] = [tasksOf(run), await heldCurves()];
  const hasCurves = IDS[run] in curves.runs || curves.left_out.includes(IDS[run]);
  return {
    id: IDS[run],
    title: nameOf(run),
    html: markupOf(run, parts !== null, hasCurves),
    parts,
    logs: { logs: [], remarks: [] },
    marks: { own: [], tags: COLUMNS.get("tag.tag").value(run) },
    is_settled: true,
  };
}

export function runPage(state) {
  const run = findRun(state.run ?? "");
  return REPORT.pages[IDS[run]] ?? briefPage(run);
}
