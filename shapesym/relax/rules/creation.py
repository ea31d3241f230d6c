"""Operators that make tensors: shapes as data, fills, ranges and grids."""

from __future__ import annotations

from shapesym import UNKNOWN, Facts, Registry, Tensor, ops
from shapesym.rules import Tensors, flat_tensors, scalar, size_along, sizes
from shapesym.scalars import INTEGER_RANGES

rules = Registry()
rules.add("shape_of", lambda facts, x: ops.shape_of(facts, x))
rules.add("shape_to_tensor", ops.identity)
rules.add("size", ops.element_count)
rules.add("eye_like", ops.like)


def _filled(facts: Facts, shape: Tensor, fill: Tensor, dtype: str | None) -> Tensor:
    return ops.full(facts, shape, ops.cast(facts, fill, dtype))


@rules.rule("full")
def full(facts: Facts, shape: Tensor, fill: Tensor, *, dtype: str | None) -> Tensor:
    return _filled(facts, shape, fill, dtype or fill.dtype)


@rules.rule("full_like")
def full_like(facts: Facts, x: Tensor, fill: Tensor, *, dtype: str | None) -> Tensor:
    return _filled(facts, ops.shape_of(facts, x), fill, dtype or x.dtype)


for _name, _number in (("zeros", 0), ("ones", 1)):
    _fill = Tensor((), "int64", [_number])
    rules.add(_name, lambda facts, x, fill=_fill, *, dtype: full(facts, x, fill, dtype=dtype))
    rules.add(
        f"{_name}_like",
        lambda facts, x, fill=_fill, *, dtype: full_like(facts, x, fill, dtype=dtype),
    )


@rules.rule("tensor_to_shape")
def tensor_to_shape(facts: Facts, x: Tensor) -> Tensor:
    """Each element gets a name, so that all that is made from the shape agrees on it."""
    x = ops.cast(facts, x, "int64")
    if x.elements is None:
        return x
    return Tensor(
        x.shape, x.dtype, [facts.fresh_element() if n is UNKNOWN else n for n in x.elements]
    )


@rules.rule("inspect.tensor_shape_i")
def tensor_shape_i(facts: Facts, x: Tensor, axis: Tensor) -> Tensor:
    return Tensor((), "int64", [size_along(facts, x, scalar(axis))])


@rules.rule("arange")
def arange(facts: Facts, start: Tensor, end: Tensor, step: Tensor, *, dtype: str) -> Tensor:
    operands = start, end, step
    if not all(x.dtype in INTEGER_RANGES for x in operands):
        found = ops.arange(facts, *[ops.cast(facts, x, "float64") for x in operands])
        return found.like(dtype)
    steps = ops.arange(facts, *[ops.cast(facts, x, "int64") for x in operands])
    return ops.cast(facts, steps, dtype)


@rules.rule("eye")
def eye(facts: Facts, rows: Tensor, columns: Tensor, diagonal: Tensor) -> Tensor:
    return Tensor(sizes(facts, [scalar(rows), scalar(columns)]))


@rules.rule("hamming_window")
def window(facts: Facts, length: Tensor, *options: Tensor) -> Tensor:
    return Tensor(sizes(facts, [scalar(length)]))


@rules.rule("one_hot")
def one_hot(facts: Facts, indices: Tensor, *values: Tensor, depth: int, axis: int) -> Tensor:
    return ops.one_hot(facts, indices.like(indices.dtype), depth, axis)


@rules.rule("meshgrid")
def meshgrid(facts: Facts, vectors: Tensors, *, indexing: str) -> list[Tensor]:
    flat = [ops.merge_axes(facts, x) for x in flat_tensors(vectors) or ()]
    return ops.meshgrid(facts, flat, swap_first=indexing == "xy")
