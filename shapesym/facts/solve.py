"""Solving declared dims, such as `2*n + 1`, for their symbols."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from math import gcd
from typing import Any, NamedTuple

from shapesym.dims import UNKNOWN, Condition, Expr, Known, Symbol, symbols_in
from shapesym.dims.nodes import sort_key
from shapesym.dims.normal_form import is_non_negative, is_zero
from shapesym.dims.polynomial import divide_exactly, from_sorted_terms, terms_of
from shapesym.dims.traversal import Substitution, is_total
from shapesym.errors import LimitError
from shapesym.facts.prover import entails


class Solution(NamedTuple):
    """`symbol == dividend // divisor`, unless the divisor is 0."""

    symbol: Symbol
    dividend: Known
    divisor: Known


def solve(
    zeros: Sequence[Known], known: set[Symbol], may_divide_by: Callable[[Expr], bool]
) -> Iterator[Solution]:
    """Solve the equations `zero == 0` for each symbol that they settle, and add it to `known`.

    An input is declared as `[a + b, a - b, a*c]` and has the shape `[x, y, z]`. No equation has
    just one unknown, so a step of Gaussian elimination takes `a` out of the second, which gives
    `b = (x - y) // 2`. Then `a = x - b` follows, and `c = z // a` if `may_divide_by(a)`.

    Each solution is in terms of the symbols known before it. Whether the equations then hold,
    here whether `x - y` is even and `a` divides `z`, is for the caller to check.
    """
    yield from _one_by_one(zeros, known, may_divide_by)
    open_zeros = [zero for zero in zeros if not symbols_in(zero) <= known]
    for index, pivot in enumerate(open_zeros):
        for symbol in sorted(symbols_in(pivot) - known, key=sort_key):
            if isinstance(scale := _coefficient(pivot, symbol), int):
                others = [(zero, _coefficient(zero, symbol)) for zero in open_zeros[index + 1 :]]
                without = [zero * scale - pivot * own for zero, own in others if own is not None]
                yield from solve(without, known, may_divide_by)
                yield from _one_by_one(open_zeros, known, may_divide_by)
                return


def _one_by_one(
    zeros: Sequence[Known], known: set[Symbol], may_divide_by: Callable[[Expr], bool]
) -> Iterator[Solution]:
    while options := list(_isolated(zeros, known)):
        options.sort(key=lambda option: not isinstance(option.divisor, int))
        usable = (o for o in options if isinstance(o.divisor, int) or may_divide_by(o.divisor))
        if (best := next(usable, None)) is None:
            return
        known.add(best.symbol)
        yield best


def _isolated(zeros: Iterable[Known], known: set[Symbol]) -> Iterator[Solution]:
    for zero in zeros:
        if len(missing := symbols_in(zero) - known) == 1:
            (symbol,) = missing
            if (scale := _coefficient(zero, symbol)) is not None:
                sign = -1 if isinstance(scale, int) and scale < 0 else 1
                yield Solution(symbol, sign * (scale * symbol - zero), sign * scale)


def implied_by(declared: Expr, size: Symbol, known: Set[Symbol]) -> Iterator[Condition]:
    """What `size == declared` says of the size, where that does not settle the other symbols."""
    try:
        least = Substitution(dict.fromkeys(declared.symbols - known, 0))(declared)
    except (ArithmeticError, LimitError):
        return
    if not is_total(least):
        return
    terms, constant = terms_of(declared - least)
    if step := gcd(constant, *(coefficient for _, coefficient in terms)):
        yield is_zero((size - least) % step)
    if entails((), is_non_negative(declared - least)):
        yield is_non_negative(size - least)


def rewritten(formula: Any, rewrites: Mapping[Any, Any], known: Set[Any]) -> Any:
    """A dim or a condition in known symbols, by the rewrites if need be; else None."""
    if formula is UNKNOWN:
        return None
    if not symbols_in(formula) <= known:
        try:
            formula = Substitution(rewrites)(formula)
        except (ArithmeticError, LimitError):
            return None
    return formula if formula is not UNKNOWN and symbols_in(formula) <= known else None


def _coefficient(dim: Known, symbol: Symbol) -> Known | None:
    """The `c` of `dim == c*symbol + rest`, where neither `c` nor `rest` has the symbol."""
    with_it = from_sorted_terms([(m, c) for m, c in terms_of(dim)[0] if symbol in m.symbols])
    scale = divide_exactly(with_it, symbol)
    return None if scale is None or symbol in symbols_in(scale) else scale
