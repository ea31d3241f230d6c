"""Broadcasting of single dims, as NumPy does it along each axis."""

from __future__ import annotations

from collections.abc import Iterable

from shapesym.dims.nodes import Broadcast, Condition, Known
from shapesym.dims.normal_form import disjoin, flat_operands, is_zero
from shapesym.errors import UndefinedError


def broadcast_dims(dims: Iterable[Known]) -> Known:
    """`broadcast(*dims)`."""
    operands = [dim for dim in flat_operands(Broadcast, dims) if dim != 1]
    if not operands:
        return 1
    if len(operands) == 1 or isinstance(operands[-1], int):
        if len(operands) > 1 and isinstance(operands[-2], int):
            raise UndefinedError(f"{operands[-2]} and {operands[-1]} do not broadcast")
        return operands[-1]
    return Broadcast(*operands)


def can_broadcast(a: Known, b: Known) -> Condition:
    """The condition that two dims broadcast."""
    return disjoin(map(is_zero, (a - b, a - 1, b - 1)))


def are_in_one_broadcast(a: Known, b: Known) -> bool:
    """Whether one dim is a broadcast that the other is part of, so that the two do broadcast."""
    first, second = ({*dim.args} if type(dim) is Broadcast else {dim} for dim in (a, b))
    return first <= second or second <= first
