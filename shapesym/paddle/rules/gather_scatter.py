"""Operators that read or write at indices."""

from __future__ import annotations

from shapesym import Facts, Tensor, ops, select
from shapesym.paddle.rules.common import emptiness, table
from shapesym.rules import FALSE, axis_index, scalar

rules = table({
    "embedding": lambda facts, ids, weight: ops.gather(facts, weight, ids),
    "gather_nd": ops.gather_nd,
    "index_select": lambda facts, x, at, *, axis: ops.gather(facts, x, _flat(facts, at), axis),
    "take_along_axis index_sample": lambda facts, x, indices: indices.like(x.dtype),
    """scatter scatter_nd_add put_along_axis index_put index_add gather_tree index_elementwise_put
    index_elementwise_put_with_tensor""": lambda facts, x, *others: x.like(x.dtype),
    "searchsorted": lambda facts, edges, x, *, out_int32: x.like("int32" if out_int32 else "int64"),
    "histogram": lambda facts, x, *weights, bins: Tensor([bins]),
})  # fmt: skip


def _flat(facts: Facts, index: Tensor) -> Tensor:
    """Indices as a vector, which they may also be as a column."""
    return ops.squeeze(facts, index, [1]) if index.rank == 2 else index


@rules.rule("gather")
def gather(facts: Facts, x: Tensor, index: Tensor, axis: Tensor) -> Tensor:
    if not isinstance(along := scalar(axis), int):
        return Tensor(None, x.dtype)
    index = _flat(facts, index)
    result = ops.gather(facts, x, index, along)
    if not x.shape or index.shape is None or axis_index(along, len(x.shape)) == 0:
        return result
    if (is_empty := emptiness(facts, *x.shape, *index.shape)) is FALSE:
        return result
    # With nothing to copy, the kernel may leave the shape that a gather on axis 0 has.
    pairs = zip(result.shape or (), (*index.shape, *x.shape[1:]), strict=True)
    return Tensor([a if a == b else select(is_empty, b, a) for a, b in pairs], x.dtype)


@rules.rule("multinomial")
def multinomial(facts: Facts, x: Tensor, count: Tensor) -> Tensor:
    return Tensor(x.shape and (*x.shape[:-1], scalar(count)), "int64")
