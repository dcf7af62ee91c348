// Some runs side by side, as web/compare.py answers it.

import { element } from "runlens/dom.js";
import { quoteKey, spell } from "runlens/elements.js";
import { COLUMNS, columnsOfKind, maskOf, nameOf } from "runlens/report/columns.js";
import { HELD, IDS, PLACES, placesOf } from "runlens/report/held.js";
import { withoutAliased } from "runlens/report/keys.js";
import { varies } from "runlens/report/population.js";
import { spellCell } from "runlens/report/spelling.js";
import { Refusal } from "runlens/shared.js";

const signed = (number, figures) => (number > 0 ? "+" : "") + spell(Number(number.toPrecision(figures)));

// NaN is worse than any number. An infinity is most often a divergence, so it is never better.
function changeOf(before, now, better, band) {
  if (Number.isNaN(now)) return Number.isNaN(before) ? "" : "worse";
  if (now === before) return "=";
  const trend = Number.isNaN(before) ? "better" : better && (now < before === (better === "lower") ? "better" : "worse");
  if (!Number.isFinite(now - before)) return trend === "better" && !Number.isFinite(now) ? "" : trend;
  const percent = (100 * (now - before)) / Math.abs(before);
  const share = Math.abs(percent) < 100 ? signed(percent, 3) : `${percent > 0 ? "+" : ""}${percent.toFixed(0)}`;
  const size = signed(now - before, 4) + (Number.isFinite(percent) ? `, ${share}%` : "");
  if (better && Number(Math.abs(percent).toFixed(9)) < band) return `${size}, within ${band}%`;
  return `${size} ${trend}`.trim();
}

function cellsOf(column, runs, band, isExact) {
  return runs.map((run, at) => {
    if (!column.has(run)) return "-";
    const text = isExact ? spellCell(column, column.cell(run)) : spell(column.value(run));
    const isJudged = column.kind === "metrics" && at && column.has(runs[0]);
    const change = isJudged && changeOf(column.number(runs[0]), column.number(run), column.better, band);
    return change ? `${text} (${change})` : text;
  });
}

function rowsOf(runs, band) {
  const keyed = withoutAliased([...columnsOfKind("params"), ...columnsOfKind("metrics")]);
  const columns = [...HELD.facts.map((name) => COLUMNS.get(`run.${name}`)), ...keyed];
  const mask = maskOf(runs);
  return columns.filter((column) => !column.on_request && varies(column, mask, runs.length)).map((column) => [
    column.kind.replace(/s$/, ""),
    quoteKey(column.label),
    ...cellsOf(column, runs, band, column.kind !== "metrics"),
  ]);
}

export function comparison(state) {
  const asked = [...new Set((state.runs ?? "").split(",").filter(Boolean))];
  const [runs, band] = [placesOf(asked), Number(state.band || HELD.band)];
  if (!(band >= 0)) throw new Refusal("the band is a percentage of 0 or more");
  const ids = runs.map((run) => `id:${IDS[run]}`).join(" ");
  const why = `For their commits and where their pipelines part, ask the index: runlens why ${ids}`;
  return {
    runs: runs.map((run) => ({ id: IDS[run], name: nameOf(run) })),
    gone: asked.filter((id) => !PLACES.has(Number(id))),
    rows: runs.length > 1 ? rowsOf(runs, band) : [],
    band: `The band is ${band}%: a smaller change from the first run is not judged.`,
    html: runs.length === 2 ? element("p", { class: "quiet" }, why).outerHTML : "",
    notes: [],
  };
}
