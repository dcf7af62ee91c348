"""Parses the filter language into a small tree. It does not use the database."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple, NoReturn

from runlens.model.errors import UsageError
from runlens.query.filter.lists import unescaped


class Literal(NamedTuple):
    text: str
    quoted: bool = False


class Condition(NamedTuple):
    """`op` is one of = < <= > >= in contains matches has missing null nan.

    The condition holds if it holds for any of the `values`.
    """

    key: str
    op: str
    values: tuple[Literal, ...] = ()


class Call(NamedTuple):
    """A word that stands alone, such as `stale`, or a function and its argument."""

    name: str
    argument: str | None = None


class Not(NamedTuple):
    operand: Node


class Junction(NamedTuple):
    word: str  # AND or OR
    operands: tuple[Node, ...]


Node = Condition | Call | Not | Junction

KeyList = str | Sequence[str] | None

WORDS = ("stale", "dead", "unneeded", "diverged")
FUNCTIONS = ("upstream_of", "downstream_of", "same_as", "used", "depends_on", "in_sweep")

_DEEPEST = 20
_SPELLED = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "==": "=", "<>": "!="}
_SYMBOL = re.compile(r"\s*(<=|>=|!=|<>|==|=|<|>|(?:lt|le|gt|ge)(?=\s))", re.I)
_OPERATOR = re.compile(
    rf"{_SYMBOL.pattern}|\s+(?:not\s+)?(?:in|contains|matches|is)(?=[\s(\"'])", re.I
)
_HAS = re.compile(r"\s+(?:not\s+)?has(?=[\s\"'])", re.I)
_KEY = re.compile(r"\s*((?:`(?:[^`]|``)*`|[^\s()=!<>,\"'`])+)")
_PLAIN_KEY = re.compile(r"[^\s()=!<>,\"'`]+")
_BACKTICKED = re.compile(r"`((?:[^`]|``)*)`")
_QUOTED = re.compile(r"""\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)')""", re.S)
_BARE = re.compile(
    r"\s*([\d.]+\w*\s+ago\b|\d{4}-\d\d-\d\d \d\d:\d\d[^\s,()]*|[^\s,()\"'=<>][^\s,()]*)"
)
_BARE_LIST = re.compile(
    r"""\s*(\[(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|[^\[\]"'])*+\])(?=[\s,)]|$)""", re.S
)
_END_OF_GROUP = re.compile(r"\s*+(?:\)|\Z)")
_FUNCTION = re.compile(r"\s*(\w+)\(")
_UNQUOTED_ARGUMENT = re.compile(r"[^()]*")
_LIST_ITEM = re.compile(r"(?:`(?:[^`]|``)*`|[^,])+")


class LoneWordError(UsageError):
    """A word with no operator. Whoever has the index can tell whether it names a sweep."""

    word = ""


def unquote_key(text: str) -> str:
    return _BACKTICKED.sub(lambda match: match[1].replace("``", "`"), text)


def quote_key(key: str) -> str:
    """The key as it must be typed."""
    is_plain = _PLAIN_KEY.fullmatch(key) and key.lower() not in ("and", "or", "not")
    return key if is_plain else "`" + key.replace("`", "``") + "`"


