"""Moving the symbolic data of small tensors around, at any rank."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import product
from typing import cast

from shapesym.dims import UNKNOWN, Expr, Known, maximum, minimum
from shapesym.values import Element, Shape, Tensor
from shapesym.values.elements import MAX_DATA
from shapesym.values.variants import constant_count


def is_small(shape: Shape | None) -> bool:
    """Whether a tensor of this shape can carry data."""
    return 0 < (constant_count(shape) or 0) <= MAX_DATA


def constant_shape(shape: Shape | None) -> tuple[int, ...]:
    """The shape of a tensor that carries data, and so has only constant dims."""
    return cast(tuple[int, ...], shape)


def picked(x: Tensor, indices: Iterable[tuple[int, Iterable[int]]]) -> list[Element]:
    """Data for which each entry of `indices`, outermost first, runs over some axis of `x`."""
    assert x.data is not None
    shape = constant_shape(x.shape)
    offsets = [[i * (constant_count(shape[a + 1 :]) or 0) for i in run] for a, run in indices]
    return [x.data[sum(parts)] for parts in product(*offsets)]


def stretched(x: Tensor, shape: Shape) -> Sequence[Element]:
    """The elements of `x` when it is broadcast to a small shape."""
    count = constant_count(shape) or 0
    if x.data is None or len(x.data) in (1, count):
        return x.data * (count // len(x.data)) if x.data else (UNKNOWN,) * count
    own = constant_shape(x.shape)
    sizes = constant_shape(shape)[-len(own) :]
    inner = picked(x, enumerate([i % n for i in range(m)] for n, m in zip(own, sizes, strict=True)))
    return inner * (count // len(inner))


def extremes_of(x: Tensor) -> tuple[Known, Known] | None:
    """The least and the greatest element of an integer tensor, from its data if need be."""
    if x.data is None or not all(isinstance(item, (int, Expr)) for item in x.data):
        return x.extremes
    if all(type(item) is int for item in x.data):
        numbers = cast(tuple[int, ...], x.data)
        return min(numbers), max(numbers)
    items = cast(tuple[Known, ...], x.data)
    if len(items) == 1:
        return items[0], items[0]
    return cast(Known, minimum(*items)), cast(Known, maximum(*items))


def rearranged(x: Tensor, shape: Shape | None, data: Iterable[Element] | None) -> Tensor:
    """A tensor that has every element of `x`, unless it is empty, and no other."""
    if data is not None and is_small(shape):
        return Tensor(shape, x.dtype, data)
    return Tensor(shape, x.dtype, extremes=extremes_of(x))
