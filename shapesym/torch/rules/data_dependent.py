"""Operators whose result has a size that only a run can tell."""

from __future__ import annotations

from shapesym import UNKNOWN, Dim, Facts, Tensor, ops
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


@rules.aten("_unique2 unique_dim unique_consecutive unique_dim_consecutive")
def unique(
    facts: Facts,
    x: Tensor,
    *,
    return_inverse: bool,
    return_counts: bool = False,
    dim: int | None = None,
) -> list[Tensor]:
    # Without its data, since equal elements count twice for `unique_consecutive` if they are apart.
    values, _, inverse, counts = ops.unique(facts, x.like(x.dtype), dim)
    unasked = Tensor(None, "int64")  # what is there then depends on the kernel
    inverse = x.like("int64") if dim is None else inverse
    return [values, inverse if return_inverse else unasked, counts if return_counts else unasked]


@rules.aten("bincount")
def bincount(facts: Facts, x: Tensor, weights: Tensor | None, least: Dim) -> Tensor:
    return Tensor([facts.fresh(least)], None if weights else "int64")


rules.table({
    "masked_select": ops.masked_select,
    "_unique": lambda facts, x, *, return_inverse: (
        unique(facts, x, return_inverse=return_inverse)[:2]
    ),
    "nonzero_static": lambda facts, x, size: (
        Tensor([size, UNKNOWN if x.rank is None else x.rank], "int64")
    ),
})  # fmt: skip
