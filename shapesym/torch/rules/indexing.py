"""Operators that read or write at indices, or where a mask says."""

from __future__ import annotations

from shapesym.dims import UNKNOWN, Dim
from shapesym.facts import Facts
from shapesym.limits import FAR
from shapesym.ops import (
    advanced_indexing,
    data_dependent,
    gather_scatter,
    reshape_squeeze,
    slice_pad,
)
from shapesym.ops.advanced_indexing import take_slices
from shapesym.ops.concat_split import Pieces, all_slices
from shapesym.ops.creation import one_hot
from shapesym.ops.layout import transpose
from shapesym.ops.operands import equal_shapes
from shapesym.ops.pointwise import like
from shapesym.ops.slice_pad import strided_slice
from shapesym.torch.dtypes import Operand, tensor_of
from shapesym.torch.tables import AtenRules
from shapesym.values import Tensor

rules = AtenRules()


@rules.aten("slice.Tensor")
def slice_axis(
    facts: Facts, x: Tensor, axis: int, start: Dim | None, end: Dim | None, step: Dim
) -> Tensor:
    starts, ends = [0 if start is None else start], [FAR if end is None else end]
    return strided_slice(facts, x, starts, ends, [axis], [step])


@rules.aten("slice_scatter")
def slice_scatter(
    facts: Facts, x: Tensor, source: Tensor, axis: int, start: Dim, end: Dim, step: Dim
) -> Tensor:
    equal_shapes(facts, slice_axis(facts, x, axis, start, end, step).shape, source.shape)
    return x.like(x.dtype)


@rules.aten("select_scatter")
def select_scatter(facts: Facts, x: Tensor, source: Tensor, axis: int, index: Dim) -> Tensor:
    equal_shapes(facts, slice_pad.take_slice(facts, x, axis, index).shape, source.shape)
    return x.like(x.dtype)


@rules.aten("gather")
def gather(facts: Facts, x: Tensor, axis: int, index: Tensor) -> Tensor:
    if x.rank != index.rank or not x.shape:  # scalars count as vectors, and no index as any rank
        return index.like(x.dtype)
    return gather_scatter.gather_elements(facts, x, index, axis)


@rules.aten("nonzero argwhere")
def nonzero(facts: Facts, x: Tensor) -> Tensor:
    return transpose(facts, data_dependent.nonzero(facts, x))


@rules.aten("nonzero_numpy where.default")
def nonzero_by_axis(facts: Facts, x: Tensor) -> Pieces:
    return all_slices(facts, data_dependent.nonzero(facts, reshape_squeeze.with_rank(facts, x, 1)))


@rules.aten("_unique2")
def unique(facts: Facts, x: Tensor, *, return_inverse: bool, return_counts: bool) -> list[Tensor]:
    values, _, _, counts = data_dependent.unique(facts, x)
    unasked = Tensor(None, "int64")  # what is there then depends on the kernel
    return [
        values,
        x.like("int64") if return_inverse else unasked,
        counts if return_counts else unasked,
    ]


@rules.aten("one_hot")
def one_hot_codes(facts: Facts, x: Tensor, classes: Dim) -> Tensor:
    return one_hot(facts, x, UNKNOWN if classes == -1 else classes, dtype="int64")


@rules.aten("bucketize")
def bucketize(facts: Facts, *, self: Operand, out_int32: bool) -> Tensor:
    return tensor_of(self).like("int32" if out_int32 else "int64")


rules.table({
    "select.int": slice_pad.take_slice,
    "narrow.default narrow_copy": slice_pad.narrow,
    "index.Tensor _unsafe_index.Tensor": advanced_indexing.subscript,
    "index_put index_put_ _unsafe_index_put": advanced_indexing.assign,
    "index_select": lambda facts, x, axis, index: take_slices(facts, x, index, axis),
    "embedding": lambda facts, weight, indices: gather_scatter.gather(facts, weight, indices),
    "take": lambda facts, x, index: index.like(x.dtype),
    "masked_select": advanced_indexing.select_by_mask,
    "searchsorted": bucketize,
    """scatter scatter_add scatter_reduce index_add index_copy index_fill index_reduce put
    diagonal_scatter as_strided_scatter""": like,
})  # fmt: skip
