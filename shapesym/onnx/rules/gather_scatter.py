"""Operators that read or write at indices."""

from __future__ import annotations

from shapesym import Facts, Registry, Tensor, ops

rules = Registry()

rules.add("Gather", ops.gather)
rules.add("GatherElements", ops.gather_elements)
rules.add("GatherND", ops.gather_nd)


@rules.rule("Scatter", "ScatterElements")
def scatter_elements(
    facts: Facts,
    x: Tensor,
    indices: Tensor,
    updates: Tensor,
    *,
    axis: int = 0,
    reduction: str = "none",
) -> Tensor:
    return ops.scatter_elements(facts, x, indices, updates, axis, replace=reduction == "none")


@rules.rule("ScatterND")
def scatter_nd(
    facts: Facts, x: Tensor, indices: Tensor, updates: Tensor, *, reduction: str = "none"
) -> Tensor:
    return ops.scatter_nd(facts, x, indices, updates, replace=reduction == "none")
