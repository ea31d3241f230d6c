"""The value of a text as it is written. The normal form of `n // n` has one at 0; this has not."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any

from shapesym.caching import cached
from shapesym.dims import evaluate
from shapesym.dims.choices import not_one

_OPERATIONS: dict[object, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
    ast.Not: operator.not_,
    ast.And: all,
    ast.Or: any,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    "abs": abs,
    "min": min,
    "max": max,
    "broadcast": lambda *sizes: not_one(sizes),
}


def value_as_written(source: Any, sizes: Mapping[str, int]) -> int | None:
    """The value of a formula that `dim` or `condition` can read, or None if it has none."""
    try:
        if isinstance(source, str) and "`" not in source:
            return int(_value(_tree(source), sizes))
        return evaluate(source, sizes)
    except ArithmeticError:
        return None


@cached
def _tree(text: str) -> ast.expr:
    return ast.parse(text.strip(), mode="eval").body


def _value(node: ast.expr, sizes: Mapping[str, int]) -> Any:
    match node:
        case ast.Name():
            return sizes[node.id]
        case ast.Constant():
            return node.value
        case ast.BinOp():
            return _OPERATIONS[type(node.op)](_value(node.left, sizes), _value(node.right, sizes))
        case ast.UnaryOp():
            return _OPERATIONS[type(node.op)](_value(node.operand, sizes))
        case ast.BoolOp():
            return _OPERATIONS[type(node.op)](_value(part, sizes) for part in node.values)
        case ast.Compare():
            sides = pairwise(_value(side, sizes) for side in (node.left, *node.comparators))
            steps = zip(node.ops, sides, strict=True)
            return all(_OPERATIONS[type(relation)](*pair) for relation, pair in steps)
        case ast.IfExp():
            return _value(node.body if _value(node.test, sizes) else node.orelse, sizes)
        case ast.Call(func=ast.Name(id=name)):
            return _OPERATIONS[name](*[_value(arg, sizes) for arg in node.args])
    return sizes[ast.unparse(node)]  # an element such as `ends[0]`
