"""Hides secrets inside text: command lines, errors, logs, and printed YAML, JSON or Python."""

from __future__ import annotations

import re
from typing import NamedTuple

from runlens.model.masking.hints import may_hold_secret
from runlens.model.masking.names import MASK, TOP, Place, Secrecy, is_secret, step
from runlens.model.masking.shapes import mask_shapes

_QUOTE = r"\\{0,3}[\"']"  # it is escaped where JSON is printed inside JSON
_NAME = re.compile(
    r"(?<![\w./-])(?P<name>(?:(?i:api|access|secret|private) )?[\w./-]++)"
    rf"(?:(?P<quote>{_QUOTE})?\]?[ \t]*+(?P<sign>=>|=(?!=)|:(?!:|//))[ \t]*+"
    rf"|(?P<comma>{_QUOTE}, ?)(?=[\\\"'])"
    r"|[ \t]++(?:is |provided: |\\\n[ \t]*+)?)"
)
_OPENING_QUOTE = re.compile(rf"(?:SecretStr\(|[bu])?({_QUOTE})")
_QUOTED = {
    '"': re.compile(r'(?:[^"\\\n]|\\.)*+'),
    "'": re.compile(r"(?:[^'\\\n]|\\.)*+"),
}
_ESCAPED_QUOTED = re.compile(r"[^\\\n]*+")
_REFERENCE = r"\$\{\{?[^{}\n]{0,200}+\}\}?"
_ARGUMENT = re.compile(rf"(?:{_REFERENCE}|\\ |[^\s\"']|[\"'](?=\w))*+")
# A comma, `;` or `&` is part of a password, unless the next setting follows it.
_BARE = re.compile(
    rf"(?:{_REFERENCE}|[^\s&,;\"']|[&,;](?![\w.+~@/-]{{1,80}}+[=:]|[\s\"']|$)|[\"'](?=\w))*+"
)
_RANDOM = re.compile(r"[\w+/-]*+")
_SCHEME = re.compile(r"(?:Bearer|Basic|Digest|Token|Negotiate|NTLM) ++", re.I)
_HEADER = re.compile(r"(?:=\\?\"[^\"\n]++\"(?=[,;\s\"']|$)|[^\n\"'])*+")
_REST_OF_LINE = re.compile(r"[^\r\n]*+")
# A YAML value on the lines below its key: a block of text, or a list.
_INDENTED = re.compile(r"(?:[|>][-+]?\r?\n(?= )|\r?\n(?= *+- ))( *+(?:- )?)(.*+(?:\n\1.*+)*+)")
_BRACKET = re.compile(r"[\[\](){}]")
_OPENS_SECTION = re.compile(r"\{|\w{1,60}+\(|(\r?\n)")
# In a sentence such as `the password is x`, only letters mixed with digits are taken for the value.
_NO_WORD = re.compile(r"[\"']?(?=\w{0,40}\d)(?=\w{0,40}[A-Za-z])\w{6,}+(?![=:/]|\.\w)")
_LABEL = re.compile(r"[\\\"']{0,4}([\w.-]{1,100}+)")
_FARTHEST_INDENT = 200
_LONGEST_REREAD = 2000


def mask_text(text: str) -> str:
    if not may_hold_secret(text):
        return text
    return _mask_named_values(mask_shapes(text))


def mask_location(location: str) -> str:
    """A path on this disk stays whole, since it is opened later. A URL loses its credentials."""
    is_on_disk = location.startswith("/") and ":/" not in location
    return location if is_on_disk else mask_text(location)


class _Section(NamedTuple):
    place: Place
    indent: int | None  # None for one in brackets


class _Nesting:
    """Follows the sections of printed YAML, JSON or Python, to tell each name's whole path."""

    def __init__(self, text: str) -> None:
        self._text, self._seen = text, 0
        self._open: list[_Section] = []
        self._labelled: Place | None = None

    def place_of(self, match: re.Match[str]) -> Place:
        text, name, indent = self._text, match["name"], _indent(match)
        closed = sum(text.count(bracket, self._seen, match.start()) for bracket in "})")
        self._seen = match.end()
        while self._open:
            outer = self._open[-1].indent
            if outer is None and closed:
                closed -= 1
            elif outer is None or indent is None or indent > outer:
                break
            self._open.pop()
        place = step(self._open[-1].place if self._open else TOP, name)
        if name.lower() == "value" and self._labelled:
            place = self._labelled
        # In `name: HF_TOKEN, value: x`, the first entry names the second.
        label = _LABEL.match(text, match.end()) if name.lower() in ("name", "key") else None
        self._labelled = step(TOP, label[1]) if label else None
        opening = _OPENS_SECTION.match(text, match.end())
        if opening and not (opening[1] and indent is None):
            self._open.append(_Section(place, indent if opening[1] else None))
        return place


