// What a reader must know before trusting the means of a population's groups.

import { counted } from "runlens/elements.js";
import { COLUMNS, fact } from "runlens/report/columns.js";
import { HELD, IDS } from "runlens/report/held.js";
import { SEEDS } from "runlens/report/population.js";

const DIVERGED = new Set(HELD.words.diverged);

const isUnknown = (run) => fact("status", run) === "unknown";

export function statusNotes(population, remedy = "a filter on status") {
  const others = Map.groupBy(population.runs.filter((run) => !population.givesMetrics(run)), (run) => fact("status", run));
  const leftOut = HELD.statuses.filter((status) => others.has(status))
    .map((status) => `${others.get(status).length.toLocaleString("en")} ${status}`);
  const unknown = population.runs.filter(isUnknown).length;
  return [
    leftOut.length && `left out of the metrics: ${leftOut.join(", ")}; ${remedy} counts them`,
    unknown && `in the metrics: ${counted(unknown, "run")} of unknown status, perhaps unfinished`,
  ].filter(Boolean);
}

export function divergenceNotes(population, metrics) {
  const measured = population.runs.filter(population.givesMetrics);
  const [notes, named] = [[], new Set()];
  for (const { label, column } of metrics.filter((term) => term.column.kind === "metrics")) {
    const odd = measured.filter(column.where((value) => typeof value === "string"));
    odd.forEach((run) => named.add(run));
    const effect = "a NaN is left out of its mean, and an infinity stays in it";
    if (odd.length) notes.push(`${counted(odd.length, "run")} diverged in ${label}: ${effect}`);
  }
  const others = measured.filter((run) => DIVERGED.has(IDS[run]) && !named.has(run)).length;
  return others ? [...notes, `${counted(others, "run")} diverged in another metric; these metrics still count`] : notes;
}

// The ways in which the runs of a group are not alike.
export function mixtureNotes(population) {
  const columns = (terms) => terms.map(({ column }) => column);
  const seeds = population.over.length ? columns(population.over) : SEEDS;
  const seedOf = (run) => {
    const own = seeds.map((column) => (column.isNull(run) ? null : column.identity(run)));
    return own.some((each) => each !== null) ? JSON.stringify(own) : null;
  };
  const mayRepeat = seeds.some((column) => !columns(population.named).includes(column));
  const differ = (values) => new Set(values).size > 1;
  const repeat = (values) => mayRepeat && new Set(values).size < values.length;
  const lastStep = (run) => (isUnknown(run) ? COLUMNS.get("metrics.step:last")?.value(run) : null);
  return [
    ["several code versions: grouping by code_hash splits them", (run) => fact("code_hash", run), differ],
    ["runs of several sources: grouping by source splits them", (run) => fact("source", run), differ],
    ["a seed more than once: each of its runs counts in the mean", seedOf, repeat],
    ["runs of unknown status that end at different steps: some may be cut short", lastStep, differ],
  ].flatMap(([fault, valueOf, isMixed]) => {
    const valuesOf = ({ runs }) => runs.filter(population.givesMetrics).flatMap((run) => valueOf(run) ?? []);
    const mixed = population.groups.filter((group) => group.runs.length > 1 && isMixed(valuesOf(group)));
    return mixed.length ? `${counted(mixed.length, "group")} with ${fault}` : [];
  });
}
