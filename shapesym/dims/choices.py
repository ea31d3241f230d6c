"""The normal form of the atoms that pick one of their operands."""

from __future__ import annotations

from collections.abc import Iterable

from shapesym.dims.intervals import natural_bounds
from shapesym.dims.logic import negate
from shapesym.dims.nodes import (
    FALSE,
    TRUE,
    Broadcast,
    Condition,
    Expr,
    Known,
    Max,
    Min,
    NonNegative,
    NonZero,
    Select,
    sort_key,
)
from shapesym.dims.polynomial import subtract

_MAX_COMPARED = 16  # comparing operands in pairs is quadratic


def least(dims: Iterable[Known]) -> Known:
    return _extreme(Min, dims)


def greatest(dims: Iterable[Known]) -> Known:
    return _extreme(Max, dims)


def _extreme(kind: type[Expr], dims: Iterable[Known]) -> Known:
    def never_beats(a: Known, b: Known) -> bool:
        low, _ = natural_bounds(subtract(a, b) if kind is Min else subtract(b, a))
        return low is not None and low >= 0

    operands = _flatten(kind, dims)
    if constants := [dim for dim in operands if isinstance(dim, int)]:
        operands[-len(constants) :] = [constants[0 if kind is Min else -1]]
    for dim in operands[:] if len(operands) <= _MAX_COMPARED else ():
        if any(other != dim and never_beats(dim, other) for other in operands):
            operands.remove(dim)
    return operands[0] if len(operands) == 1 else kind(*operands)


def not_one(dims: Iterable[Known]) -> Known:
    """`broadcast(*dims)`."""
    operands = [dim for dim in _flatten(Broadcast, dims) if dim != 1]
    if not operands:
        return 1
    if len(operands) == 1 or isinstance(operands[-1], int):
        if len(operands) > 1 and isinstance(operands[-2], int):
            raise ArithmeticError(f"{operands[-2]} and {operands[-1]} do not broadcast")
        return operands[-1]
    return Broadcast(*operands)


def _flatten(kind: type[Expr], dims: Iterable[Known]) -> list[Known]:
    operands: set[Known] = set()
    for dim in dims:
        operands.update(dim.args if isinstance(dim, kind) else (dim,))
    return sorted(operands, key=sort_key)


def choose(condition: Condition, then: Known, otherwise: Known) -> Known:
    """`then if condition else otherwise`."""
    if condition is TRUE or then == otherwise:
        return then
    if condition is FALSE:
        return otherwise
    if type(condition) is NonZero:
        return Select(negate(condition), otherwise, then)
    if type(condition) is NonNegative:
        # `a if a >= b else b` and `a if a > b else b` are max(a, b); mirrored, they are min.
        if subtract(subtract(then, otherwise), condition.args[0]) in (0, 1):
            return greatest((then, otherwise))
        if subtract(subtract(otherwise, then), condition.args[0]) in (0, 1):
            return least((then, otherwise))
    return Select(condition, then, otherwise)
