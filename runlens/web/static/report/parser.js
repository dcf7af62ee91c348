// Reads the filter language into a tree, step for step as query/filter/parser.py does.
// A node is { key, op, values }, { call, argument }, { not }, { any } or { all }.

import { unescaped } from "runlens/report/text.js";
import { Refusal } from "runlens/shared.js";

const WORDS = ["stale", "dead", "unneeded", "diverged"];
const FUNCTIONS = ["upstream_of", "downstream_of", "same_as", "used", "depends_on", "in_sweep"];
const DEEPEST = 20;
const SPELLED = { lt: "<", le: "<=", gt: ">", ge: ">=", "==": "=", "<>": "!=" };
const SYMBOL = /\s*(<=|>=|!=|<>|==|=|<|>|(?:lt|le|gt|ge)(?=\s))/iy;
const OPERATOR = new RegExp(`${SYMBOL.source}|\\s+(?:not\\s+)?(?:in|contains|matches|is)(?=[\\s("'])`, "iy");
const HAS = /\s+(?:not\s+)?has(?=[\s"'])/iy;
const KEY = /\s*((?:`(?:[^`]|``)*`|[^\s()=!<>,"'`])+)/y;
const QUOTED = /\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)')/sy;
const BARE = /\s*([\d.]+\w*\s+ago\b|\d{4}-\d\d-\d\d \d\d:\d\d[^\s,()]*|[^\s,()"'=<>][^\s,()]*)/y;
const BARE_LIST = /\s*(\[(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^[\]"'])*\])(?=[\s,)]|$)/sy;
const FUNCTION = /\s*([\p{L}\p{N}_]+)\(/uy;

export const unquoteKey = (key) => key.replace(/`((?:[^`]|``)*)`/g, (_, inner) => inner.replaceAll("``", "`"));

export const parseFilter = (text) => (text?.trim() ? new Parser(text).parse() : null);

class Parser {
  constructor(text) {
    Object.assign(this, { text, at: 0, depth: 0 });
  }

  parse() {
    const node = this.any();
    return this.rest() ? this.fail("this bracket closes nothing") : node;
  }

  rest() {
    return this.text.slice(this.at).trim();
  }

  fail(cause) {
    const place = this.rest() ? `at '${this.rest().slice(0, 40)}'` : "at its end";
    throw new Refusal(`cannot read the filter ${place}: ${cause}`);
  }

  peek(pattern, at = this.at) {
    pattern.lastIndex = at;
    return pattern.exec(this.text);
  }

  take(pattern) {
    const match = this.peek(pattern);
    this.at += match?.[0].length ?? 0;
    return match;
  }

  word(words) {
    return this.take(new RegExp(`\\s*(${words})(?=[\\s()"'\`]|$)`, "iy"))?.[1].toLowerCase();
  }

  // Takes `and`, `or` or `not`, unless an operator follows, which makes the word a user's key.
  connective(word) {
    const start = this.at;
    if (this.word(word) && !this.peek(SYMBOL)) return true;
    this.at = start;
    return false;
  }

  any() {
    const any = [{ all: [this.one()] }];
    while (!this.peek(/\s*(?:\)|$)/y)) {
      if (this.connective("or")) any.push({ all: [] });
      else this.connective("and");
      any.at(-1).all.push(this.one());
    }
    return { any };
  }

  one() {
    if (++this.depth > DEEPEST) this.fail(`it is nested more than ${DEEPEST} deep`);
    let node;
    if (this.connective("not")) {
      node = { not: this.one() };
    } else if (this.take(/\s*\(/y)) {
      node = this.any();
      this.close();
    } else {
      node = this.call() ?? this.condition();
    }
    this.depth--;
    return node;
  }

  close() {
    if (!this.take(/\s*\)/y)) this.fail("expected a closing bracket");
  }

  call() {
    const name = this.peek(FUNCTION)?.[1];
    if (!name) return null;
    if (!FUNCTIONS.includes(name.toLowerCase())) this.fail(`the functions are ${FUNCTIONS.join(", ")}`);
    this.take(FUNCTION);
    const argument = this.quoted() ?? this.take(/[^()]*/y)[0].trim();
    if (!argument) this.fail(`${name}() needs an argument`);
    this.close();
    return { call: name.toLowerCase(), argument };
  }

  condition() {
    const key = this.take(KEY)?.[1] ?? this.fail("expected a key; put one with odd characters in `backticks`");
    if (!this.peek(OPERATOR) && !this.hasFollows(key)) {
      if (WORDS.includes(key.toLowerCase())) return { call: key.toLowerCase() };
      throw new Refusal(`'${key}' stands alone in the filter: compare it with a value, as in ${key} > 0.1`);
    }
    const symbol = this.take(SYMBOL)?.[1].toLowerCase();
    if (symbol) {
      const [op, values] = [SPELLED[symbol] ?? symbol, [this.literal()]];
      return op === "!=" ? { not: { key, op: "=", values } } : { key, op, values };
    }
    const [asksState, isNegated] = [this.word("is"), this.word("not")];
    const op = this.word(asksState ? "missing|null|nan" : "in|contains|matches|has");
    if (!op) this.fail("after `is` comes missing, null or nan, perhaps after not");
    const values = asksState ? [] : op === "in" ? this.literals() : [this.literal()];
    const node = { key, op: op === "in" ? "=" : op, values };
    return isNegated ? { not: node } : node;
  }

  // In `stale has = 1`, `has` is a user's key.
  hasFollows(key) {
    const match = this.peek(HAS);
    return match && !(WORDS.includes(key.toLowerCase()) && this.peek(OPERATOR, this.at + match[0].length));
  }

  quoted() {
    const match = this.take(QUOTED);
    return match && unescaped(match[1] ?? match[2]);
  }

  literal() {
    const text = this.quoted();
    if (text !== null) return { text, quoted: true };
    const bare = this.take(BARE_LIST) ?? this.take(BARE) ?? this.fail("expected a value, with its quotes closed");
    return { text: bare[1], quoted: false };
  }

  literals() {
    if (!this.take(/\s*\(/y)) this.fail("`in` takes a list in brackets, such as (a, b)");
    const values = [this.literal()];
    while (this.take(/\s*,/y)) values.push(this.literal());
    this.close();
    return values;
  }
}
