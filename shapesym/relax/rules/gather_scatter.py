"""Operators that read or write at indices, and those whose sizes the data decides."""

from __future__ import annotations

from shapesym import UNKNOWN, Facts, Registry, Tensor, ops
from shapesym.rules import TRUE, Tensors, axis_size, flat_tensors, scalar, truth_of

rules = Registry()
rules.add("gather_elements", ops.gather_elements)
rules.add("gather_nd", ops.gather_nd)
rules.add("scatter_elements", ops.scatter_elements)
rules.add("scatter_nd", ops.scatter_nd)


@rules.rule("take")
def take(facts: Facts, x: Tensor, indices: Tensor, *, axis: int | None, mode: str) -> Tensor:
    """Only in the mode "fast" must an index be in range."""
    if axis is None:
        x, axis = ops.merge_axes(facts, x), 0
    if mode == "clip" and x.data and indices.data:
        last = Tensor((), indices.dtype, [axis_size(x, axis) - 1])
        indices = ops.relu(facts, ops.minimum(facts, indices, last))
    elif mode != "fast":
        indices = indices.like(indices.dtype)
    return ops.gather(facts, x, indices, axis)


@rules.rule("index_tensor")
def index_tensor(facts: Facts, x: Tensor, indices: Tensors) -> Tensor:
    items = flat_tensors(indices)
    return Tensor(None) if items is None else ops.advanced_index(facts, x, items)


@rules.rule("index_put")
def index_put(facts: Facts, x: Tensor, indices: Tensors, values: Tensor) -> Tensor:
    return x.like(x.dtype)


@rules.rule("nonzero", deterministic=True)
def nonzero(facts: Facts, x: Tensor) -> Tensor:
    return ops.nonzero(facts, ops.at_least_rank(facts, x, 1))


@rules.rule("unique", deterministic=True)
def unique(
    facts: Facts,
    x: Tensor,
    is_sorted: Tensor,
    with_index: Tensor,
    with_inverse: Tensor,
    with_counts: Tensor,
    axis: Tensor | None = None,
) -> list[Tensor]:
    along = None if axis is None else scalar(axis)
    flags = [truth_of(ops.cast(facts, f, "bool")) for f in (with_index, with_inverse, with_counts)]
    if not isinstance(along, int | None) or UNKNOWN in flags:
        return []
    distinct, *others = ops.unique(facts, x.like(x.dtype), along)
    return [distinct, *[other for other, flag in zip(others, flags, strict=True) if flag is TRUE]]


@rules.rule("multinomial_from_uniform")
def multinomial(facts: Facts, weights: Tensor, samples: Tensor, rows: Tensor) -> Tensor:
    return Tensor([facts.require_equal(axis_size(samples, 0), axis_size(rows, 0)), 1])
