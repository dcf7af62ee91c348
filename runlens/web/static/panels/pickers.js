// The controls and remarks that the panels share. Keys are spelled as a filter takes them.

import { element } from "runlens/dom.js";
import { unquoteKey } from "runlens/runs/syntax.js";
import { Refusal } from "runlens/shared.js";
import { source } from "runlens/source.js";

const RUN_KEYS = ["status", "source", "duration_s"];

export const namesOf = (items) => items.map((item) => item.key);
export const tellingParams = (offer) => offer.first.params.filter((param) => param.telling);
export const mainMetric = (offer) => offer.first.metrics[0]?.key;
export const betterOf = (offer, key) => offer.metrics.find((metric) => metric.key === key)?.better;
export const emptyNote = (...words) => element("p", { class: "panel-empty" }, words);
export const controls = (...children) => element("div", { class: "panel-controls" }, children);
export const faultNote = (message) => element("p", { class: "error panel-fault", role: "status" }, message);

// A name may wrap after any of its separators.
export const wrappable = (name) => name.split(/(?<=[/_,=])|(?<=\.)(?!\d)/).flatMap((part) => [part, element("wbr")]);

export function keyGroups(offer, runKeys = []) {
  return { Metrics: namesOf(offer.metrics), Params: namesOf(offer.params), Run: [...RUN_KEYS, ...runKeys] };
}

// The answer, or `{ fault }`, so that the pickers stay usable beside a mistake.
export function askOrFault(question, state) {
  return source.ask(question, state).catch((error) => {
    if (error instanceof Refusal) return { fault: error.message };
    throw error;
  });
}

// `groups` maps headings to choices, and "" heads none. A choice is a key, or a value and its text.
function select(label, value, groups, onPick) {
  const pairOf = (choice) => (Array.isArray(choice) ? choice : [choice, unquoteKey(choice)]);
  const option = (choice) => {
    const [own, text] = pairOf(choice);
    return element("option", { value: own, selected: own === value && "" }, text);
  };
  const isOffered = Object.values(groups).flat().some((choice) => pairOf(choice)[0] === value);
  const options = Object.entries(groups).filter(([, choices]) => choices.length).map(([heading, choices]) =>
    (heading ? element("optgroup", { label: heading }, choices.map(option)) : choices.map(option)));
  const onchange = (event) => onPick(event.currentTarget.value);
  return element("select", { "aria-label": label, onchange }, !isOffered && option(value), options);
}

function field(label, ...children) {
  const title = element("span", { class: "panel-label", "aria-hidden": "true" }, label);
  return element("div", { class: "panel-field", "data-key": label }, title, element("div", {}, children));
}

export function picker(label, value, groups, onPick, ...beside) {
  return field(label, select(label, value ?? "", groups, onPick), beside);
}

// Several keys, from `groups` that all have headings. With `isNeeded`, one always remains.
export function listPicker(label, keys, groups, onPick, isNeeded = false) {
  const chips = keys.map((key) => {
    const onclick = (event) => {
      event.currentTarget.closest(".panel-field").querySelector(".panel-adder").focus();
      onPick(keys.filter((other) => other !== key).join(","));
    };
    const remover = { type: "button", "aria-label": `Remove ${unquoteKey(key)} from ${label}`, onclick };
    return element("span", { class: "panel-chip", "data-key": key }, unquoteKey(key), element("button", remover, "×"));
  });
  const without = (taken) => Object.fromEntries(Object.entries(groups)
    .map(([name, own]) => [name, own.filter((key) => !taken.includes(key))]));
  const add = (key) => onPick([...keys, key].join(","));
  const adder = select(`Add to ${label}`, "", { "": [["", "Add…"]], ...without(keys) }, add);
  adder.className = "panel-adder";
  adder.dataset.key = "adder";
  // A key that cannot be removed can be swapped.
  return field(label, keys.length === 1 && isNeeded ? select(label, keys[0], groups, onPick) : chips, adder);
}

export function toggle(text, label, isOn, onclick) {
  const attributes = { type: "button", class: "panel-toggle", "aria-label": label, onclick };
  return element("button", { ...attributes, "aria-pressed": String(isOn) }, text);
}

export function remarks(notes) {
  const items = notes.map((note) => element("li", {}, note));
  return notes.length > 0 && element("ul", { class: "panel-notes" }, items);
}

// What a report says in place of a panel that needs the index.
export function commandNote(what, command, filter, options) {
  const quoted = (word) => (/^[\w./,:=+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  const flags = Object.entries(options).filter(([, value]) => value);
  const words = ["runlens", command, filter, ...flags.map(([name, value]) => `--${name}=${value}`)];
  return [
    element("p", { class: "quiet" }, `${what} needs the index, which a report does not hold. Run:`),
    element("pre", { class: "panel-command" }, words.filter(Boolean).map(quoted).join(" ")),
  ];
}
