"""Operators that combine the elements along axes."""

from __future__ import annotations

from typing import Literal

from shapesym.engine import Registry
from shapesym.facts import Facts
from shapesym.ops import reductions
from shapesym.ops.operands import Vector, integers
from shapesym.ops.reductions import Combination
from shapesym.values import Tensor

rules = Registry()

rules.add("TopK", reductions.top_k)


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
