"""Operators that combine or sort the elements along axes."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from shapesym import UNKNOWN, Facts, Tensor, any_of, ge, le, ops
from shapesym.paddle.rules.common import emptiness, table
from shapesym.rules import Combination, Vector, axis_size, integers, scalar, with_axis_size


def _reduction(combine: Combination | None = None) -> Callable[..., Tensor]:
    def rule(
        facts: Facts,
        x: Tensor,
        axis: Vector = (),
        *,
        keepdim: bool = False,
        keep_dim: bool = False,
        reduce_all: bool = False,
        asvector: bool = False,
    ) -> Tensor:
        """No axis means every axis."""
        whole = reduce_all or asvector or integers(axis) == () or x.rank == 0
        return ops.reduce(facts, x, None if whole else axis, keepdim or keep_dim, combine=combine)

    return rule


_reduce = _reduction()


def _on_bools(combine: Combination) -> Callable[..., Tensor]:
    return lambda facts, x, *, axis, keepdim: _reduction(combine)(
        facts, ops.cast(facts, x, "bool"), axis, keepdim=keepdim
    )


def _with_indices(values: Tensor, dtype: str = "int64") -> tuple[Tensor, Tensor]:
    return values.like(values.dtype), values.like(dtype)


rules = table({
    "max amax": _reduction("max"),
    "min amin": _reduction("min"),
    "prod": _reduction("product"),
    "all": _on_bools("min"),
    "any": _on_bools("max"),
    "mean mean_all logsumexp p_norm frobenius_norm l1_norm std var variance": _reduce,
    "dist": lambda facts, x, y: _reduce(facts, ops.elementwise(facts, x, y)),
    "reduce_as": lambda facts, x, target: target.like(None),
    "allclose equal_all": lambda facts, *operands: Tensor((), "bool"),
    "kthvalue mode": lambda facts, x, *, axis, keepdim: _with_indices(
        _reduce(facts, x, axis, keepdim=keepdim)
    ),
    "median nanmedian": lambda facts, x, *, axis, keepdim: _reduce(
        facts, x.like(None), axis, keepdim=keepdim
    ),
    "max_with_index min_with_index": lambda facts, x, *, dim, keepdim, flatten: _with_indices(
        _reduce(facts, x, dim, keepdim=keepdim, reduce_all=flatten)
    ),
    "argsort": lambda facts, x: _with_indices(x),
    "cummax cummin": lambda facts, x, *, dtype: _with_indices(x, dtype),
    "cumprod": ops.like,
    "logcumsumexp": lambda facts, x, *, flatten: (
        ops.merge_axes(facts, x) if flatten else x
    ).like(x.dtype),
})  # fmt: skip


@rules.rule("sum", "nansum")
def sum_(
    facts: Facts, x: Tensor, axis: Vector, *, keepdim: bool, dtype: str | None = None
) -> Tensor:
    dtype = dtype or ("int64" if x.dtype in ("bool", "int32") else x.dtype)
    return _reduction("sum")(facts, ops.cast(facts, x, dtype), axis, keepdim=keepdim)


@rules.rule("argmax", "argmin")
def arg_reduce(
    facts: Facts, x: Tensor, axis: Tensor, *, keepdims: bool, flatten: bool, dtype: str | None
) -> Tensor:
    return _reduce(facts, x.like(dtype or "int64"), axis, keepdim=keepdims, reduce_all=flatten)


@rules.rule("cumsum")
def cumsum(
    facts: Facts, x: Tensor, axis: Tensor, *, flatten: bool, exclusive: bool, reverse: bool
) -> Tensor:
    x = ops.merge_axes(facts, x) if flatten else x
    if x.rank == 0:
        return x.like(x.dtype)
    return ops.cumulative(facts, x, axis, "sum", exclusive=exclusive, reverse=reverse)


@rules.rule("topk")
def top_k(facts: Facts, x: Tensor, k: Tensor, *, axis: int) -> Sequence[Tensor]:
    if x.rank == 0:
        return _with_indices(x)
    count, size = scalar(k), axis_size(x, axis)
    fits = any_of(le(count, size), emptiness(facts, *x.shape or [UNKNOWN]))
    facts.require(ge(count, 0), "cannot take {} elements", count)
    facts.require(fits, "cannot take {} of {} elements", count, size)
    return _with_indices(with_axis_size(x, axis, count))
