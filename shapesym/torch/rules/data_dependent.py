"""Operators whose result has a size that only a run can tell."""

from __future__ import annotations

from shapesym.facts import Facts
from shapesym.ops import (
    advanced_indexing,
    data_dependent,
    reshape_squeeze,
)
from shapesym.ops.concat_split import Pieces, all_slices
from shapesym.ops.layout import transpose
from shapesym.torch.tables import AtenRules
from shapesym.values import Tensor

rules = AtenRules()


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


rules.table({
    "masked_select": advanced_indexing.select_by_mask,
})  # fmt: skip
