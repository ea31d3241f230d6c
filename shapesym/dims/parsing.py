"""Dims and conditions from what users give: text, integers and SymPy expressions."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable, Iterable
from typing import Any

from shapesym.caching import cached
from shapesym.dims import broadcasting, normal_form, polynomial
from shapesym.dims.nodes import (
    FALSE,
    TRUE,
    UNKNOWN,
    Condition,
    Dim,
    Expr,
    Known,
    Symbol,
    Truth,
    Unknown,
)
from shapesym.errors import InputError, LimitError
from shapesym.limits import MAX_DEPTH, MAX_SIZE, MAX_TEXT

# Python would turn some letters of a bare name into others, so such names get a stand-in too.
_NOT_PYTHON = re.compile(r"`([^`]*)`|\?|(\b\w*[^\W\x00-\x7f]\w*)")
_ESCAPE = re.compile(r"\\u\{(10[0-9a-f]{4}|[0-9a-f]{1,5})\}")
_SIGNS: dict[type, int] = {ast.Add: 1, ast.UAdd: 1, ast.Sub: -1, ast.USub: -1}
_ARITHMETIC: dict[type, Callable[[Any, Any], Known]] = {
    ast.Mult: polynomial.multiply,
    ast.FloorDiv: normal_form.floor_divide,
    ast.Mod: normal_form.remainder,
    ast.Pow: polynomial.power,
}
_COMPARISONS: dict[type, Callable[[Known, Known], Condition]] = {
    ast.Eq: lambda a, b: normal_form.is_zero(polynomial.subtract(a, b)),
    ast.NotEq: lambda a, b: normal_form.negate(normal_form.is_zero(polynomial.subtract(a, b))),
    ast.GtE: lambda a, b: normal_form.is_non_negative(polynomial.subtract(a, b)),
    ast.LtE: lambda a, b: normal_form.is_non_negative(polynomial.subtract(b, a)),
    ast.Gt: lambda a, b: normal_form.is_non_negative(polynomial.combine(((a, 1), (b, -1)), -1)),
    ast.Lt: lambda a, b: normal_form.is_non_negative(polynomial.combine(((b, 1), (a, -1)), -1)),
}
_FUNCTIONS: dict[str, Callable[[list[Known]], Known]] = {
    "min": normal_form.least,
    "max": normal_form.greatest,
    "broadcast": broadcasting.broadcast_dims,
}


def dim(source: object) -> Dim:
    """A dim from an integer, a text such as `(n + 1) // 2`, or a SymPy expression."""
    if type(source) is int or isinstance(source, (Expr, Unknown)):
        return source
    if isinstance(source, bool):
        raise TypeError(f"expected a dim, not the bool {source}")
    result = formula(source)
    if isinstance(result, Condition):
        raise InputError(f"expected a dim, but `{source}` is a condition")
    return result


def condition(source: object) -> Truth:
    """A condition from a text such as `1 <= n <= 512`, or from a SymPy relation."""
    if isinstance(source, (Condition, Unknown)):
        return source
    if isinstance(source, bool):
        raise TypeError(
            f"expected a condition, not the bool {source}: `==` compares the structure of dims,"
            " so write eq(a, b) or the text 'a == b'"
        )
    result = formula(source)
    if not isinstance(result, (Condition, Unknown)):
        raise InputError(f"expected a condition such as `n >= 1`, but `{source}` is a dim")
    return result


def known_condition(source: object) -> Condition:
    result = condition(source)
    if isinstance(result, Unknown):
        raise InputError("a condition on an unknown size says nothing")
    return result


def conditions_in(sources: Any) -> list[Any]:
    """Conditions as a list, where one alone may stand for a list of it."""
    several = isinstance(sources, Iterable) and not isinstance(sources, (str, bytes))
    return list(sources) if several else [sources]


def formula(source: Any) -> Dim | Condition:
    """A dim or a condition, whichever `source` is."""
    if isinstance(source, str):
        return _parse(source)
    if isinstance(source, (Expr, Condition, Unknown)):
        return source
    if type(source).__module__.startswith("sympy") or hasattr(source, "free_symbols"):
        from shapesym.dims.sympy_bridge import from_sympy

        return from_sympy(source)
    if hasattr(source, "__index__") and not isinstance(source, bool):
        return operator.index(source)
    raise TypeError(f"expected a dim or a condition, not {type(source).__name__} {source!r}")


@cached
def _parse(text: str) -> Dim | Condition:
    if len(text) > MAX_TEXT:
        raise LimitError(f"a formula is longer than {MAX_TEXT} characters")
    shown = repr(text if len(text) <= 80 else text[:77] + "...")
    reader = _Reader(text)
    try:
        result = reader.read(ast.parse(reader.python.strip(), mode="eval").body)
    except _ContainsUnknown:
        return UNKNOWN
    except (RecursionError, MemoryError):
        raise LimitError(f"{shown} is nested more than {MAX_DEPTH} deep") from None
    except LimitError:
        raise
    except SyntaxError as error:
        raise InputError(f"cannot read {shown}: {error.msg}") from None
    except (ArithmeticError, TypeError, ValueError) as error:
        raise InputError(f"cannot read {shown}: {error}") from None
    return result


class _ContainsUnknown(Exception):
    """The text has a `?`, which absorbs all around it."""


class _Reader:
    def __init__(self, text: str) -> None:
        self._prefix = "_q"
        while self._prefix in text:
            self._prefix += "q" * len(self._prefix)
        self._quoted: dict[str, str | None] = {}
        is_python = text.isascii() and "`" not in text and "?" not in text
        self.python = text if is_python else _NOT_PYTHON.sub(self._stand_in, text)

    def _stand_in(self, match: re.Match[str]) -> str:
        alias = f"{self._prefix}{len(self._quoted)}"
        self._quoted[alias] = match[2] or (
            match[1] and _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), match[1])
        )
        return f" {alias} "

    def read(self, node: ast.expr) -> Known | Condition:
        result = _READERS.get(type(node), _Reader._nothing)(self, node)
        if result is None:
            raise InputError(f"`{ast.unparse(node)}` is no integer formula")
        return result

    def _nothing(self, node: ast.expr) -> None:
        return None

    def _symbol(self, node: ast.Name) -> Symbol:
        return Symbol(self._name(node))

    def _element(self, node: ast.Subscript) -> Symbol | None:
        match node.value, node.slice:
            case ast.Name() as base, ast.Constant(value=int(index)):
                return Symbol(self._name(base), int(index))
        return None

    def _constant(self, node: ast.Constant) -> Known | Condition | None:
        if isinstance(node.value, bool):
            return TRUE if node.value else FALSE
        return node.value if isinstance(node.value, int) else None

    def _binary(self, node: ast.BinOp) -> Known | None:
        kind = type(node.op)
        if kind in _ARITHMETIC:
            return _ARITHMETIC[kind](self._dim(node.left), self._dim(node.right))
        if kind is ast.Div:
            raise InputError("sizes are integers, so write // for /")
        return self._sum(node) if kind in _SIGNS else None

    def _unary(self, node: ast.UnaryOp) -> Known | Condition | None:
        if isinstance(node.op, ast.Not):
            return normal_form.negate(self._condition(node.operand))
        sign = _SIGNS.get(type(node.op))
        return sign and polynomial.multiply(self._dim(node.operand), sign)

    def _comparison(self, node: ast.Compare) -> Condition | None:
        left, links = self._dim(node.left), []
        for op, right in zip(node.ops, map(self._dim, node.comparators), strict=True):
            if type(op) not in _COMPARISONS:
                return None
            links.append(_COMPARISONS[type(op)](left, right))
            left = right
        return links[0] if len(links) == 1 else normal_form.conjoin(links)

    def _connective(self, node: ast.BoolOp) -> Condition:
        connect = normal_form.conjoin if isinstance(node.op, ast.And) else normal_form.disjoin
        return connect([self._condition(part) for part in node.values])

    def _conditional(self, node: ast.IfExp) -> Known:
        test = self._condition(node.test)
        return normal_form.choose(test, self._dim(node.body), self._dim(node.orelse))

    def _call(self, node: ast.Call) -> Known:
        name = node.func.id if isinstance(node.func, ast.Name) and not node.keywords else ""
        if name in _FUNCTIONS and len(node.args) > 1:
            return _FUNCTIONS[name]([self._dim(arg) for arg in node.args])
        if name == "abs" and len(node.args) == 1:
            signed = self._dim(node.args[0])
            return normal_form.greatest((signed, -signed))
        raise InputError("the functions are abs(a), and min, max and broadcast of two or more dims")

    def _name(self, node: ast.Name) -> str:
        name = self._quoted.get(node.id, node.id)
        if name is None:
            raise _ContainsUnknown
        if not name:
            raise InputError("a name cannot be empty")
        return name

    def _sum(self, node: ast.expr) -> Known:
        parts = []  # a loop, since a long sum is a deep tree
        while isinstance(node, ast.BinOp) and (sign := _SIGNS.get(type(node.op))):
            parts.append((self._dim(node.right), sign))
            node = node.left
        return polynomial.combine([*parts, (self._dim(node), 1)])

    def _dim(self, node: ast.expr) -> Known:
        result = self.read(node)
        if isinstance(result, Condition):
            raise InputError("a condition stands where a size belongs")
        if isinstance(result, int) and result.bit_length() > MAX_SIZE // 2:
            raise LimitError(f"a number has more than {MAX_SIZE // 2} bits")
        return result

    def _condition(self, node: ast.expr) -> Condition:
        result = self.read(node)
        if not isinstance(result, Condition):
            raise InputError("a size stands where a condition belongs")
        return result


_READERS: dict[type, Callable[[_Reader, Any], Known | Condition | None]] = {
    ast.Name: _Reader._symbol,
    ast.Subscript: _Reader._element,
    ast.Constant: _Reader._constant,
    ast.BinOp: _Reader._binary,
    ast.UnaryOp: _Reader._unary,
    ast.Compare: _Reader._comparison,
    ast.BoolOp: _Reader._connective,
    ast.IfExp: _Reader._conditional,
    ast.Call: _Reader._call,
}
