// The table of runs, as web/runs/table.py answers it.

import { columnsOfKind, fact, factColumn, maskOf, nameOf, remarkOf } from "runlens/report/columns.js";
import { HELD, IDS, PLACES } from "runlens/report/held.js";
import { resolveList, resolveOrder, termOf, withoutAliased } from "runlens/report/keys.js";
import { sortedRuns } from "runlens/report/selection.js";
import { betterOf, Settings, unique } from "runlens/report/settings.js";
import { tellingMetrics, tellingParams } from "runlens/report/telling.js";
import { PAGE_ROWS } from "runlens/shared.js";

const DEFAULT_COLUMNS = 12;

// A sweep's own row is empty, so it is listed only on request, or if the filter names it without its tasks.
export function listedRuns({ selection, state }) {
  if (state.sweeps || selection.hasWords || selection.mentions("kind")) return selection.runs;
  const isSelected = maskOf(selection.runs);
  const namesRuns = ["name", "id", "path", "label"].some((name) => selection.mentions(name));
  const edges = HELD.bare_masters.filter(([, task]) => !namesRuns || isSelected[PLACES.get(task)]);
  const stoodFor = new Set(edges.map(([master]) => master));
  return selection.runs.filter((run) => !stoodFor.has(IDS[run]));
}

export function errorOf(run) {
  const [kind, message] = [fact("error_type", run), fact("error_message", run)];
  return kind && message?.startsWith(kind) ? message : [kind, message].filter(Boolean).join(": ") || null;
}

// What tells the newest runs apart: any error, then results, then settings, and times last.
function defaultColumns(runs, selection) {
  const newest = runs.slice(0, PAGE_ROWS);
  const isShown = (column) => !newest.length || newest.some((run) => column.has(run));
  const [scores, settings] = [tellingMetrics(newest), tellingParams(newest)];
  // About two params are kept for each metric.
  const trios = Array.from({ length: DEFAULT_COLUMNS }, (_, at) => [scores[at], ...settings.slice(2 * at, 2 * at + 2)]);
  const byWorth = trios.flat().filter(Boolean);
  const tested = selection.terms.map(({ column }) => column).filter((column) =>
    column.kind === "metrics" || (column.kind === "params" && new Set(newest.map((run) => column.identity(run))).size > 1));
  const times = ["started_at", "duration_s"].map(factColumn).filter(isShown);
  const kept = [...new Set([...tested, ...times, ...byWorth])].slice(0, DEFAULT_COLUMNS - 2);
  const others = ["metrics", "params", "run"].flatMap((kind) => kept.filter((column) => column.kind === kind));
  const failed = newest.filter((run) => fact("status", run) === "failed").length;
  const error = 2 * failed >= newest.length && newest.some(errorOf) ? ["error_message"] : [];
  return [...["name", "status", ...error].map(factColumn), ...others].map(termOf);
}

// The runs and the keys of the group that the URL names, or null.
function openedGroup(settings) {
  const population = settings.state.group && settings.population();
  if (!population) return null;
  const [, id, tag] = settings.state.group.match(/^([^:]*):?(.*)$/s);
  const isByTag = population.named.some(({ column }) => column.kind === "tag");
  const run = PLACES.get(Number(id));
  const group = population.groups.find((each) => (!isByTag || (each.tag ?? "") === tag) && each.runs.includes(run));
  if (!group) {
    settings.mistakes.group = "the runs of that group are not selected";
    return null;
  }
  const nulls = population.nulls(group);
  const cells = Object.entries(population.cells(group)).filter(([label, value]) => value !== null || nulls.includes(label));
  return { runs: group.runs, cells: Object.fromEntries(cells) };
}

export function listing(settings) {
  const { selection, notes } = settings;
  const group = openedGroup(settings);
  const runs = group?.runs ?? listedRuns(settings);
  const named = unique(settings.usable("columns", (key) => resolveList(key, selection.runs, { notes })));
  const terms = named.length ? named : defaultColumns(runs, selection);
  const order = settings.usable("sort", (key) => resolveOrder(key, { notes }));
  for (const term of named.length ? [] : order) {
    if (!terms.some(({ column }) => column.id === term.column.id)) terms.push(term);
  }
  const sweeps = group ? 0 : selection.runs.length - runs.length;
  return { terms, runs: sortedRuns(runs, order), sweeps, group: group?.cells ?? null };
}

export const rowOf = (terms, run) => Object.fromEntries(terms.map(({ label, column }) => [label, column.value(run)]));

export function runsTable(state, settings = new Settings(state)) {
  const { terms, runs, sweeps, group } = listing(settings);
  const page = Math.max(Math.min(/^\d+$/.test(state.page) ? Number(state.page) : 1, Math.ceil(runs.length / PAGE_ROWS)), 1);
  const shown = runs.slice(PAGE_ROWS * (page - 1), PAGE_ROWS * page);
  const columns = terms.map(({ label }) => label);
  // Beside a column of labels, the names stay as they are.
  const renames = columns.includes("name") && !terms.some(({ column }) => column.id === "run.label");
  return {
    columns,
    rows: shown.map((run) => ({ ...rowOf(terms, run), ...(renames && { name: nameOf(run) }) })),
    nulls: shown.map((run) => columns.filter((_, at) => terms[at].column.isNull(run))),
    total: runs.length,
    page,
    ids: shown.map((run) => IDS[run]),
    remarks: shown.map(remarkOf),
    errors: shown.map(errorOf),
    better: betterOf(terms),
    sweeps,
    group,
    mistakes: settings.mistakes,
    notes: [...settings.notes],
  };
}

export function keyKinds() {
  const labels = (columns) => columns.map(({ label }) => label);
  const [params, metrics] = [columnsOfKind("params"), columnsOfKind("metrics")];
  return {
    keys: [...labels([...params, ...metrics, ...columnsOfKind("tags")]), ...HELD.bare_columns, "tag"],
    params: labels(withoutAliased(params)),
    metrics: labels(withoutAliased(metrics)),
  };
}
