// A key's values in every run, as web/report/columns.py writes them.

import { HELD, IDS } from "runlens/report/held.js";
import { EXACT_LIMIT, itemsOf } from "runlens/report/text.js";

const ABSENT = -1;
const TIER = 2 ** 32; // more than any rank

// A param's value as the server sends it: what JSON cannot hold exactly is text.
function paramValue([type, text]) {
  if (type === "str") return text;
  if (type === "list") return itemsOf(text).map((item) => (isHuge(item) ? item : JSON.parse(item)));
  return isHuge(text) || /^(NaN|-?Infinity)$/.test(text) ? text : JSON.parse(text);
}

const isHuge = (text) => /^-?\d+$/.test(text) && Math.abs(text) >= EXACT_LIMIT;

export const paramNumber = ([type, text]) => (type === "int" || type === "float" ? Number(text) : NaN);

function paramIdentity(cell) {
  const [type, text] = cell;
  return type === "str" ? `"${text}` : paramNumber(cell) === 0 ? "0" : text.replace(/\.0$/, "");
}

// `kind` is run, params, metrics, tag, tags (those of the form key=value) or period.
// A cell is one of `values`: for a param its type and text, and for tags a list.
export class Column {
  #codes;
  #ranks;
  #identities;

  constructor(held) {
    Object.assign(this, { values: [], gaps: [], codes: [], tiers: [0, 0], ties: [], members: [] }, held);
    this.id = `${this.kind}.${this.key}`;
  }

  // Spread out on first use, since a page reads few of what may be thousands of columns.
  get byRun() {
    if (!this.#codes) {
      this.#codes = new Int32Array(IDS.length).fill(ABSENT);
      let run = 0;
      this.gaps.forEach((gap, at) => (this.#codes[(run += gap)] = this.codes[at]));
    }
    return this.#codes;
  }

  get isNumeric() {
    return this.kind === "metrics" || this.kind === "params" || this.form === "number";
  }

  // Undefined if the run lacks the key.
  cell(run) {
    const code = this.byRun[run];
    return code === ABSENT ? undefined : (this.values[code] ?? undefined);
  }

  has(run) {
    return this.cell(run) !== undefined;
  }

  // Those of the runs that have the key, given a 1 at the place of each run. It spreads nothing out.
  among(isChosen) {
    const found = [];
    let run = 0;
    this.gaps.forEach((gap, at) => {
      if (isChosen[(run += gap)] && this.values[this.codes[at]] !== null) found.push([run, this.codes[at]]);
    });
    return found;
  }

  // As a table's row has it. Null stands for an absent value too.
  value(run) {
    const cell = this.cell(run);
    return cell === undefined ? (this.kind === "tag" ? [] : null) : this.shown(cell);
  }

  shown(cell) {
    return this.kind === "params" ? paramValue(cell) : this.kind === "tags" ? cell[0] : cell;
  }

  isNull(run) {
    return this.kind === "params" && this.cell(run)?.[0] === "null";
  }

  // NaN for whatever is no number.
  number(run) {
    const cell = this.cell(run);
    return cell === undefined ? NaN : this.kind === "params" ? paramNumber(cell) : Number(cell);
  }

  // For each of `values`, a text that is equal for equal values: 1 and 1.0, but not 1 and "1".
  get identities() {
    const identify = this.kind === "params" ? paramIdentity : (cell) => cell === null ? null : String(this.shown(cell));
    return (this.#identities ??= this.values.map(identify));
  }

  // Null if the run lacks the key.
  identity(run) {
    const code = this.byRun[run];
    return code === ABSENT ? null : this.identities[code];
  }

  // A test of a run, from a test of a cell. Each distinct value is tested once.
  where(test) {
    const [passes, codes] = [this.values.map((cell) => cell !== null && test(cell)), this.byRun];
    return (run) => codes[run] !== ABSENT && passes[codes[run]];
  }

  // A number for each run to sort by. Numbers come before text and the rest last, in either direction.
  order(isDescending) {
    if (!this.#ranks) {
      const ties = new Set(this.ties);
      let rank = 0;
      this.#ranks = this.values.map((_, code) => (ties.has(code) ? rank : ++rank));
    }
    const [[numbers, texts], ranks, codes] = [this.tiers, this.#ranks, this.byRun];
    return (run) => {
      const code = codes[run];
      if (code === ABSENT || code >= numbers + texts) return 2 * TIER;
      return (code < numbers ? 0 : TIER) + (isDescending ? -ranks[code] : ranks[code]);
    };
  }
}

export const COLUMNS = new Map(Object.entries(HELD.columns).map(([id, held]) => [id, new Column(held)]));
export const columnsOfKind = (kind) => [...COLUMNS.values()].filter((column) => column.kind === kind);

// A column of the `runs` view, and a run's value in it, or null.
export const factColumn = (name) => COLUMNS.get(`run.${name}`);
export const fact = (name, run) => factColumn(name).value(run);

// What tables call the run, and the remark beside its status.
export const nameOf = (run) => HELD.shown_names[IDS[run]] ?? fact("name", run);
export const remarkOf = (run) => HELD.remarks[IDS[run]] ?? null;

// A 1 at the place of each of the runs.
export function maskOf(runs) {
  const mask = new Uint8Array(IDS.length);
  for (const run of runs) mask[run] = 1;
  return mask;
}
