"""Builds JSON-like values from the YAML parser's events, within limits on size and depth.

Nothing is executed: an unknown tag keeps its plain value, times stay text, and keys become text.
"""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import yaml
from yaml.constructor import SafeConstructor
from yaml.events import (
    AliasEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
    StreamEndEvent,
)
from yaml.nodes import ScalarNode
from yaml.resolver import Resolver

from runlens.files.limits import (
    MAX_DEPTH,
    MAX_DOCUMENT_BYTES,
    MAX_NODES,
    TOO_DEEP,
    TOO_MANY,
    BadInputError,
)

T = TypeVar("T")

Loader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_TAG = "tag:yaml.org,2002:"
_constructor = SafeConstructor()
_CONSTRUCT: dict[str, Any] = {
    _TAG + "int": _constructor.construct_yaml_int,
    _TAG + "float": _constructor.construct_yaml_float,
    _TAG + "bool": _constructor.construct_yaml_bool,
    _TAG + "null": _constructor.construct_yaml_null,
}
_BARE_EXPONENT = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)[eE][-+]?\d+", re.A)
_LONGEST_NUMBER = 1000
_LONGEST_REMEMBERED, _MOST_REMEMBERED = 200, 20_000
DECIMAL = re.compile(r"-?\d+\.\d+", re.A)
_WHOLE = re.compile(r"-?[1-9]\d{0,17}", re.A)
_NO_KEY: Any = object()
_MERGE: Any = object()
# An alias counts toward MAX_NODES as all the values that it repeats. Repeated text counts too, as
# one value for this many characters, so that a small file cannot expand to a huge one.
_CHARACTERS_PER_NODE = MAX_DOCUMENT_BYTES // MAX_NODES


def _construct(tag: str, text: str) -> Any:
    if tag in _CONSTRUCT and len(text) <= _LONGEST_NUMBER:
        try:
            return _CONSTRUCT[tag](ScalarNode(tag, text))
        except (ValueError, KeyError, IndexError, OverflowError):
            pass
    return text


class Remembered(dict[str, T]):
    """A cache of `resolve`'s results. It keeps only short texts, and is emptied when full."""

    def resolve(self, text: str) -> T:
        raise NotImplementedError

    def __missing__(self, text: str) -> T:
        value = self.resolve(text)
        if len(text) <= _LONGEST_REMEMBERED:
            if len(self) >= _MOST_REMEMBERED:
                self.clear()
            self[text] = value
        return value


class PlainScalars(Remembered[Any]):
    """Unquoted scalars by their spelling, worked out once from PyYAML's own YAML 1.1 tables."""

    def __init__(self, bare_exponents: bool) -> None:
        self.bare_exponents = bare_exponents

    def resolve(self, text: str) -> Any:
        # Metrics seldom repeat, so they miss the cache. This spares them PyYAML's slower path.
        if DECIMAL.fullmatch(text):
            return float(text)
        if _WHOLE.fullmatch(text):
            return int(text)
        for tag, pattern in Resolver.yaml_implicit_resolvers.get(text[:1], ()):
            if pattern.match(text):
                return _MERGE if text == "<<" else _construct(tag, text)
        return float(text) if self.bare_exponents and _BARE_EXPONENT.fullmatch(text) else text


PLAIN_SCALARS = {choice: PlainScalars(choice) for choice in (False, True)}


def key_text(key: Any) -> str:
    return key if type(key) is str else json.dumps(key, ensure_ascii=False)


def parse_events(text: str, *, bare_exponents: bool) -> Any:
    """The one document in `text`, or None if there is none.

    `bare_exponents` reads `1e-3` as a number. That is right for what OmegaConf wrote, which quotes
    such a string, and wrong for what PyYAML wrote, which leaves the hash `1234e56` bare.
    """
    with explained_yaml():
        return _build(Loader(text).get_event, PLAIN_SCALARS[bare_exponents])


@contextmanager
def explained_yaml() -> Iterator[None]:
    """Turns PyYAML's errors into a bad input, with the line where it is known."""
    try:
        yield
    except yaml.MarkedYAMLError as error:
        line = f" (line {error.problem_mark.line + 1})" if error.problem_mark else ""
        raise BadInputError(f"not valid YAML: {error.problem}{line}") from None
    except (yaml.YAMLError, UnicodeError) as error:
        raise BadInputError(f"not valid YAML: {str(error).splitlines()[0]}") from None


def _build(next_event: Any, plain: PlainScalars) -> Any:
    # One loop with local state, since a method call per event would double the cost.
    documents: list[Any] = []
    container: Any = documents
    key = _NO_KEY
    stack: list[tuple[Any, Any, Any, int, int]] = []
    anchors: dict[str, tuple[Any, int, int]] = {}
    repeated = deepest = 0
    in_list = True
    for events in range(MAX_NODES):
        event = next_event()
        kind = type(event)
        if kind is ScalarEvent:
            if event.implicit[0]:
                value = plain[event.value]
            else:
                value = event.value if event.tag is None else _construct(event.tag, event.value)
            if event.anchor is not None:
                anchors[event.anchor] = (value, 1 + len(event.value) // _CHARACTERS_PER_NODE, 0)
        elif kind is MappingStartEvent or kind is SequenceStartEvent:
            stack.append((container, key, event, events + repeated, deepest))
            deepest = len(stack)
            if deepest > MAX_DEPTH:
                raise BadInputError(TOO_DEEP)
            in_list = kind is SequenceStartEvent
            container, key = [] if in_list else {}, _NO_KEY
            continue
        elif kind is MappingEndEvent or kind is SequenceEndEvent:
            value = container
            container, key, start, nodes_before, deepest_before = stack.pop()
            in_list = type(container) is list
            if start.tag is not None:
                value = _untag(start.tag, value)
            if start.anchor is not None:
                text_size = (event.end_mark.index - start.start_mark.index) // _CHARACTERS_PER_NODE
                size = events + repeated - nodes_before + text_size
                anchors[start.anchor] = (value, size, deepest - len(stack))
            if deepest < deepest_before:
                deepest = deepest_before
        elif kind is AliasEvent:
            if event.anchor not in anchors:
                raise BadInputError(f"the alias *{event.anchor} is undefined or contains itself")
            value, size, height = anchors[event.anchor]
            repeated += size
            deepest = max(deepest, len(stack) + height)
            if deepest > MAX_DEPTH:
                raise BadInputError(TOO_DEEP)
            if events + repeated > MAX_NODES:
                break
        elif kind is StreamEndEvent:
            return _only_document(documents)
        else:
            continue

        if in_list:
            container.append("<<" if value is _MERGE else value)
        elif key is _NO_KEY:
            key = value if type(value) is str or value is _MERGE else key_text(value)
        elif key is _MERGE:
            _merge(container, value)
            key = _NO_KEY
        else:
            container[key] = "<<" if value is _MERGE else value
            key = _NO_KEY
    raise BadInputError(TOO_MANY)


def _only_document(documents: list[Any]) -> Any:
    filled = [document for document in documents if document is not None]
    if len(filled) > 1:
        raise BadInputError("holds more than one YAML document")
    return filled[0] if filled else None


def _merge(mapping: dict[str, Any], others: Any) -> None:
    for other in others if isinstance(others, list) else [others]:
        if not isinstance(other, dict):
            raise BadInputError("not valid YAML: << needs a mapping or a list of them")
        for key, value in other.items():
            mapping.setdefault(key, value)


def _untag(tag: str, value: Any) -> Any:
    if "pathlib" in tag and isinstance(value, list) and all(type(part) is str for part in value):
        return posixpath.join(*value) if value else "."
    return value
