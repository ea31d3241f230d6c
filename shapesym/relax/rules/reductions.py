"""Operators that combine or sort the elements along axes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal

from shapesym import Facts, Registry, Tensor, ops
from shapesym.rules import Combination

rules = Registry()
rules.add("sort argsort", ops.softmax)


def _reduction(combine: Combination | None) -> Callable[..., Tensor]:
    def rule(facts: Facts, x: Tensor, *, axis: Sequence[int] | None, keepdims: bool) -> Tensor:
        return ops.reduce(facts, x, axis, keepdims, combine=combine)

    return rule


def _running(combine: Literal["sum", "product"]) -> Callable[..., Tensor]:
    def rule(
        facts: Facts, x: Tensor, *, axis: int | None, dtype: str | None, exclusive: bool
    ) -> Tensor:
        x = ops.cast(facts, ops.merge_axes(facts, x) if axis is None else x, dtype or x.dtype)
        return ops.cumulative(facts, x, axis or 0, combine, exclusive=exclusive)

    return rule


rules.add("sum", _reduction("sum"))
rules.add("prod", _reduction("product"))
rules.add("min", _reduction("min"))
rules.add("max", _reduction("max"))
rules.add("mean std variance", _reduction(None))
rules.add("cumsum", _running("sum"))
rules.add("cumprod", _running("product"))


@rules.rule("median")
def median(facts: Facts, x: Tensor, *, axis: Sequence[int] | None, keepdims: bool) -> list[Tensor]:
    """The medians, and along one axis their indices too."""
    return [ops.reduce(facts, x, axis, keepdims)] * 2


@rules.rule("argmax", "argmin")
def arg_reduce(facts: Facts, x: Tensor, *, axis: int | None, keepdims: bool) -> Tensor:
    if axis is None:
        return ops.reduce(facts, x, None, keepdims, dtype="int64")
    return ops.arg_reduce(facts, x, axis, keepdims)


@rules.rule("topk")
def top_k(facts: Facts, x: Tensor, *, k: int, axis: int) -> Sequence[Tensor]:
    """A `k` below 1 takes all. The values and the indices have one shape, whichever are given."""
    return [(ops.top_k(facts, x, k, axis)[0] if k >= 1 else x).like(None)] * 2
