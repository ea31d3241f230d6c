"""Operators that read or write at indices."""

from __future__ import annotations

from shapesym import UNKNOWN, Dim, Facts, Tensor, ops
from shapesym.ops import like, one_hot
from shapesym.torch.dtypes import Operand, tensor_of
from shapesym.torch.tables import AtenRules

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


rules.table({
    "index.Tensor _unsafe_index.Tensor": ops.advanced_index,
    "index_put index_put_ _unsafe_index_put": ops.index_put,
    "index_select": lambda facts, x, axis, index: ops.index_select(facts, x, index, axis),
    "embedding": lambda facts, weight, indices: ops.gather(facts, weight, indices),
    "take": lambda facts, x, index: index.like(x.dtype),
    "searchsorted": bucketize,
    """scatter scatter_add scatter_reduce index_add index_copy index_fill index_reduce put
    diagonal_scatter as_strided_scatter""": like,
})  # fmt: skip
