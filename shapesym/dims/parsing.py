"""Dims and conditions from what users give: strings, integers and SymPy expressions."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations
from typing import Any, NamedTuple, TypeAlias

from shapesym.caching import cached
from shapesym.dims import broadcasting, derived, normal_form, polynomial
from shapesym.dims.nodes import (
    FALSE,
    SIGNED,
    TRUE,
    UNKNOWN,
    Condition,
    Dim,
    Expr,
    Formula,
    Known,
    Symbol,
    Truth,
    Unknown,
)
from shapesym.errors import InputError, LimitError, warn_of_size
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
    ast.LShift: derived.shift_left,
    ast.RShift: derived.shift_right,
    ast.BitAnd: derived.bitwise_and,
    ast.BitOr: derived.bitwise_or,
    ast.BitXor: derived.bitwise_xor,
}
_LOGIC: dict[type, Callable[[Condition, Condition], Condition]] = {
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: lambda a, b: (a & ~b) | (~a & b),
}
_COMPARISONS: dict[type, Callable[[Known, Known], Condition]] = {
    ast.Eq: lambda a, b: normal_form.is_zero(polynomial.subtract(a, b)),
    ast.NotEq: lambda a, b: normal_form.negate(normal_form.is_zero(polynomial.subtract(a, b))),
    ast.GtE: lambda a, b: normal_form.is_non_negative(polynomial.subtract(a, b)),
    ast.LtE: lambda a, b: normal_form.is_non_negative(polynomial.subtract(b, a)),
    ast.Gt: lambda a, b: normal_form.is_non_negative(polynomial.combine(((a, 1), (b, -1)), -1)),
    ast.Lt: lambda a, b: normal_form.is_non_negative(polynomial.combine(((b, 1), (a, -1)), -1)),
}
_VARIADIC: dict[str, Callable[[list[Known]], Known]] = {
    "min": normal_form.least,
    "max": normal_form.greatest,
    "broadcast": broadcasting.broadcast_dims,
}
_UNARY: dict[str, Callable[[Known], Known]] = {"abs": derived.absolute, "int": derived.as_integer}
_DIVISIONS: dict[str, Callable[[Known, Known], Known]] = {
    "ceildiv": derived.ceiling_divide,
    "truncdiv": derived.truncating_divide,
    "truncmod": derived.truncating_remainder,
}
_ROUNDINGS = {"floor": normal_form.floor_divide, "ceil": derived.ceiling_divide}
_NONE: frozenset[str] = frozenset()

Names: TypeAlias = str | Iterable[str]


def dim(source: object, signed: Names = _NONE) -> Dim:
    """A dim from an integer, a string such as `(n + 1) // 2`, or a SymPy expression.

    Each name is a size, which is at least 0, unless `signed` lists it.
    """
    if type(source) is int or isinstance(source, (Expr, Unknown)):
        return source
    if isinstance(source, bool):
        raise TypeError(f"expected a dim, not the bool {source}")
    result = formula(source, signed)
    if isinstance(result, Condition):
        raise InputError(f"expected a dim, but `{source}` is a condition")
    return result


def condition(source: object, signed: Names = _NONE) -> Truth:
    """A condition from a string such as `1 <= n <= 512`, or from a SymPy relation.

    Each name is a size, which is at least 0, unless `signed` lists it.
    """
    if isinstance(source, (Condition, Unknown)):
        return source
    if isinstance(source, bool):
        raise TypeError(
            f"expected a condition, not the bool {source}: `==` compares the structure of dims,"
            " so write eq(a, b) or the string 'a == b'"
        )
    result = _as_truth(formula(source, signed))
    if not isinstance(result, (Condition, Unknown)):
        raise InputError(f"expected a condition such as `n >= 1`, but `{source}` is a dim")
    return result


def _as_truth(item: Dim | Condition) -> Dim | Condition:
    """An element such as `cached[0]` is a bool where a condition belongs."""
    if isinstance(item, Symbol) and item.index is not None:
        return normal_form.flag(item.base, item.index)
    return item


def known_condition(source: object, signed: Names = _NONE) -> Condition:
    result = condition(source, signed)
    if isinstance(result, Unknown):
        raise InputError("a condition cannot contain an unknown size")
    return result


def assumption(source: object, signed: Names = _NONE) -> Condition:
    """A condition that is taken as given. Warns if it gives a size a negative lower bound."""
    result = known_condition(source, signed)
    if isinstance(source, str) and "-" in source:
        for name, bound in _reading(source, names_in(signed)).negative_bounds:
            warn_of_size(name, f"has the lower bound {bound}")
    return result


def names_in(names: Names) -> frozenset[str]:
    """The names in a string such as `"i j"` or `"i, j"`, or in a list of names or symbols."""
    if isinstance(names, frozenset):
        return names
    if not names:
        return _NONE
    listed = names.replace(",", " ").split() if isinstance(names, str) else names
    return frozenset(getattr(name, "name", name) for name in listed)


def signed_names(sources: Iterable[object], signed: Names = _NONE) -> frozenset[str]:
    """The names in `signed`, and those that any of some formulas declares to be signed."""
    names = names_in(signed)
    for source in sources:
        if isinstance(source, Formula):
            names |= {symbol.name for symbol in source.symbols if symbol.is_declared_signed}
        elif isinstance(source, str) and "signed" in source:
            names = _reading(source, names).signed
    return names


def written_domain(source: object, signed: Names, *, any_order: bool = False) -> list[Condition]:
    """Where a string is defined as it is written, before divisors cancel as in `b*s // b`.

    That is where Python can evaluate it. With `any_order`, it is only what must hold in whichever
    order the parts of `and` and `or` are taken.
    """
    if not isinstance(source, str):
        return []
    needs = _reading(source, names_in(signed)).needs
    return [need.condition() for need in needs if not (any_order and need.is_in_connective)]


def written_operators(text: str, signed: Names = _NONE) -> int:
    """How many operators a string has as it is written, counted as the printer counts its own."""
    return sum(map(_operators, ast.walk(_reading(text, names_in(signed)).syntax())))


def _operators(node: ast.AST) -> int:
    match node:
        case ast.UnaryOp(operand=ast.Constant()) | ast.Call(func=ast.Name(id="signed")):
            return 0
        case ast.BinOp() | ast.UnaryOp() | ast.IfExp():
            return 1
        case ast.Compare(ops=links):
            return len(links)
        case ast.BoolOp(values=parts) | ast.Call(args=parts):
            return max(len(parts) - 1, 1)
    return 0


def conditions_in(sources: Any) -> list[Any]:
    """Conditions as a list, where one alone may stand for a list of it."""
    several = isinstance(sources, Iterable) and not isinstance(sources, (str, bytes))
    return list(sources) if several else [sources]


def formula(source: Any, signed: Names = _NONE) -> Dim | Condition:
    """A dim or a condition, whichever `source` is."""
    if isinstance(source, str):
        return _reading(source, signed if type(signed) is frozenset else names_in(signed)).result
    if isinstance(source, (Expr, Condition, Unknown)):
        return source
    if type(source).__module__.startswith("sympy") or hasattr(source, "free_symbols"):
        from shapesym.dims.sympy_bridge import from_sympy

        return from_sympy(source, names_in(signed))
    if hasattr(source, "__index__") and not isinstance(source, bool):
        return operator.index(source)
    raise TypeError(f"expected a dim or a condition, not {type(source).__name__} {source!r}")


@cached
def _reading(text: str, signed: frozenset[str]) -> _Reader:
    if len(text) > MAX_TEXT:
        raise LimitError(f"a formula is longer than {MAX_TEXT} characters")
    reader = _Reader(text, signed)
    try:
        reader.parse()
    except _ContainsUnknown:
        pass
    except (RecursionError, MemoryError):
        raise LimitError(f"{_shown(text)} is nested more than {MAX_DEPTH} deep") from None
    except LimitError:
        raise
    except SyntaxError as error:
        raise InputError(f"cannot read {_shown(text)}: {error.msg}") from None
    except (ArithmeticError, TypeError, ValueError) as error:
        raise InputError(f"cannot read {_shown(text)}: {error}") from None
    return reader


def _shown(text: str) -> str:
    return repr(text if len(text) <= 80 else text[:77] + "...")


class _ContainsUnknown(Exception):
    """The string has a `?`, which absorbs all around it."""


class _Guard(NamedTuple):
    """An operand is evaluated only if a test has come out a certain way."""

    test: Condition
    outcome: bool
    is_connective: bool = True


class _Need(NamedTuple):
    """One divisor that must not be 0, or several dims that must broadcast, under some guards."""

    guards: tuple[_Guard, ...]
    operands: Sequence[Known]

    @property
    def is_in_connective(self) -> bool:
        return any(guard.is_connective for guard in self.guards)

    def condition(self) -> Condition:
        if len(self.operands) == 1:
            fits = ~normal_form.is_zero(self.operands[0])
        else:
            pairs = combinations(self.operands, 2)
            fits = normal_form.conjoin(broadcasting.can_broadcast(a, b) for a, b in pairs)
        skipped = [~guard.test if guard.outcome else guard.test for guard in self.guards]
        return normal_form.disjoin([*skipped, fits])


class _Reader:
    """Reads one string, and keeps what the normal form loses of it."""

    def __init__(self, text: str, signed: frozenset[str]) -> None:
        self.result: Dim | Condition = UNKNOWN
        self.signed = signed
        self.needs: list[_Need] = []
        self.negative_bounds: list[tuple[str, int]] = []  # of sizes, as in `-5 <= x`
        self._guards: tuple[_Guard, ...] = ()
        self._prefix = "_q"
        while self._prefix in text:
            self._prefix += "q" * len(self._prefix)
        self._quoted: dict[str, str | None] = {}
        is_python = text.isascii() and "`" not in text and "?" not in text
        self._python = text if is_python else _NOT_PYTHON.sub(self._stand_in, text)

    def syntax(self) -> ast.expr:
        return ast.parse(self._python.strip(), mode="eval").body

    def parse(self) -> None:
        tree = self.syntax()
        if "signed" in self._python:  # one `signed(x)` holds for every `x` of the string
            for node in ast.walk(tree):
                match node:
                    case ast.Call(func=ast.Name(id="signed"), args=[ast.Name() as name]):
                        self.signed |= {self._name(name)}
        self.result = self.read(tree)

    def _stand_in(self, match: re.Match[str]) -> str:
        alias = f"{self._prefix}{len(self._quoted)}"
        self._quoted[alias] = match[2] or (
            match[1] and _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), match[1])
        )
        return f" {alias} "

    def read(self, node: ast.expr) -> Known | Condition:
        result = _READERS.get(type(node), _Reader._nothing)(self, node)
        if result is None:
            raise InputError(f"`{ast.unparse(node)}` is not an integer")
        return result

    def _nothing(self, node: ast.expr) -> None:
        return None

    def _symbol(self, node: ast.Name) -> Symbol:
        name = self._name(node)
        return Symbol(name, SIGNED) if name in self.signed else Symbol(name)

    def _element(self, node: ast.Subscript) -> Symbol | None:
        match node.value, node.slice:
            case ast.Name() as base, ast.Constant(value=int(index)):
                return Symbol(self._name(base), int(index))
        return None

    def _constant(self, node: ast.Constant) -> Known | Condition | None:
        if isinstance(node.value, bool):
            return TRUE if node.value else FALSE
        return node.value if isinstance(node.value, int) else None

    def _binary(self, node: ast.BinOp) -> Known | Condition | None:
        kind = type(node.op)
        if kind in _LOGIC:
            a, b = self.read(node.left), self.read(node.right)
            if isinstance(a, Condition) and isinstance(b, Condition):
                return _LOGIC[kind](a, b)
            return _ARITHMETIC[kind](derived.as_integer(a), derived.as_integer(b))
        if kind in _ARITHMETIC:
            left, right = self._dim(node.left), self._dim(node.right)
            if kind is ast.FloorDiv or kind is ast.Mod:
                self._note_divisor(right)
            return _ARITHMETIC[kind](left, right)
        if kind is ast.Div:
            raise InputError("sizes are integers, so write // for /, or ceil(a / b)")
        return self._sum(node) if kind in _SIGNS else None

    def _note_divisor(self, divisor: Known) -> None:
        if type(divisor) is not int:
            self.needs.append(_Need(self._guards, (divisor,)))

    def _unary(self, node: ast.UnaryOp) -> Known | Condition | None:
        if isinstance(node.op, ast.Not):
            return normal_form.negate(self._condition(node.operand))
        if isinstance(node.op, ast.Invert):
            operand = self.read(node.operand)
            if isinstance(operand, Condition):
                raise InputError("write `not` to negate a condition")
            return -1 - operand
        return polynomial.multiply(self._dim(node.operand), _SIGNS[type(node.op)])

    def _comparison(self, node: ast.Compare) -> Condition | None:
        outer = self._guards
        if len(node.ops) > 1:
            self._guards += (_Guard(TRUE, True),)
        left, links = self._dim(node.left), []
        for op, right in zip(node.ops, map(self._dim, node.comparators), strict=True):
            if type(op) not in _COMPARISONS:
                return None
            links.append(_COMPARISONS[type(op)](left, right))
            if links[-1] is TRUE:
                self._note_negative_bound(left, op, right)
            if len(node.ops) > 1:
                self._guards += (_Guard(links[-1], True),)
            left = right
        self._guards = outer
        return links[0] if len(links) == 1 else normal_form.conjoin(links)

    def _note_negative_bound(self, left: Known, op: ast.cmpop, right: Known) -> None:
        size, bound = (left, right) if isinstance(left, Symbol) else (right, left)
        if isinstance(size, Symbol) and isinstance(bound, int) and not isinstance(op, ast.NotEq):
            least = bound + 1 if isinstance(op, (ast.Lt, ast.Gt)) else bound
            if least < 0:
                self.negative_bounds.append((size.name, least))

    def _connective(self, node: ast.BoolOp) -> Condition:
        is_and, outer, parts = isinstance(node.op, ast.And), self._guards, []
        self._guards += (_Guard(TRUE, True),)
        for value in node.values:
            parts.append(self._condition(value))
            self._guards += (_Guard(parts[-1], is_and),)
        self._guards = outer
        return normal_form.conjoin(parts) if is_and else normal_form.disjoin(parts)

    def _conditional(self, node: ast.IfExp) -> Known | Condition:
        test, outer = self._condition(node.test), self._guards
        self._guards = (*outer, _Guard(test, True, is_connective=False))
        then = self.read(node.body)
        self._guards = (*outer, _Guard(test, False, is_connective=False))
        otherwise = self.read(node.orelse)
        self._guards = outer
        if isinstance(then, Condition) and isinstance(otherwise, Condition):
            return (test & then) | (~test & otherwise)
        return normal_form.choose(test, derived.as_integer(then), derived.as_integer(otherwise))

    def _call(self, node: ast.Call) -> Known:
        name = node.func.id if isinstance(node.func, ast.Name) and not node.keywords else ""
        match node.args:
            case [ast.Name() as declared] if name == "signed":
                return self._symbol(declared)
            case [operand] if name in _UNARY:
                return _UNARY[name](self._dim(operand))
            case [operand] if name in _ROUNDINGS:
                return _ROUNDINGS[name](*self._fraction(operand))
            case [left, right] if name in _DIVISIONS:
                dividend, divisor = self._dim(left), self._dim(right)
                self._note_divisor(divisor)
                return _DIVISIONS[name](dividend, divisor)
            case [_, _, *_] if name in _VARIADIC:
                operands = [self._dim(arg) for arg in node.args]
                if name == "broadcast":
                    self.needs.append(_Need(self._guards, operands))
                return _VARIADIC[name](operands)
        raise InputError(
            "the functions are abs(a), int(a), floor(a / b), ceil(a / b), signed(name); ceildiv,"
            " truncdiv and truncmod of two dims; and min, max and broadcast of two or more dims"
        )

    def _fraction(self, node: ast.expr) -> tuple[Known, Known]:
        """The numerator and the denominator of an expression that may use `/`."""
        match node:
            case ast.UnaryOp(op=ast.USub()):
                top, bottom = self._fraction(node.operand)
                return -top, bottom
            case ast.BinOp(op=ast.Add() | ast.Sub() | ast.Mult() | ast.Div() as op):
                (a, b), (c, d) = self._fraction(node.left), self._fraction(node.right)
                if isinstance(op, ast.Div):
                    self._note_divisor(c)
                    c, d = d, c
                if type(op) in _SIGNS:
                    return a * d + _SIGNS[type(op)] * c * b, b * d
                return a * c, b * d
        return self._dim(node), 1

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
        if type(node) is ast.Name:  # half of all nodes
            return self._symbol(node)
        result = self.read(node)
        if isinstance(result, Condition):
            return derived.as_integer(result)
        if isinstance(result, int) and result.bit_length() > MAX_SIZE // 2:
            raise LimitError(f"a number has more than {MAX_SIZE // 2} bits")
        return result

    def _condition(self, node: ast.expr) -> Condition:
        result = _as_truth(self.read(node))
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
