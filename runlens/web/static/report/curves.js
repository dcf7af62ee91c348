// The questions about curves, as web/curves.py answers them, from the thinned points of a report.

import { counted } from "runlens/elements.js";
import { averaged, smoothed } from "runlens/report/averaging.js";
import { mixtureNotes, statusNotes } from "runlens/report/caveats.js";
import { COLUMNS, fact, maskOf, nameOf } from "runlens/report/columns.js";
import { IDS, PLACES, placesOf, REPORT, unpack } from "runlens/report/held.js";
import { SEEDS } from "runlens/report/population.js";
import { byColumn } from "runlens/report/selection.js";
import { Settings } from "runlens/report/settings.js";
import { spellCell } from "runlens/report/spelling.js";
import { tellingParams } from "runlens/report/telling.js";
import { Refusal } from "runlens/shared.js";

const [MOST_RUNS, POINTS_OF_A_MEAN] = [1000, 1000];
const SPREADS = { std: "standard deviation", sem: "standard error", ci95: "95% confidence interval" };

let unpacked = null;
export const heldCurves = () => (unpacked ??= unpack(REPORT.curves));

// The settings, with the selection narrowed to `runs`.
function chosen(state) {
  const settings = new Settings(state);
  if (state.runs) {
    const isTicked = maskOf(placesOf(state.runs.match(/\d+/g) ?? []));
    settings.selection.runs = settings.selection.runs.filter((run) => isTicked[run]);
  }
  return settings;
}

function withoutDuplicates({ selection: { runs }, notes }) {
  const isSelected = maskOf(runs);
  const once = runs.filter((run) => !isSelected[PLACES.get(fact("duplicate_of", run))]);
  if (once.length < runs.length) notes.add(`not counted: duplicates (${runs.length - once.length})`);
  return once;
}

function groupsOf(population) {
  return population.sorted(population.groups).map((group) => {
    const named = population.keys.flatMap(({ column }, at) => {
      const cell = column.kind === "tag" ? (group.tag ?? undefined) : column.cell(group.sample);
      return cell === undefined ? [] : `${population.labels[at]}=${spellCell(column, cell)}`;
    });
    const lacked = population.named.map(({ label }) => label).join(", ");
    const label = named.join(" ") || (lacked ? `no ${lacked}` : "all runs");
    return { label, cells: population.cells(group), runs: group.runs.filter(population.givesMetrics) };
  });
}

export async function curveList(state) {
  const [held, settings] = [await heldCurves(), chosen(state)];
  const [once, leftOut] = [withoutDuplicates(settings), new Set(held.left_out)];
  const lacking = once.filter((run) => leftOut.has(IDS[run])).length;
  if (lacking) settings.notes.add(`this report had no room for the curves of ${counted(lacking, "older run")} among these`);
  const every = once.filter((run) => held.runs[IDS[run]]);
  const shown = every.slice(0, Math.min(Math.max(Number(state.limit) || MOST_RUNS, 1), MOST_RUNS));
  const having = Map.groupBy(shown.flatMap((run) => held.runs[IDS[run]]), ([key]) => key);
  const worthOf = (key) => held.worth[key] * having.get(key).length ** 0.25;
  const params = tellingParams(shown);
  const answer = {
    runs: shown.toSorted(byColumn(COLUMNS.get("run.name"))).map((run) => ({ id: IDS[run], name: nameOf(run) })),
    total: every.length,
    keys: [...having.keys()].sort().sort((one, other) => worthOf(other) - worthOf(one)),
    params: params.map(({ label }) => label),
    seeds: SEEDS.filter((column) => params.includes(column)).map(({ label }) => label),
    notes: [...settings.notes],
  };
  settings.selection.runs = shown;
  const population = shown.length ? settings.population({ everyStatus: Boolean(state.unfinished) }) : null;
  const [mistake] = Object.values(settings.mistakes);
  if (mistake || !population) return { ...answer, mistake };
  return { ...answer, groups: groupsOf(population).map((group) => ({ ...group, runs: group.runs.length })) };
}

