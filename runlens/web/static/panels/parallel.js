// Parallel coordinates: a line for each run. The runs that a brush leaves out stay, in grey.

import { element, svgElement, update } from "runlens/dom.js";
import { count, counted, spell } from "runlens/elements.js";
import { axisElement } from "runlens/panels/axis.js";
import { splitBrushes, withBrush } from "runlens/panels/brushes.js";
import {
  askOrFault, betterOf, controls, emptyNote, faultNote, keyGroups, listPicker, mainMetric, namesOf,
  picker, tellingParams,
} from "runlens/panels/pickers.js";
import { scaleOf } from "runlens/panels/scales.js";
import { change, route } from "runlens/routes.js";
import { splitKeys, unquoteKey } from "runlens/runs/syntax.js";

const DEFAULT_AXES = 5;
const MOST_LINKED = 400; // beyond this, the lines of one shade are one path, which draws much faster
const SHADES = 16;
const BLANK_PLACE = -0.1; // below the axis, where .parallel-blank stands

const shadeColour = (shade) => (shade === null ? "color-mix(in srgb, var(--quiet) 55%, var(--card))"
  : `color-mix(in oklch, var(--parallel-best) ${Math.round((100 * shade) / SHADES)}%, var(--parallel-worst))`);

// Shades go by rank, so that one wild run does not leave all the others alike.
function shadesOf(values, better) {
  const ranked = [...new Set(values.filter((value) => typeof value === "number"))];
  ranked.sort((a, b) => (better === "lower" ? b - a : a - b));
  const shadeAt = (at) => (ranked.length > 1 ? Math.round((SHADES * at) / (ranked.length - 1)) : SHADES);
  return new Map(ranked.map((value, at) => [value, shadeAt(at)]));
}

function lines(runs, axes, selected, shades) {
  const path = ([, , ...values]) => axes.map(({ scale }, at) =>
    `${at ? "L" : "M"}${at + 0.5} ${(1 - (scale.place(values[at]) ?? BLANK_PLACE)).toFixed(4)}`).join("");
  const shadeOf = (run) => shades.get(run.at(-1)) ?? null;
  const chosen = runs.filter(([id]) => selected.has(id)).sort((a, b) => (shadeOf(a) ?? -1) - (shadeOf(b) ?? -1));
  const stroke = (own) => ({ d: own.map(path).join(""), style: `stroke:${shadeColour(shadeOf(own[0]))}` });
  const linked = (run) => svgElement("a",
    { href: route("run", { run: `id:${run[0]}` }), tabindex: -1, "data-key": run[0] },
    svgElement("title", {}, `${run[1]}: ${spell(run.at(-1)) || "no value"}`),
    svgElement("path", { class: "parallel-line", ...stroke([run]) }));
  const merged = (own) => svgElement("path", { class: "parallel-many", ...stroke(own) });
  const rest = runs.filter(([id]) => !selected.has(id)).map(path).join("");
  return svgElement("svg", { viewBox: `0 0 ${axes.length} 1`, preserveAspectRatio: "none", "aria-hidden": "true" },
    svgElement("path", { class: "parallel-rest", "data-key": "rest", d: rest }),
    chosen.length > MOST_LINKED ? [...Map.groupBy(chosen, shadeOf).values()].map(merged) : chosen.map(linked));
}

function colourKey(metric, shades, better) {
  const values = [...shades.keys()];
  return values.length > 1 && element("span", { class: "parallel-key" },
    `${unquoteKey(metric)} by rank: ${spell(values[0])}`, element("i"), spell(values.at(-1)), better && " (best)");
}

function plot(all, chosen, keys, state, better) {
  const { brushes } = splitBrushes(state.filter);
  const runs = [...new Map([...all.points, ...chosen.points].map((run) => [run[0], run])).values()];
  if (!runs.length) return emptyNote("No run has a value on these axes.");
  const flipped = splitKeys(state.flip);
  const axes = keys.map((key, at) => {
    const values = runs.map((run) => run[at + 2]);
    const scale = scaleOf(values, flipped.includes(key));
    return { key, scale, brush: brushes.get(key), hasBlanks: values.some((value) => scale.place(value) === null) };
  });
  const flip = (key) => () => {
    const others = flipped.filter((other) => other !== key);
    change({ flip: (flipped.includes(key) ? others : [...others, key]).join(",") });
  };
  const shades = shadesOf(runs.map((run) => run.at(-1)), better);
  const tally = `${brushes.size ? `${count(chosen.total)} of ` : ""}${counted(all.total, "run")}`;
  const cut = runs.length < all.total ? `, of which the newest ${count(runs.length)} are drawn` : "";
  const hint = "Drag along an axis, or use the arrow keys on its ends, to filter the table.";
  return [
    element("div", { class: "parallel-scroll" }, element("div", { class: "parallel-plot", style: `--axes:${keys.length}` },
      lines(runs, axes, new Set(chosen.points.map(([id]) => id)), shades),
      axes.map((axis) => axisElement(axis, flip(axis.key))))),
    element("p", { class: "quiet parallel-caption" },
      element("span", {}, `${tally}${cut}. ${hint}`), colourKey(keys.at(-1), shades, better)),
  ];
}

export const parallelPanel = {
  title: "Parallel coordinates",
  metricOf: (state) => state.metric,
  async show(body, state, offer, isLatest) {
    const { rest, brushes } = splitBrushes(state.filter);
    const metric = state.metric || mainMetric(offer) || "duration_s";
    const telling = namesOf(tellingParams(offer));
    const usual = (telling.length ? telling : ["status", ...namesOf(offer.first.metrics)]).slice(0, DEFAULT_AXES);
    // A brushed key always has an axis, so that no brush filters unseen.
    const others = [...new Set([...(state.axes ? splitKeys(state.axes) : usual), ...brushes.keys()])]
      .filter((key) => key !== metric);
    const keys = [...others, metric];
    const ask = (filter) => askOrFault("points", { filter, keys: keys.join(",") });
    const [all, chosen = all] = await Promise.all([ask(rest), brushes.size ? ask(state.filter) : undefined]);
    if (!isLatest()) return;
    const setAxes = (axes) => {
      const removed = others.find((key) => !splitKeys(axes).includes(key));
      change({ axes, filter: brushes.has(removed) ? withBrush(state.filter, removed, null) : state.filter });
    };
    const clear = { type: "button", disabled: !brushes.size && "", onclick: () => change({ filter: rest, page: "" }) };
    const fault = all.fault ?? chosen.fault;
    update(body, [
      controls(
        listPicker("Axes", others, keyGroups(offer), setAxes, true),
        picker("Colour by", metric, { "": namesOf(offer.metrics) }, (key) => change({ metric: key })),
        element("button", clear, "Clear brushes")),
      fault ? faultNote(fault) : plot(all, chosen, keys, state, betterOf(offer, metric)),
    ]);
  },
};
