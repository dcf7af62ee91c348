// A chart's lines as arrays of numbers, and what can be read from them.

import { bytesOf } from "runlens/base64.js";
import { runIdentity } from "runlens/colours.js";

const ARRAYS = ["x", "y", "band", "n"];
const OUTLYING = 0.05; // the share of the values, at each end, that may be outliers

export const groupIdentity = (label) => `group ${label}`;

// A source sends base64 of float64s, or a list in which NaN and the infinities are text or null.
function numbers(sent) {
  if (typeof sent !== "string") return Float64Array.from(sent, (each) => Number(each ?? NaN));
  return new Float64Array(bytesOf(sent).buffer);
}

export function linesOf(answer) {
  return answer.lines.map((sent) => {
    const line = { id: "group" in sent ? groupIdentity(sent.group) : runIdentity(sent.run) };
    for (const name of ARRAYS) if (sent[name]) line[name] = numbers(sent[name]);
    line.faults = sent.faults ? numbers(sent.faults) : line.x.filter((_, at) => !Number.isFinite(line.y[at]));
    return line;
  });
}

// Each line with a stretch replaced by its detail. The rest stays, so that it still leaves the plot's sides.
export function withDetail(lines, details) {
  const byId = new Map(details.map((line) => [line.id, line]));
  return lines.map((line) => {
    const detail = byId.get(line.id);
    if (!detail || detail.x.length < 2) return line;
    if (line.x.some((x, at) => x < line.x[at - 1])) return detail;
    const before = line.x.findLastIndex((x) => x < detail.x[0]) + 1;
    const after = line.x.findLastIndex((x) => x <= detail.x.at(-1)) + 1;
    const joined = { ...detail };
    for (const name of ARRAYS.filter((each) => line[each])) {
      const whole = line[name];
      joined[name] = Float64Array.from([...whole.subarray(0, before), ...detail[name], ...whole.subarray(after)]);
    }
    return joined;
  });
}

export function xRange(lines) {
  let [low, high] = [Infinity, -Infinity];
  for (const places of lines.flatMap((line) => [line.x, line.faults])) {
    for (const x of places) {
      if (x < low) low = x;
      if (x > high) high = x;
    }
  }
  return low <= high ? [low, high] : null;
}

// Calls `take` with each value that is drawn within the span, those where a line crosses its ends too.
function eachValue(lines, [from, to], take) {
  for (const { x, y, band } of lines) {
    const crosses = (at, end) => (x[at - 1] - end) * (x[at] - end) < 0;
    const valueAt = (at, end) => y[at] + ((y[at - 1] - y[at]) * (x[at] - end)) / (x[at] - x[at - 1]);
    for (let at = 0; at < x.length; at += 1) {
      if (from <= x[at] && x[at] <= to) {
        take(y[at]);
        if (band) [y[at] - band[at], y[at] + band[at]].forEach(take);
      }
      if (at > 0 && crosses(at, from)) take(valueAt(at, from));
      if (at > 0 && crosses(at, to)) take(valueAt(at, to));
    }
  }
}

// The least and greatest value within the span, or null if nothing is drawn there.
export function yRange(lines, span, { log, trim } = {}) {
  let [low, high] = [Infinity, -Infinity];
  const values = [];
  eachValue(lines, span, (value) => {
    if (!Number.isFinite(value) || (log && value <= 0)) return;
    if (value < low) low = value;
    if (value > high) high = value;
    if (trim) values.push(value);
  });
  if (low > high) return null;
  if (!trim) return [low, high];
  const sorted = Float64Array.from(values).sort();
  const skipped = Math.floor(sorted.length * OUTLYING);
  const [least, greatest] = [sorted[skipped], sorted.at(-1 - skipped)];
  const room = (greatest - least) / 2;
  return [Math.max(low, log ? least / 2 : least - room), Math.min(high, greatest + room)];
}

export function hasValueIn(lines, span, [low, high] = [-Infinity, Infinity]) {
  let found = false;
  eachValue(lines, span, (value) => (found ||= low <= value && value <= high));
  return found;
}

// The position of the line's point nearest to `place`, or -1 if the line ends more than `reach` from it.
export function nearestPoint({ x }, place, reach) {
  let [best, least, isBefore, isAfter] = [-1, Infinity, false, false];
  for (let at = 0; at < x.length; at += 1) {
    const distance = Math.abs(x[at] - place);
    if (distance < least) [best, least] = [at, distance];
    if (x[at] < place) isBefore = true;
    else isAfter = true;
  }
  return (isBefore && isAfter) || least <= reach ? best : -1;
}
