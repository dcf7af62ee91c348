// The table of groups. Each row leads to its runs.

import { element } from "runlens/dom.js";
import { badge, count, counted, quoteKey, spell, spellParam } from "runlens/elements.js";
import { change, routeWith } from "runlens/routes.js";
import { aligned, columnCells, header, valuesOf, wholeTable } from "runlens/runs/cells.js";
import { DATA } from "runlens/shared.js";

const MOST_KEY_COLUMNS = 5;
const MOST_IN_A_NAME = 6;

export const metricsOf = ({ columns }) => columns.filter((label) => label.startsWith("mean(")).map((label) => label.slice(5, -1));

// A group's keys and values in a line, with the first few if they are many.
export function groupName(pairs, most = MOST_IN_A_NAME) {
  const spelled = (value) => (typeof value === "number" ? spell(value) : spellParam(value));
  const named = pairs.slice(0, most).map(([key, value]) => `${key}=${spelled(value)}`).join(", ");
  return (named || "none of these keys") + (pairs.length > most ? ` and ${pairs.length - most} more` : "");
}

// Runs of several tools differ in hundreds of keys, which would push the metrics out of sight. So each
// group gets one cell, led by the keys that tell it from the groups that have those keys too.
function configurationCells(found, keys) {
  const columns = keys.map((key) => ({ key, values: valuesOf(found, key) }));
  const varies = ({ values }) => new Set(values.filter((value) => value !== undefined).map((value) => spellParam(value))).size > 1;
  const ordered = [...columns.filter(varies), ...columns.filter((column) => !varies(column))];
  return found.rows.map((_, at) => {
    const pairs = ordered.map(({ key, values }) => [key, values[at]]).filter(([, value]) => value !== undefined);
    return element("td", {}, element("span", { class: "runs-long runs-wide", title: groupName(pairs, Infinity) }, groupName(pairs)));
  });
}

function keyCells(found, key) {
  const values = valuesOf(found, key);
  const absent = () => element("td", { class: "quiet" }, "(none)");
  return columnCells(values, key).map((cell, at) => (values[at] === undefined ? absent() : cell));
}

function meanCells({ rows }, metric) {
  const means = aligned(rows.map((row) => spell(row[`mean(${metric})`], metric)));
  const asides = rows.map((row) => {
    const [std, n] = [row[`std(${metric})`], row[`n(${metric})`]];
    const spread = std === null ? "" : ` ± ${spell(typeof std === "number" ? Number(std.toPrecision(3)) : std, metric)}`;
    return spread + (n > 0 && n < row.n ? ` (of ${n})` : "");
  });
  return means.map((mean, at) => element("td", {}, mean, element("span", { class: "quiet" }, asides[at])));
}

function statusCell(row) {
  const statuses = Object.keys(DATA.glyphs).filter((status) => row[`status(${status})`]);
  return element("td", {}, statuses.map((status) => [badge(status, count(row[`status(${status})`])), " "]));
}

export function groupsTable(found, state) {
  const { columns, rows, groups, better } = found;
  const [keys, metrics] = [columns.slice(0, columns.indexOf("n")), metricsOf(found)];
  const isWide = keys.length > MOST_KEY_COLUMNS;
  const remove = (metric) => metrics.length > 1 && (() => change({ metrics: metrics.filter((each) => each !== metric).map(quoteKey).join(",") }));
  const headers = [
    header({ key: "n", text: "runs" }, state, "order"),
    isWide ? element("th", { scope: "col" }, "params") : keys.map((key) => header({ key }, state, "order")),
    metrics.map((text) => header({ key: `mean(${text})`, text, better: better?.[text], remove: remove(text) }, state, "order")),
    element("th", { scope: "col" }, "statuses"),
  ];
  const cells = [
    ...(isWide ? [configurationCells(found, keys)] : keys.map((key) => keyCells(found, key))),
    ...metrics.map((metric) => meanCells(found, metric)),
  ];
  return wholeTable(headers, rows.map((row, at) => {
    const size = counted(row.n, "run");
    const opening = groups ? element("a", { href: routeWith({ group: groups[at], page: "" }) }, size) : size;
    return element("tr", { "data-key": groups?.[at] }, element("th", { scope: "row" }, opening), cells.map((column) => column[at]), statusCell(row));
  }));
}
