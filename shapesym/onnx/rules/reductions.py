"""Operators that combine the elements along axes."""

from __future__ import annotations

from typing import Literal

from shapesym import Facts, Registry, Tensor, ops
from shapesym.rules import Combination, Vector, integers

rules = Registry()

rules.add("TopK", ops.top_k)


def _reduction(names: str, combine: Combination | None = None) -> None:
    @rules.rule(*names.split())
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
        return ops.reduce(facts, x, chosen, bool(keepdims), combine=combine)


_reduction("ReduceSum", "sum")
_reduction("ReduceProd", "product")
_reduction("ReduceMin", "min")
_reduction("ReduceMax", "max")
_reduction("ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMean ReduceSumSquare")


@rules.rule("ArgMax", "ArgMin")
def arg_extreme(facts: Facts, x: Tensor, *, axis: int = 0, keepdims: int = 1) -> Tensor:
    return ops.arg_reduce(facts, x, axis, bool(keepdims))


def _cumulative(op: str, combine: Literal["sum", "product"]) -> None:
    @rules.rule(op)
    def rule(facts: Facts, x: Tensor, axis: Tensor, exclusive: int = 0, reverse: int = 0) -> Tensor:
        return ops.cumulative(
            facts, x, axis, combine, exclusive=bool(exclusive), reverse=bool(reverse)
        )


_cumulative("CumSum", "sum")
_cumulative("CumProd", "product")


@rules.rule("LogCumSumExp")
def log_cum_sum_exp(facts: Facts, x: Tensor, *, axis: int = 0) -> Tensor:
    return ops.cumulative(facts, x, axis)
