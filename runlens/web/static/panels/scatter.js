// The scatter plot of one key against another.

import { stylesOf, valueIdentity } from "runlens/colours.js";
import { element, update } from "runlens/dom.js";
import { count, counted, spell } from "runlens/elements.js";
import { draw, plain, themed } from "runlens/panels/figure.js";
import {
  askOrFault, controls, emptyNote, faultNote, keyGroups, mainMetric, picker,
  tellingParams, toggle,
} from "runlens/panels/pickers.js";
import { byValue, isBlank, labelOf, suitsLog } from "runlens/panels/scales.js";
import { change, route } from "runlens/routes.js";
import { unquoteKey } from "runlens/runs/syntax.js";

const MOST_SERIES = 10;
const [ID, NAME, X, Y, HUE] = [0, 1, 2, 3, 4]; // the parts of a point

// The series that the reader hid, by what they stand for: their places change with the filter.
const hidden = new Set();

// What the URL asks for, with the most telling keys for whatever it leaves open.
function settingsOf(state, offer) {
  const params = tellingParams(offer);
  const y = state.y || mainMetric(offer) || "duration_s";
  const x = state.x || (params.find((param) => param.numeric) ?? params[0])?.key || "started_at";
  const hue = params.find((param) => param.key !== x && param.distinct <= MOST_SERIES)?.key;
  const isOpen = !state.x;
  return { x, y, colour: state.colour ?? (isOpen ? hue : ""), logx: state.logx ?? (isOpen && "auto"), logy: state.logy };
}

function axisOf(points, part, key, log) {
  const values = points.map((point) => point[part]).filter((value) => !isBlank(value));
  const isNumeric = values.every((value) => typeof value === "number");
  const isTime = !isNumeric && values.every((value) => /^\d{4}-\d\d-\d\dT.*Z$/.test(value));
  const isLog = isNumeric && (log === "auto" ? suitsLog(values) : Boolean(log));
  const layout = { title: { text: plain(unquoteKey(key)) }, type: isLog ? "log" : "linear" };
  if (isNumeric) return { layout, isNumeric, isLog, at: (value) => value };
  // Swedish dates are ISO's, and plotly takes them as they are, in the browser's zone.
  if (isTime) return { layout: { ...layout, type: "date" }, at: (value) => new Date(value).toLocaleString("sv") };
  const at = (value) => plain(labelOf(value));
  const categoryarray = [...new Set(values.toSorted(byValue).map(at))];
  return { layout: { ...layout, type: "category", categoryorder: "array", categoryarray }, at };
}

function seriesOf(points, colour) {
  if (!colour) return [{ identity: "all", points, marker: { color: themed("link") } }];
  const key = unquoteKey(colour);
  const groups = [...Map.groupBy(points.filter((point) => !isBlank(point[HUE])), (point) => valueIdentity(key, point[HUE]))];
  const rest = (name, own, symbol = "circle") => (own.length
    ? [{ identity: `${name} ${key}`, name, points: own, marker: { color: themed("quiet"), symbol } }] : []);
  const numbered = points.filter((point) => typeof point[HUE] === "number");
  const blank = points.filter((point) => isBlank(point[HUE]));
  if (groups.length > MOST_SERIES && numbered.length + blank.length === points.length) {
    const colorbar = { title: { text: plain(key), side: "right" }, thickness: 10, outlinewidth: 0 };
    const marker = { color: numbered.map((point) => point[HUE]), colorscale: "Viridis", colorbar };
    return [{ identity: "scale", points: numbered, marker }, ...rest("none", blank, "circle-open")];
  }
  groups.sort(([, a], [, b]) => b.length - a.length);
  const named = groups.slice(0, MOST_SERIES).sort(([, [a]], [, [b]]) => byValue(a[HUE], b[HUE]));
  const styles = stylesOf(named.map(([identity]) => identity));
  return [
    ...named.map(([identity, own]) =>
      ({ identity, name: labelOf(own[0][HUE]), points: own, marker: { color: styles.get(identity).colour } })),
    ...rest("none", blank, "circle-open"),
    ...rest("others", groups.slice(MOST_SERIES).flatMap(([, own]) => own)),
  ];
}

function legend(series, colour, redraw) {
  const buttons = series.filter(({ name }) => name).map(({ identity, name, marker }) => element("button", {
    type: "button",
    "data-key": identity,
    "aria-pressed": String(!hidden.has(identity)),
    onclick() {
      if (!hidden.delete(identity)) hidden.add(identity);
      redraw();
    },
  }, element("i", { style: `color:${marker.color}`, class: marker.symbol }), name));
  const attributes = { class: "scatter-legend", role: "group", "aria-label": `Series of ${unquoteKey(colour ?? "")}` };
  return buttons.length > 0 && element("div", { ...attributes, "data-key": "legend" }, buttons);
}

