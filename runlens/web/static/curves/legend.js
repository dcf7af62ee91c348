// The one legend of a grid: who owns each line, in which style, and which lines are hidden.

import { runIdentity, stylesOf, valueIdentity } from "runlens/colours.js";
import { groupIdentity } from "runlens/curves/lines.js";
import { element } from "runlens/dom.js";
import { count, counted } from "runlens/elements.js";
import { route } from "runlens/routes.js";

const MOST_DASHED = 40; // among more lines a dash tells nothing, and is slow to paint
const MOVES = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 };

function groupOwner({ label, cells, runs }) {
  const [keys, values] = [Object.keys(cells), Object.values(cells)];
  const hue = keys.length === 1 ? valueIdentity(keys[0], values[0]) : groupIdentity(label);
  return { id: groupIdentity(label), hue, label, runs };
}

// The runs or groups of a `curve_list`, by identity.
export function ownersOf({ runs, groups }) {
  const runOwner = ({ id, name }) => ({ id: runIdentity(id), hue: runIdentity(id), label: name, run: id });
  const owners = groups ? groups.map(groupOwner) : runs.map(runOwner);
  const styles = stylesOf(owners.map(({ hue }) => hue));
  const solid = owners.length > MOST_DASHED ? { dash: "solid" } : {};
  return new Map(owners.map((owner) => [owner.id, { ...owner, ...styles.get(owner.hue), ...solid }]));
}

export function swatch({ colour, dash }) {
  return element("i", { class: `curve-swatch ${dash}`, style: `color: ${colour}` });
}

// The list is one stop for Tab, however long it is, and the arrows move within it.
function move(event) {
  if (!MOVES[event.key]) return;
  event.preventDefault();
  const entry = event.target.closest("li");
  (MOVES[event.key] > 0 ? entry.nextSibling : entry.previousSibling)?.firstChild.focus();
}

function entry(grid, owner, isStop) {
  const { id, label, run, runs } = owner;
  const tabindex = isStop ? 0 : -1;
  const onclick = (event) => {
    const others = [...grid.owners.keys()].filter((each) => each !== id);
    if (event.shiftKey || event.altKey) grid.hideOnly(others);
    else grid.hideOnly(grid.hidden.has(id) ? [...grid.hidden].filter((each) => each !== id) : [...grid.hidden, id]);
  };
  const onfocus = (event) => {
    for (const each of event.target.closest("ul").querySelectorAll("[tabindex='0']")) each.tabIndex = -1;
    for (const each of event.target.parentNode.children) each.tabIndex = 0;
    grid.legendStop = id;
    if (event.target.matches(":focus-visible")) grid.pick(id);
  };
  const toggle = element(
    "button",
    { "aria-pressed": String(!grid.hidden.has(id)), title: label, tabindex, onclick, onfocus, onblur: () => grid.pick(null) },
    swatch(owner),
    element("span", {}, label.split(/(?<=\/)/).map((part) => [part, element("wbr")])),
    runs !== undefined && element("small", {}, `n=${runs}`),
  );
  const link = run !== undefined &&
    element("a", { href: route("run", { run: `id:${run}` }), "aria-label": `Open ${label}`, title: "Open the run", tabindex }, "→");
  const hovering = { onpointerenter: () => grid.pick(id), onpointerleave: () => grid.pick(null) };
  return element("li", { "data-key": id, class: grid.picked === id && "picked", ...hovering }, toggle, link);
}

export function legend(grid, noun) {
  const ids = [...grid.owners.keys()];
  const shown = ids.filter((id) => !grid.hidden.has(id)).length;
  const isAll = shown === ids.length;
  const stop = grid.owners.has(grid.legendStop) ? grid.legendStop : ids[0];
  const total = `${isAll ? "" : `${count(shown)} of `}${counted(ids.length, noun)}`;
  return [
    element(
      "div",
      { class: "curve-legend-head", title: "A click hides a line in every chart. With Shift, it hides the others." },
      element("strong", {}, total),
      element("button", { onclick: () => grid.hideOnly(isAll ? ids : []) }, isAll ? "Hide all" : "Show all"),
    ),
    element("ul", { onkeydown: move }, [...grid.owners.values()].map((each) => entry(grid, each, each.id === stop))),
  ];
}
