"""The public way to build formulas. Each takes strings too, and lets `UNKNOWN` absorb."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

from shapesym.caching import cached
from shapesym.dims import derived, normal_form, polynomial
from shapesym.dims.nodes import (
    FALSE,
    SIGNED,
    TRUE,
    UNKNOWN,
    Condition,
    Dim,
    Known,
    Symbol,
    Truth,
    Unknown,
    symbols_in,
)
from shapesym.dims.parsing import Names, condition, dim, formula, names_in
from shapesym.dims.traversal import value_at
from shapesym.errors import InputError

DimLike: TypeAlias = Dim | str
ConditionLike: TypeAlias = Truth | str


def symbol(name: str, *, signed: bool = False) -> Symbol:
    """The symbol with this name, which may be any string: a size, unless it is `signed`."""
    if not isinstance(name, str) or not name:
        raise InputError(f"a symbol needs a name, not {name!r}")
    name = str(name)  # not a subclass, which would be interned for all to see
    return Symbol(name, SIGNED) if signed else Symbol(name)


def symbols(names: Names, *, signed: bool = False) -> tuple[Symbol, ...]:
    """One symbol for each name in a string such as `"n m"` or `"n, m"`, or in a list."""
    listed = names.replace(",", " ").split() if isinstance(names, str) else names
    return tuple(symbol(name, signed=signed) for name in listed)


def _unless_unknown(build: Callable[[list[Known]], Known], sources: Iterable[DimLike]) -> Dim:
    dims: list[Any] = [dim(source) for source in sources]
    return UNKNOWN if UNKNOWN in dims else build(dims)


def minimum(first: DimLike, *rest: DimLike) -> Dim:
    """`min(first, *rest)`."""
    return _unless_unknown(normal_form.least, (first, *rest))


def maximum(first: DimLike, *rest: DimLike) -> Dim:
    """`max(first, *rest)`."""
    return _unless_unknown(normal_form.greatest, (first, *rest))


def total(dims: Iterable[DimLike]) -> Dim:
    """The sum of any number of dims."""
    return _unless_unknown(lambda known: polynomial.combine((d, 1) for d in known), dims)


def product(dims: Iterable[DimLike]) -> Dim:
    """The product of any number of dims, such as the element count of a shape."""
    scale = 1
    symbolic: Dim = 1
    for factor in map(dim, dims):
        if isinstance(factor, int):
            scale *= factor
        else:
            symbolic = factor if symbolic == 1 else symbolic * factor
    return symbolic * scale if scale else 0


def ceil_div(dividend: DimLike, divisor: DimLike) -> Dim:
    """The quotient rounded up, for a positive divisor."""
    divisor = dim(divisor)
    return (dim(dividend) + (divisor - 1)) // divisor


def ceildiv(dividend: DimLike, divisor: DimLike) -> Dim:
    """The quotient rounded up, for a divisor of either sign."""
    return _unless_unknown(lambda known: derived.ceiling_divide(*known), (dividend, divisor))


def truncdiv(dividend: DimLike, divisor: DimLike) -> Dim:
    """The quotient rounded towards zero, as in C."""
    return _unless_unknown(lambda known: derived.truncating_divide(*known), (dividend, divisor))


def truncmod(dividend: DimLike, divisor: DimLike) -> Dim:
    """The remainder with the sign of the dividend, as in C."""
    return _unless_unknown(lambda known: derived.truncating_remainder(*known), (dividend, divisor))


def select(test: ConditionLike, then: DimLike, otherwise: DimLike) -> Dim:
    """`then if test else otherwise`."""
    test, then, otherwise = condition(test), dim(then), dim(otherwise)
    if test is TRUE or then == otherwise:
        return then
    if test is FALSE:
        return otherwise
    if isinstance(test, Unknown) or isinstance(then, Unknown) or isinstance(otherwise, Unknown):
        return UNKNOWN
    return normal_form.choose(test, then, otherwise)


def _compare(test: Callable[[Known], Condition], a: DimLike, b: DimLike, gap: int = 0) -> Truth:
    a, b = dim(a), dim(b)
    if isinstance(a, Unknown) or isinstance(b, Unknown):
        return UNKNOWN
    return _comparison(test, a, b, gap)


@cached
def _comparison(test: Callable[[Known], Condition], a: Known, b: Known, gap: int) -> Condition:
    return test(polynomial.add(polynomial.subtract(a, b), -gap))


def eq(a: DimLike, b: DimLike) -> Truth:
    """The condition `a == b`."""
    return _compare(normal_form.is_zero, a, b)


def ne(a: DimLike, b: DimLike) -> Truth:
    """The condition `a != b`."""
    return ~eq(a, b)


def ge(a: DimLike, b: DimLike) -> Truth:
    """The condition `a >= b`."""
    return _compare(normal_form.is_non_negative, a, b)


def gt(a: DimLike, b: DimLike) -> Truth:
    """The condition `a > b`."""
    return _compare(normal_form.is_non_negative, a, b, gap=1)


def le(a: DimLike, b: DimLike) -> Truth:
    """The condition `a <= b`."""
    return ge(b, a)


def lt(a: DimLike, b: DimLike) -> Truth:
    """The condition `a < b`."""
    return gt(b, a)


def all_of(*conditions: ConditionLike) -> Truth:
    """The conditions joined by `and`."""
    return _connect(normal_form.conjoin, conditions, FALSE)


def any_of(*conditions: ConditionLike) -> Truth:
    """The conditions joined by `or`."""
    return _connect(normal_form.disjoin, conditions, TRUE)


def _connect(
    connect: Callable[[list[Condition]], Condition],
    sources: Iterable[ConditionLike],
    decisive: Condition,
) -> Truth:
    parts = [condition(source) for source in sources]
    known = connect([part for part in parts if isinstance(part, Condition)])
    return known if known is decisive or UNKNOWN not in parts else UNKNOWN


def factor(source: DimLike) -> tuple[Dim, ...]:
    """Irreducible factors whose product is a dim, with any constant other than 1 first."""
    from shapesym.dims import sympy_bridge

    parsed = dim(source)
    return (parsed,) if isinstance(parsed, Unknown) else sympy_bridge.factor(parsed)


def to_sympy(source: DimLike | ConditionLike) -> Any:
    """A dim or a condition as a SymPy expression with the same value."""
    from shapesym.dims import sympy_bridge

    parsed = formula(source)
    if isinstance(parsed, Unknown):
        raise InputError("an unknown has no SymPy expression")
    return sympy_bridge.to_sympy(parsed)


def from_sympy(expression: Any, signed: Names = ()) -> Known | Condition:
    """A SymPy expression or relation as a dim or a condition with the same value.

    Each `Symbol` is a size, unless `signed` lists it or its name.
    """
    from shapesym.dims import sympy_bridge

    return sympy_bridge.from_sympy(expression, names_in(signed))


def evaluate(source: DimLike | ConditionLike, sizes: Mapping[Any, int]) -> int:
    """The value of a dim, or the truth of a condition, with symbols given by name or as such.

    Raises ArithmeticError where it divides by zero or broadcasts sizes that do not fit.
    """
    parsed = formula(source)
    if isinstance(parsed, Unknown):
        raise InputError("cannot evaluate an unknown")
    given = {getattr(key, "name", key): size for key, size in sizes.items()}
    used = [found for found in symbols_in(parsed) if found.name in given]
    return value_at(parsed, {found.name: _integer(found, given[found.name]) for found in used})


def _integer(symbol: Symbol, given: Any) -> int:
    if not hasattr(given, "__index__"):
        raise TypeError(f"{symbol} must be an integer, not {given!r}")
    number = operator.index(given)  # NumPy's own would overflow
    if number < 0 and symbol.is_size:
        raise InputError(f"{symbol} is a size, so it cannot be {number}")
    return number
