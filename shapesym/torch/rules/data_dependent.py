"""Operators whose result has a size that only a run can tell."""

from __future__ import annotations

from shapesym import Facts, Tensor, ops
from shapesym.ops import transpose
from shapesym.rules import Pieces
from shapesym.torch.tables import AtenRules

rules = AtenRules()


@rules.aten("nonzero argwhere")
def nonzero(facts: Facts, x: Tensor) -> Tensor:
    return transpose(facts, ops.nonzero(facts, x))


@rules.aten("nonzero_numpy where.default")
def nonzero_by_axis(facts: Facts, x: Tensor) -> Pieces:
    return ops.unbind(facts, ops.nonzero(facts, ops.at_least_rank(facts, x, 1)))


@rules.aten("_unique2")
def unique(facts: Facts, x: Tensor, *, return_inverse: bool, return_counts: bool) -> list[Tensor]:
    values, _, _, counts = ops.unique(facts, x)
    unasked = Tensor(None, "int64")  # what is there then depends on the kernel
    return [
        values,
        x.like("int64") if return_inverse else unasked,
        counts if return_counts else unasked,
    ]


rules.table({
    "masked_select": ops.masked_select,
})  # fmt: skip