// What an axis counts, so that `step` goes with `global_step` and never with `epoch`.
const unitOf = (axis) => axis.toLowerCase().match(/^(epoch|episode|row)s?$/)?.[1] ?? "step";

function meanLine(label, curves, factorOf, notes) {
  const [alike] = [...Map.groupBy(curves, ({ axis }) => unitOf(axis)).values()].sort((a, b) => b.length - a.length);
  if (alike.length < curves.length) notes.add("runs on another axis than their group's are left out of its mean");
  const { x, figures } = averaged(alike, POINTS_OF_A_MEAN);
  if (figures.some(({ n }) => n < alike.length)) notes.add("runs begin or end at different steps, so n varies along the mean");
  const diverged = alike.filter(({ y }) => !Number.isFinite(y.at(-1)));
  if (diverged.length) notes.add("a mean has a run that diverged only until then");
  return {
    group: label,
    x,
    y: figures.map(({ mean }) => mean),
    band: figures.map(({ n, std }) => (n > 1 ? std * factorOf(n) : NaN)),
    n: figures.map(({ n }) => n),
    faults: diverged.map((curve) => curve.x[curve.y.findLastIndex(Number.isFinite) + 1]),
  };
}

export async function curve(state) {
  const [held, settings] = [await heldCurves(), chosen(state)];
  const [weight, spread, { notes }] = [Number(state.smooth || 0), state.spread || "std", settings];
  if (state.x && state.x !== "step") throw new Refusal(`a report holds curves by step only, not by ${state.x}: use runlens serve`);
  if (!(weight >= 0 && weight < 1)) throw new Refusal(`smoothing is a weight from 0 to below 1, not ${state.smooth}`);
  if (!Object.hasOwn(SPREADS, spread)) throw new Refusal(`the spread is std, sem or ci95, not ${spread}`);
  const population = settings.population({ everyStatus: Boolean(state.unfinished) });
  for (const mistake of Object.values(settings.mistakes)) throw new Refusal(mistake);
  const drawn = [];
  const curvesOf = (runs) => runs.flatMap((run) => {
    const [, axis, x, y, isThinned] = held.runs[IDS[run]]?.find(([key]) => key === state.key) ?? [];
    if (!x) return [];
    drawn.push({ run: IDS[run], axis, x, y: smoothed(y.map(Number), weight), isThinned });
    return drawn.at(-1);
  });
  let lines;
  if (population) {
    const factorOf = (n) => ({ std: 1, sem: 1 / Math.sqrt(n), ci95: held.ci95[n] })[spread];
    [...statusNotes(population, "“Count unfinished runs”"), ...mixtureNotes(population)].forEach((note) => notes.add(note));
    lines = groupsOf(population).flatMap(({ label, runs }) => {
      const curves = curvesOf(runs);
      return curves.length ? meanLine(label, curves, factorOf, notes) : [];
    });
  } else {
    const faultsOf = ({ x, y }) => x.filter((_, at) => !Number.isFinite(y[at]));
    lines = curvesOf(withoutDuplicates(settings)).map((each) => ({ run: each.run, x: each.x, y: each.y, faults: faultsOf(each) }));
  }
  const isThinned = drawn.some((each) => each.isThinned);
  if (isThinned && (weight || population)) {
    notes.add("a report's curves are thinned, so their means and smoothing are approximate: runlens serve has every point");
  }
  const caption = [population && `mean ± ${SPREADS[spread]}`, weight && `smoothed by ${weight}`, isThinned && "thinned"];
  return {
    lines,
    axis: [...new Set(drawn.map(({ axis }) => axis))].sort().join(" or ") || "step",
    caption: caption.filter(Boolean).join(", "),
    notes: [...notes],
    detail: false,
  };
}
