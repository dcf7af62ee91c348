"""MLflow stores a param as `str(value)`, and this recovers the fields of a printed dict."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Mapping
from typing import Any

from runlens.model.values import flatten
from runlens.sources.printed_values import LONGEST_LITERAL

_JSON_WORDS = {"true": True, "false": False, "null": None}
_NAMES = _JSON_WORDS | {"nan": float("nan"), "inf": float("inf")}
# A string, or else an object as Python prints it, such as `<class 'torch.optim.Adam'>`.
_STRING_OR_OBJECT = re.compile(r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|<[^<>]*>""")


def dict_fields(params: Mapping[str, str]) -> dict[str, Any]:
    """The fields of the params that are printed dicts, as `optim.lr`."""
    found = {}
    for key, text in params.items():
        if text.startswith("{") and text.endswith("}") and len(text) <= LONGEST_LITERAL:
            quoted = _STRING_OR_OBJECT.sub(lambda match: match[1] or repr(match[0]), text)
            try:
                with warnings.catch_warnings(action="ignore"):
                    fields = _value(ast.parse(quoted, mode="eval").body)
            except (ValueError, SyntaxError, MemoryError, RecursionError):
                continue
            if fields and isinstance(fields, dict):
                found[key] = fields
    return flatten(found)


def _value(node: ast.expr) -> Any:
    """What is no plain value, such as `Adam(lr=0.1)`, stays text. Nothing is evaluated."""
    match node:
        case ast.Dict(keys, values):
            return {str(_value(k)): _value(v) for k, v in zip(keys, values, strict=True) if k}
        case ast.List(items) | ast.Tuple(items):
            return [_value(item) for item in items]
        case ast.Constant(str() | int() | float() | None as value):
            return value
        case ast.Name(name) if name in _NAMES:
            return _NAMES[name]
        case ast.UnaryOp(ast.USub(), inner) if isinstance(number := _value(inner), (int, float)):
            return -number
        case ast.Call(
            ast.Attribute(ast.Name("np")), [ast.Constant() | ast.UnaryOp() as scalar], []
        ):
            return _value(scalar)  # numpy prints its numbers as `np.float64(0.1)`
    return ast.unparse(node)
