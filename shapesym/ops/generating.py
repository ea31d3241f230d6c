"""The operator that fusing leaves in place of a chain of size arithmetic."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from shapesym.dims import UNKNOWN, Dim, Symbol
from shapesym.errors import InputError, ShapeError
from shapesym.facts import Facts
from shapesym.ops.operands import integers
from shapesym.values import Tensor, free_symbols, substitute


class SymbolBinding(NamedTuple):
    """A symbol is the size of an operand's axis at `position`, or that element of its data."""

    symbol: Symbol
    operand: int
    kind: Literal["axis", "datum"]
    position: int


def generate_shape(
    facts: Facts, *operands: Tensor, result: Tensor, bindings: Sequence[SymbolBinding] = ()
) -> Tensor:
    """`result`, whose data are formulas, with each of their symbols read from an operand."""
    found: dict[Symbol, Dim] = {}
    for symbol, operand, kind, position in bindings:
        if not 0 <= operand < len(operands):
            raise InputError(f"{symbol} is bound to the operand {operand}, which is missing")
        items = operands[operand].shape if kind == "axis" else integers(operands[operand])
        if items is not None and not 0 <= position < len(items):
            raise ShapeError(f"the operand {operand} has no {kind} {position} for {symbol}")
        found[symbol] = UNKNOWN if items is None else items[position]
    if unbound := free_symbols(result) - found.keys():
        raise InputError(f"{min(map(str, unbound))} is bound to no operand")
    return substitute(result, found)
