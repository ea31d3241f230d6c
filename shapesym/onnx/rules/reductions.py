"""Operators that combine the elements along axes, or select some by their values."""

from __future__ import annotations

from typing import Literal

from shapesym.dims import UNKNOWN
from shapesym.engine import Registry
from shapesym.facts import Facts
from shapesym.ops import reductions, selecting
from shapesym.ops.operands import Vector, integers
from shapesym.ops.reductions import Combination
from shapesym.values import Tensor

rules = Registry()

rules.add("TopK", reductions.top_k)
rules.rule("Compress", deterministic=True)(selecting.compress)
rules.rule("Unique", deterministic=True)(selecting.unique)


def _reduction(ops: str, combine: Combination | None = None) -> None:
    @rules.rule(*ops.split())
    def rule(
        facts: Facts,
        x: Tensor,
        axes: Vector = (),
        *,
        keepdims: int = 1,
        noop_with_empty_axes: int = 0,
    ) -> Tensor:
        every_axis = not noop_with_empty_axes and integers(axes) == ()
        chosen = None if every_axis else axes
        return reductions.reduce(facts, x, chosen, bool(keepdims), combine=combine)


_reduction("ReduceSum", "sum")
_reduction("ReduceProd", "product")
_reduction("ReduceMin", "min")
_reduction("ReduceMax", "max")
_reduction("ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMean ReduceSumSquare")


@rules.rule("ArgMax", "ArgMin")
def arg_extreme(facts: Facts, x: Tensor, *, axis: int = 0, keepdims: int = 1) -> Tensor:
    return reductions.position_of_extreme(facts, x, axis, bool(keepdims))


def _cumulative(op: str, combine: Literal["sum", "product"]) -> None:
    @rules.rule(op)
    def rule(facts: Facts, x: Tensor, axis: Tensor, exclusive: int = 0, reverse: int = 0) -> Tensor:
        return reductions.cumulative(
            facts, x, axis, combine, exclusive=bool(exclusive), reverse=bool(reverse)
        )


_cumulative("CumSum", "sum")
_cumulative("CumProd", "product")


@rules.rule("LogCumSumExp")
def log_cum_sum_exp(facts: Facts, x: Tensor, *, axis: int = 0) -> Tensor:
    return reductions.cumulative(facts, x, axis)


@rules.rule("NonZero", deterministic=True)
def nonzero(facts: Facts, x: Tensor) -> Tensor:
    indices = selecting.nonzero(facts, x)
    if x.shape == () and indices.shape:
        # A scalar has no rows in the specification, and one in onnxruntime.
        return Tensor((UNKNOWN, indices.shape[1]), "int64")
    return indices


@rules.rule("NonMaxSuppression", deterministic=True)
def non_max_suppression(
    facts: Facts, boxes: Tensor, scores: Tensor, per_class: Vector = 0, *thresholds: Tensor | None
) -> Tensor:
    return selecting.non_max_suppression(facts, boxes, scores, per_class)