def quote_text(text: str) -> str:
    """A value as it must be typed to stay text."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def split_keys(keys: KeyList) -> list[str]:
    """Keys from one comma-separated text, where backticks protect a comma, or from a list."""
    if isinstance(keys, str):
        return [item.strip() for item in _LIST_ITEM.findall(keys) if item.strip()]
    return list(keys or ())


def parse_filter(words: str | Sequence[str] | None) -> Node | None:
    text = words if isinstance(words, str) else " ".join(words or ())
    return _Parser(text).parse() if text.strip() else None


def _joined(word: str, operands: list[Node]) -> Node:
    """The operands joined, with those that test one key in one way made into one condition.

    So `a = 1 or a = 2` becomes `a in (1, 2)`, and `a != 1 and a != 2` becomes `a not in (1, 2)`.
    A long chain then costs one lookup for each run.
    """
    if len(operands) == 1:
        return operands[0]
    gathered: dict[tuple[str, str], list[Literal]] = {}
    others = []
    for node in operands:
        test = node if word == "OR" else node.operand if isinstance(node, Not) else None
        if isinstance(test, Condition) and test.values:
            op = "in" if test.op == "=" else test.op
            gathered.setdefault((test.key, op), []).extend(test.values)
        else:
            others.append(node)
    merged = [Condition(key, op, tuple(values)) for (key, op), values in gathered.items()]
    return Junction(word, (*(merged if word == "OR" else map(Not, merged)), *others))


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0
        self.depth = 0

    def parse(self) -> Node:
        node = self._any()
        if self._rest():
            self._fail("this bracket closes nothing")
        return node

    def _rest(self) -> str:
        return self.text[self.at :].strip()

    def _fail(self, cause: str) -> NoReturn:
        place = f"at {self._rest()[:40]!r}" if self._rest() else "at its end"
        raise UsageError(f"cannot read the filter {place}: {cause}")

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = pattern.match(self.text, self.at)
        if match:
            self.at = match.end()
        return match

    def _sign(self, sign: str) -> bool:
        return self._take(re.compile(r"\s*" + re.escape(sign))) is not None

    def _word(self, *words: str) -> str | None:
        match = self._take(re.compile(rf"\s*({'|'.join(words)})(?=[\s()\"'`]|$)", re.I))
        return match[1].lower() if match else None

    def _connective(self, word: str) -> bool:
        """Take `and`, `or` or `not`, unless an operator follows, which makes the word a user's key."""
        start = self.at
        if self._word(word) and not _SYMBOL.match(self.text, self.at):
            return True
        self.at = start
        return False

    def _any(self) -> Node:
        operands = [self._all()]
        while self._connective("or"):
            operands.append(self._all())
        return _joined("OR", operands)

    def _all(self) -> Node:
        operands = [self._one()]
        while not _END_OF_GROUP.match(self.text, self.at):
            start = self.at
            if self._connective("or"):
                self.at = start
                break
            self._connective("and")
            operands.append(self._one())
        return _joined("AND", operands)

    def _one(self) -> Node:
        self.depth += 1
        if self.depth > _DEEPEST:
            self._fail(f"it is nested more than {_DEEPEST} deep")
        node: Node
        if self._connective("not"):
            node = Not(self._one())
        elif self._sign("("):
            node = self._any()
            self._close()
        else:
            node = self._call() or self._condition()
        self.depth -= 1
        return node

    def _close(self) -> None:
        if not self._sign(")"):
            self._fail("expected a closing bracket")

    def _call(self) -> Node | None:
        match = _FUNCTION.match(self.text, self.at)
        if match is None:
            return None
        if match[1].lower() not in FUNCTIONS:
            self._fail(f"the functions are {', '.join(FUNCTIONS)}")
        self.at = match.end()
        quoted = self._quoted()
        bare = self._take(_UNQUOTED_ARGUMENT) if quoted is None else None
        argument = bare[0].strip() if bare else quoted
        if not argument:
            self._fail(f"{match[1]}() needs an argument")
        self._close()
        return Call(match[1].lower(), argument)

    def _condition(self) -> Node:
        match = self._take(_KEY)
        if match is None:
            self._fail("expected a key; put one with odd characters in `backticks`")
        key = match[1]
        if not (_OPERATOR.match(self.text, self.at) or self._has_follows(key)):
            if key.lower() in WORDS:
                return Call(key.lower())
            error = LoneWordError(
                f"{key!r} stands alone in the filter. Compare it with a value, as in {key} > 0.1"
            )
            error.for_shell = (
                f"{key!r} stands alone in the filter. Quote the whole filter, since a shell eats "
                f"< and > and quotes, as in '{key} > 0.1'; or write lt, le, gt or ge"
            )
            error.word = key
            raise error
        if symbol := self._take(_SYMBOL):
            op = _SPELLED.get(symbol[1].lower(), symbol[1])
            node = Condition(key, "=" if op == "!=" else op, (self._literal(),))
            return Not(node) if op == "!=" else node
        if self._word("is"):
            negated = self._word("not")
            node = Condition(key, self._word("missing", "null", "nan") or self._bad_state())
        else:
            negated = self._word("not")
            op = self._word("in", "contains", "matches", "has") or self._bad_state()
            node = Condition(key, op, self._literals() if op == "in" else (self._literal(),))
        return Not(node) if negated else node

    def _has_follows(self, key: str) -> bool:
        """Whether the operator `has` comes next. In `stale has = 1` it is a user's key."""
        match = _HAS.match(self.text, self.at)
        if match is None:
            return False
        return not (key.lower() in WORDS and _OPERATOR.match(self.text, match.end()))

    def _bad_state(self) -> NoReturn:
        self._fail("after `is` comes missing, null or nan, perhaps after not")

    def _quoted(self) -> str | None:
        match = self._take(_QUOTED)
        if match is None:
            return None
        return unescaped(match[1] if match[1] is not None else match[2])

    def _literal(self) -> Literal:
        if (quoted := self._quoted()) is not None:
            return Literal(quoted, quoted=True)
        match = self._take(_BARE_LIST) or self._take(_BARE)
        if match is None:
            self._fail("expected a value, with its quotes closed")
        return Literal(match[1])

    def _literals(self) -> tuple[Literal, ...]:
        if not self._sign("("):
            self._fail("`in` takes a list in brackets, such as (a, b)")
        values = [self._literal()]
        while self._sign(","):
            values.append(self._literal())
        self._close()
        return tuple(values)
