"""Operators that read or write at indices."""

from __future__ import annotations

from shapesym import UNKNOWN, Dim, Facts, Tensor, ops
from shapesym.ops import one_hot
from shapesym.rules import axis_size, ranked, with_axis_size
from shapesym.torch.dtypes import Operand, common, tensor_of
from shapesym.torch.tables import AtenRules, broadcast

rules = AtenRules()


@rules.aten("gather")
def gather(facts: Facts, x: Tensor, axis: int, index: Tensor) -> Tensor:
    if x.rank != index.rank or not x.shape:  # scalars count as vectors, and no index as any rank
        return index.like(x.dtype)
    return ops.gather_elements(facts, x, index, axis)


@rules.aten("one_hot")
def one_hot_codes(facts: Facts, x: Tensor, classes: Dim) -> Tensor:
    return one_hot(facts, x, UNKNOWN if classes == -1 else classes, dtype="int64")


@rules.aten("bucketize")
def bucketize(facts: Facts, *, self: Operand, out_int32: bool) -> Tensor:
    return tensor_of(self).like("int32" if out_int32 else "int64")


@rules.aten("take_along_dim")
def take_along_axis(facts: Facts, x: Tensor, index: Tensor, axis: int | None) -> Tensor:
    if axis is None:
        return ops.merge_axes(facts, index).like(x.dtype)
    return broadcast(facts, x.dtype, with_axis_size(x, axis, 1), index)


@rules.aten("embedding_bag _embedding_bag _embedding_bag_forward_only")
def embedding_bag(
    facts: Facts, weight: Tensor, indices: Tensor, offsets: Tensor, *, include_last_offset: bool
) -> list[Tensor]:
    (bags,) = ranked(offsets, 1, "the offsets")
    result = Tensor([bags - 1 if include_last_offset else bags, axis_size(weight, 1)], weight.dtype)
    # What is saved for the backward pass depends on the device, the strides and autograd.
    return [result, *[Tensor(None, common([indices.dtype, offsets.dtype]))] * 3]


rules.table({
    "index.Tensor _unsafe_index.Tensor": ops.advanced_index,
    "index_put index_put_ _unsafe_index_put": ops.index_put,
    "index_select": lambda facts, x, axis, index: ops.index_select(facts, x, index, axis),
    "embedding": lambda facts, weight, indices: ops.gather(facts, weight, indices),
    "take": lambda facts, x, index: index.like(x.dtype),
    "searchsorted": bucketize,
    """scatter scatter_add scatter_reduce index_add index_copy index_fill index_reduce put
    diagonal_scatter as_strided_scatter
    _unsafe_masked_index_put_accumulate""": lambda facts, x: x.like(x.dtype),
    "_unsafe_masked_index": lambda facts, x, mask, indices: broadcast(
        facts, x.dtype, ops.advanced_index(facts, x, [i and i.like(i.dtype) for i in indices]), mask
    ),
})  # fmt: skip
