// The pickers and points of the plots beside the table, as web/panels.py answers them.

import { quoteKey } from "runlens/elements.js";
import { maskOf, nameOf } from "runlens/report/columns.js";
import { IDS } from "runlens/report/held.js";
import { resolve } from "runlens/report/keys.js";
import { SEEDS } from "runlens/report/population.js";
import { Selection } from "runlens/report/selection.js";
import { spreadsOf, tellingMetrics, tellingParams } from "runlens/report/telling.js";
import { compareText } from "runlens/report/text.js";
import { splitKeys } from "runlens/runs/syntax.js";

const MOST_POINTS = 5000;

const byName = (kind, runs) => spreadsOf(kind, runs).map(({ column }) => column).sort((a, b) => compareText(a.key, b.key));

export function axes(state) {
  const { runs } = new Selection(state.filter);
  const metrics = [...new Set([...tellingMetrics(runs), ...byName("metrics", runs)])];
  const main = metrics.find(({ label }) => quoteKey(label) === state.metric) ?? metrics[0];
  const measured = main ? runs.filter((run) => main.has(run)) : runs;
  const [mask, telling] = [maskOf(measured), tellingParams(measured).filter((column) => !SEEDS.includes(column))];
  const about = (column) => {
    const codes = [...new Set(column.among(mask).map(([, code]) => code))].filter((code) => column.values[code][0] !== "null");
    const distinct = new Set(codes.map((code) => column.identities[code])).size;
    const numeric = codes.every((code) => ["int", "float"].includes(column.values[code][0]));
    return { key: quoteKey(column.label), distinct, numeric, telling: telling.includes(column) && distinct > 1 };
  };
  return {
    metrics: metrics.map(({ label, better }) => ({ key: quoteKey(label), better: better || null })),
    params: [...new Set([...telling, ...byName("params", runs)])].map(about),
    importance: false,
    notes: [],
  };
}

export function points(state) {
  const { runs, notes } = new Selection(state.filter);
  const named = splitKeys(state.keys);
  const typed = named.length ? named : [state.x, state.y, state.colour].filter(Boolean);
  const columns = typed.map((key) => resolve(key, { notes }).column);
  const having = runs.filter((run) =>
    named.length ? columns.some((column) => column.has(run)) : columns.slice(0, 2).every((column) => column.has(run)));
  const pointOf = (run) => [IDS[run], nameOf(run), ...columns.map((column) => column.value(run))];
  return { points: having.slice(0, MOST_POINTS).map(pointOf), total: having.length, notes: [...notes] };
}
