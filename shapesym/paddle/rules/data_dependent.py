"""Operators whose result has a size that only a run can tell."""

from __future__ import annotations

from collections.abc import Sequence

from shapesym import UNKNOWN, Facts, Tensor, Value, ops
from shapesym.paddle.rules.common import table

rules = table({
    "bincount": lambda facts, x, *others: Tensor([UNKNOWN]),
})  # fmt: skip
rules.rule("masked_select", deterministic=True)(ops.masked_select)


@rules.rule("nonzero", deterministic=True)
def nonzero(facts: Facts, x: Tensor) -> Tensor:
    return ops.transpose(facts, ops.nonzero(facts, x))


@rules.rule("unique", deterministic=True)
def unique(facts: Facts, x: Tensor, *, axis: Sequence[int], dtype: str) -> list[Value]:
    distinct, *indices = ops.unique(facts, x, *axis[:1])
    return [distinct, *[found.like(dtype) for found in indices]]


@rules.rule("unique_consecutive", deterministic=True)
def unique_consecutive(facts: Facts, x: Tensor, *, axis: Sequence[int], dtype: str) -> list[Value]:
    runs, _, inverse, counts = unique(facts, x.like(x.dtype), axis=axis, dtype=dtype)
    return [runs, inverse, counts]
