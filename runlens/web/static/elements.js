// The small elements that every page uses, and how values are spelled.

import { element } from "runlens/dom.js";
import { route } from "runlens/routes.js";
import { DATA } from "runlens/shared.js";

export const runLink = (id, text) => element("a", { href: route("run", { run: `id:${id}` }) }, text);
export const count = (number) => number.toLocaleString("en");
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const quoteKey = (key) => (/^(?!(and|or|not)$)[^\s()=!<>,"'`]+$/i.test(key) ? key : `\`${key.replaceAll("`", "``")}\``);
export const notesOf = (notes) => notes.map((note) => element("p", { class: "quiet" }, note));

export function badge(status, remark) {
  const glyph = element("span", { "aria-hidden": "true" }, DATA.glyphs[status]);
  return element("span", { class: `badge ${status}` }, glyph, ` ${status}`, remark && ` (${remark})`);
}

export function table(label, header, rows) {
  const body = element("tbody", {}, rows.map((cells) => element("tr", {}, cells)));
  const whole = element("table", {}, element("thead", {}, element("tr", {}, header)), body);
  return element("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": label }, whole);
}

function spellDuration(seconds) {
  if (seconds < 9.95) return `${seconds.toFixed(1)}s`;
  const whole = Math.round(seconds);
  const parts = [[whole / 86400, "d"], [(whole / 3600) % 24, "h"], [(whole / 60) % 60, "m"], [whole % 60, "s"]];
  const first = parts.findIndex(([size]) => size >= 1);
  return parts.slice(first, first + 2).map(([size, unit]) => Math.floor(size) + unit).join(" ");
}

export function spell(value, column = "") {
  if (value === null || value === undefined) return "";
  if (typeof value === "number") {
    if (/duration_s\)?$/.test(column)) return spellDuration(value);
    if (Number.isInteger(value)) return String(value);
    const rounded = Number(value.toPrecision(6));
    return Math.abs(rounded) < 1e-4 ? rounded.toExponential() : String(rounded);
  }
  if (column.endsWith("_at") && /^\d{4}-.*Z$/.test(value)) {
    return new Date(value).toLocaleString("sv").slice(0, 16); // Swedish dates are ISO's
  }
  if (column === "tag" && Array.isArray(value)) return value.join(", ");
  return typeof value === "string" ? value : JSON.stringify(value);
}

// A param as no other value prints: null is a word, a list has brackets, and misleading text has quotes.
export function spellParam(value, isItem = false) {
  if (value === undefined) return "";
  if (Array.isArray(value)) return `[${value.map((item) => spellParam(item, true)).join(", ")}]`;
  if (typeof value !== "string") return JSON.stringify(value);
  if (/^-?\d{16,}$/.test(value)) return value; // a huge integer, which JSON spells out
  const misleads = /^(null|true|false|-|[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?)?$|^[\s[{"]|\s$/.test(value);
  return misleads || (isItem && /[,'[\]]/.test(value)) ? JSON.stringify(value) : value;
}
