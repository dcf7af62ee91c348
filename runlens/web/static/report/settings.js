// The lists of keys in a page's URL. A mistake in one is noted, and leaves the rest usable.

import { resolve } from "runlens/report/keys.js";
import { Population, requireSeed } from "runlens/report/population.js";
import { Selection } from "runlens/report/selection.js";
import { splitKeys } from "runlens/runs/syntax.js";
import { Refusal } from "runlens/shared.js";

export class Settings {
  mistakes = {};

  constructor(state) {
    this.state = state;
    this.selection = new Selection(state.filter);
    this.notes = this.selection.notes;
  }

  // What `read` makes of each of the setting's keys that it does not refuse.
  usable(name, read) {
    return splitKeys(this.state[name]).flatMap((key) => {
      try {
        return read(key);
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        this.mistakes[name] ??= error.message;
        return [];
      }
    });
  }

  // Null if nothing usable is grouped by.
  population(options) {
    const { notes } = this;
    const by = this.usable("by", (key) => resolve(key, { notes }));
    const over = this.usable("over", (key) => requireSeed(resolve(key, { prefer: "params", notes })));
    return by.length || over.length ? new Population(this.selection, by, over, options) : null;
  }
}

export const unique = (terms) => [...new Map(terms.map((term) => [term.label, term])).values()];

// For each column that is a metric, which way is better.
export function betterOf(terms) {
  const metrics = terms.filter(({ column }) => column.kind === "metrics");
  return Object.fromEntries(metrics.map(({ label, column }) => [label, column.better || null]));
}
