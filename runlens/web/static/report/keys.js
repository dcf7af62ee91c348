// What a typed key means. The index resolved every spelling when the report was written.
// A term is { label, column }, where the label is the key as it was asked for.

import { Column, COLUMNS, columnsOfKind, maskOf } from "runlens/report/columns.js";
import { EVERY_RUN, HELD } from "runlens/report/held.js";
import { unquoteKey } from "runlens/report/parser.js";
import { globPattern } from "runlens/report/text.js";
import { splitKeys } from "runlens/runs/syntax.js";
import { Refusal } from "runlens/shared.js";

const NAMES = new Map(Object.entries(HELD.names));
const periods = new Map();

export const termOf = (column) => ({ label: column.label, column });

// The day, the week's Monday or the month of a time, in the browser's zone.
function periodColumn(unit, times) {
  const periodOf = (iso) => {
    const day = new Date(iso);
    if (unit === "week") day.setDate(day.getDate() - ((day.getDay() + 6) % 7));
    const parts = [day.getFullYear(), day.getMonth() + 1, day.getDate()].slice(0, unit === "month" ? 2 : 3);
    return parts.map((part) => String(part).padStart(2, "0")).join("-");
  };
  const values = times.values.map(periodOf);
  const ties = [...values.keys()].filter((code) => values[code] === values[code - 1]);
  return new Column({ ...times, kind: "period", form: "text", key: `${unit}(${times.key})`, values, ties });
}

function period(label) {
  const [, unit, name] = label.match(/^(day|week|month)\(\s*(?:run\.)?(.*?)\s*\)$/i) ?? [];
  if (!unit) return null;
  const times = COLUMNS.get(`run.${name}`);
  if (times?.form !== "time") throw new Refusal(`${unit}() takes a run's time: finished_at, last_activity_at, started_at`);
  if (!periods.has(label)) periods.set(label, periodColumn(unit.toLowerCase(), times));
  return periods.get(label);
}

function suggestion(word) {
  const part = word.toLowerCase();
  const labels = [...COLUMNS.values()].filter((column) => column.gaps.length).map((column) => column.label);
  const near = labels.filter((label) => label.toLowerCase().includes(part)).sort((a, b) => a.length - b.length);
  return near.length ? `; did you mean ${near.slice(0, 3).join(" or ")}?` : "";
}

// `prefer` is params or metrics, and decides where a name is both. Remarks are added to `notes`.
export function resolve(typed, { prefer, notes } = {}) {
  const label = unquoteKey(typed);
  const meaning = NAMES.get(label);
  const id = meaning?.[prefer] ?? meaning?.column;
  if (meaning && !id) throw new Refusal(meaning.error);
  if (!meaning?.[prefer]) meaning?.notes?.forEach((note) => notes?.add(note));
  const column = COLUMNS.get(id) ?? period(label);
  if (column) return { label, column };
  if (id?.startsWith("run.")) throw new Refusal(`a report does not hold ${label}: use runlens serve`);
  const [, kind, key] = (id ?? label).match(/^(params|metrics)\.(.+)$/s) ?? [];
  const lack = `no run in this report has the key ${label}${suggestion(key ?? label)}`;
  if (!kind) throw new Refusal(lack);
  notes?.add(lack);
  return { label, column: new Column({ kind, key, label }) };
}

// The columns without those keys that an alias among them stands for.
export function withoutAliased(columns) {
  const covered = new Set(columns.flatMap(({ kind, members, key }) =>
    members.filter((member) => member !== key).map((member) => `${kind}.${member}`)));
  return columns.filter((column) => !covered.has(column.id));
}

function expanded(typed, runs, prefer) {
  const [, only, glob] = typed.match(/^(?:(params|metrics)\.)?(.*)$/s);
  if (typed.includes("`") || !/[*?[]/.test(typed) || NAMES.has(typed) || NAMES.has(glob)) return null;
  // A bracket is also the index in a key such as `layers[0].size`.
  const patterns = [glob, glob.replaceAll("[", "[[]")].map(globPattern);
  const fits = (column) => patterns.some((pattern) => pattern.test(column.key));
  const kinds = (only ?? prefer) ? [only ?? prefer] : ["params", "metrics"];
  const fitting = kinds.flatMap((kind) => withoutAliased(columnsOfKind(kind).filter(fits))
    .filter((column) => glob.includes(":") || !column.is_figure)
    .sort((one, other) => one.natural - other.natural));
  const mask = maskOf(runs);
  const held = fitting.filter((column) => column.among(mask).length);
  const facts = kinds.length > 1 ? HELD.bare_columns.map((name) => COLUMNS.get(`run.${name}`)).filter(fits) : [];
  if (facts.length || fitting.length) return [...facts, ...(held.length ? held : fitting)].map(termOf);
  if (/[*?]/.test(typed)) throw new Refusal(`no ${prefer ? "metric" : "key"} in this report fits ${typed}`);
  return null;
}

// The terms of a list of keys, where a glob stands for the keys of the runs that fit it.
export function resolveList(text, runs = EVERY_RUN, options = {}) {
  const terms = splitKeys(text).flatMap((typed) => expanded(typed, runs, options.prefer) ?? resolve(typed, options));
  return [...new Map(terms.map((term) => [term.label, term])).values()];
}

// Each key's term, with whether a leading minus makes it descend.
export function resolveOrder(text, options) {
  return splitKeys(text).map((key) => ({ ...resolve(key.replace(/^-/, ""), options), isDescending: key[0] === "-" }));
}
