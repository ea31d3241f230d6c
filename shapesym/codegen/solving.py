"""Finding the symbols from the sizes that inputs were declared with, such as `2*n + 1`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from shapesym.dims import Known, Symbol, symbols_in
from shapesym.dims.nodes import sort_key
from shapesym.dims.polynomial import divide_exactly, from_sorted_terms, terms_of


class Solution(NamedTuple):
    """`symbol == dividend // divisor`, unless the divisor is 0."""

    symbol: Symbol
    dividend: Known
    divisor: Known


def solve(zeros: Sequence[Known], known: set[Symbol], *, surely: bool) -> Iterator[Solution]:
    """Each symbol that linear equations settle, in terms of those known before it.

    It is added to `known`. Whether the equations then hold is for the caller to check. With
    `surely`, every divisor is a constant.
    """
    yield from _one_by_one(zeros, known, surely)
    open_zeros = [zero for zero in zeros if not symbols_in(zero) <= known]
    for index, pivot in enumerate(open_zeros):
        for symbol in sorted(symbols_in(pivot) - known, key=sort_key):
            if isinstance(scale := _coefficient(pivot, symbol), int):
                others = [(zero, _coefficient(zero, symbol)) for zero in open_zeros[index + 1 :]]
                without = [zero * scale - pivot * own for zero, own in others if own is not None]
                yield from solve(without, known, surely=surely)
                yield from _one_by_one(open_zeros, known, surely)
                return


def _one_by_one(zeros: Sequence[Known], known: set[Symbol], surely: bool) -> Iterator[Solution]:
    while options := list(_isolated(zeros, known)):
        best = min(options, key=lambda option: not isinstance(option.divisor, int))
        if surely and not isinstance(best.divisor, int):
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


def _coefficient(dim: Known, symbol: Symbol) -> Known | None:
    """The `c` of `dim == c*symbol + rest`, where neither `c` nor `rest` has the symbol."""
    with_it = from_sorted_terms([(m, c) for m, c in terms_of(dim)[0] if symbol in m.symbols])
    scale = divide_exactly(with_it, symbol)
    return None if scale is None or symbol in symbols_in(scale) else scale