function caption({ points, total }, finite, placed, drawn) {
  const reasons = [
    [points.length - finite.length, "with a NaN, infinite or null value"],
    [finite.length - placed.length, "at zero or less on a log scale"],
    [placed.length - drawn, "in hidden series"],
    [total - points.length, `older than the newest ${count(points.length)}`],
  ].filter(([number]) => number).map(([number, why]) => `${count(number)} ${why}`);
  const left = reasons.length ? ` Not drawn: ${reasons.join(", ")}.` : "";
  const hint = drawn ? " Click a dot to open its run; drag to zoom, and double-click to zoom out." : "";
  return element("p", { class: "quiet scatter-caption", "data-key": "caption" }, `${counted(drawn, "run")} drawn.${left}${hint}`);
}

function pickers(settings, offer, axes) {
  // One pick fixes the others, so that no default then moves them.
  const set = (changes) => change({ ...settings, ...changes });
  const groups = keyGroups(offer, ["started_at"]);
  const axisPicker = (label, name) => {
    const [log, axis] = [`log${name}`, axes?.[name]];
    const flip = () => set({ [log]: axis.isLog ? "" : "on" });
    return picker(label, settings[name], groups, (key) => set({ [name]: key, [log]: name === "x" && "auto" }),
      axis?.isNumeric && toggle("log", `Log ${name}`, axis.isLog, flip));
  };
  const colours = { "": [["", "nothing"]], ...keyGroups(offer) };
  return controls(axisPicker("Plot", "y"), axisPicker("Against", "x"),
    picker("Colour by", settings.colour, colours, (colour) => set({ colour })));
}

async function drawPanel(body, found, settings, offer, filter) {
  const { x, y, colour } = settings;
  const axes = { x: axisOf(found.points, X, x, settings.logx), y: axisOf(found.points, Y, y, settings.logy) };
  const finite = found.points.filter((point) => !isBlank(point[X]) && !isBlank(point[Y]));
  const placed = finite.filter((point) => !(axes.x.isLog && point[X] <= 0) && !(axes.y.isLog && point[Y] <= 0));
  const series = seriesOf(placed, colour);
  const shown = series.filter(({ identity }) => !hidden.has(identity));
  update(body, [
    pickers(settings, offer, axes),
    legend(series, colour, () => drawPanel(body, found, settings, offer, filter)),
    found.total ? element("div", { class: "scatter-plot", "data-key": "plot", "data-kept": "" })
      : emptyNote(`No run has both ${unquoteKey(y)} and ${unquoteKey(x)}.`),
    found.total > 0 && caption(found, finite, placed, shown.flatMap((each) => each.points).length),
  ]);
  const traces = shown.map(({ points, marker }) => ({
    mode: "markers",
    x: points.map((point) => axes.x.at(point[X])),
    y: points.map((point) => axes.y.at(point[Y])),
    text: points.map((point) => [point[NAME], `${unquoteKey(y)}: ${spell(point[Y], y)}`, `${unquoteKey(x)}: ${spell(point[X], x)}`]
      .map(plain).join("<br>")),
    customdata: points.map((point) => point[ID]),
    hovertemplate: "%{text}<extra></extra>",
    marker: { size: placed.length > 500 ? 6 : 9, opacity: 0.8, ...marker },
  }));
  const place = body.querySelector(".scatter-plot");
  await draw(place, `${unquoteKey(y)} against ${unquoteKey(x)}`, traces, {
    x: axes.x.layout,
    y: axes.y.layout,
    showlegend: false,
    // A zoom outlasts new data, but not other runs or axes, whose points may all lie outside it.
    uirevision: JSON.stringify([filter, x, y, axes.x.layout.type, axes.y.layout.type]),
  });
  place?.removeAllListeners?.("plotly_click");
  place?.on?.("plotly_click", ({ points: [point] }) => (location.hash = route("run", { run: `id:${point.customdata}` })));
}

export const scatterPanel = {
  title: "Scatter",
  metricOf: (state) => state.y,
  async show(body, state, offer, isLatest) {
    const [settings, filter] = [settingsOf(state, offer), state.filter ?? ""];
    const found = await askOrFault("points", { filter, x: settings.x, y: settings.y, colour: settings.colour ?? "" });
    if (!isLatest()) return;
    if (found.fault) update(body, [pickers(settings, offer), faultNote(found.fault)]);
    else await drawPanel(body, found, settings, offer, filter);
  },
};