def _indent(match: re.Match[str]) -> int | None:
    """How far a name is indented, if it is the first on its line."""
    before = match.string[max(match.start() - _FARTHEST_INDENT, 0) : match.start()]
    lead = before.rpartition("\n")[2]
    return None if lead.strip(" -") else len(lead)


def _mask_named_values(text: str) -> str:
    kept, done, position, nesting = [], 0, 0, _Nesting(text)
    while match := _NAME.search(text, position):
        position = match.end()
        place = _place_of(match, nesting)
        if place.secrecy:
            start, end = _value_span(match, place)
            if is_secret(place, text[start:end]):
                kept += [text[done:start], MASK]
                done = position = end
            elif end - start > _LONGEST_REREAD:
                position = end  # so that a long value is not read again for each name in it
    return "".join([*kept, text[done:]])


def _place_of(match: re.Match[str], nesting: _Nesting) -> Place:
    text, name = match.string, match["name"]
    if not match["sign"]:
        if name.startswith("-"):
            is_switch = name.startswith(("--no-", "--no_", "--ask-"))
            return TOP if is_switch else step(TOP, name)
        is_pair = match["comma"] and text.endswith(("('", '("'), 0, match.start())
        place = step(TOP, name)
        if name.lower() == "token" and not is_pair:
            return place._replace(secrecy=Secrecy.RANDOM)  # as in `unexpected token 'utf8mb4'`
        is_spoken = (
            place.secrecy >= Secrecy.CREDENTIAL
            and (" " in name or name.replace("_", "").isalpha())
            and _NO_WORD.match(text, match.end())
        )
        return place if is_pair or (is_spoken and not match["comma"]) else TOP
    place = nesting.place_of(match)
    is_prose = match["sign"] == ":" and not match["quote"]
    if "/" in name or (is_prose and "." in name):
        # It may be a file, as in `secrets.py:12`, so only the last part can make it a secret.
        last = re.split(r"[./]", name)[-1]
        return place if step(TOP, last).secrecy else TOP
    if (
        is_prose
        and place.secrecy is Secrecy.CREDENTIAL
        and (name.lower() == "token" or " " in name)
    ):
        return place._replace(secrecy=Secrecy.LIKELY)  # as in `invalid token: expired`
    return place


def _value_span(match: re.Match[str], place: Place) -> tuple[int, int]:
    """Where the value that follows a name starts and ends, without its quotes."""
    text, start = match.string, match.end()
    quote = _OPENING_QUOTE.match(text, start)
    start = quote.end() if quote else start
    if place.secrecy is Secrecy.RANDOM:
        return start, _end(_RANDOM, text, start)
    if not match["sign"] and text.startswith("--", start):
        return start, start  # the flag was a switch, and this is the next one
    is_header = place.words[-1] in ("authorization", "cookie")
    if is_header and (scheme := _SCHEME.match(text, start)):
        start = scheme.end()
    if quote:
        return start, _end(_QUOTED.get(quote[1], _ESCAPED_QUOTED), text, start)
    if is_header and match["sign"]:
        return start, _end(_HEADER, text, start)
    if text.startswith(("[", "(", "{"), start):
        is_settings = text[start] == "{" and place.inherited < Secrecy.CREDENTIAL
        return start, start if is_settings else _end_of_brackets(text, start)
    if place.secrecy >= Secrecy.CREDENTIAL and (block := _INDENTED.match(text, start)):
        return block.span(2)
    if match["sign"] == ":" and place.secrecy >= Secrecy.SECRET and _indent(match) is not None:
        return start, _end(_REST_OF_LINE, text, start)  # in YAML, a password may hold spaces
    value = text[start : _end(_BARE if match["sign"] else _ARGUMENT, text, start)]
    return start, start + len(value.rstrip(")]" if value.startswith("${") else ")]}"))


def _end(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.match(text, start)
    return match.end() if match else start


def _end_of_brackets(text: str, start: int) -> int:
    depth = 0
    for bracket in _BRACKET.finditer(text, start):
        depth += 1 if bracket[0] in "[({" else -1
        if not depth:
            return _end(_RANDOM, text, bracket.end())
    return len(text)
