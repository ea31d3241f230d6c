"""Operators that combine or order the elements along axes. A scalar counts as having an axis."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from shapesym import UNKNOWN, Dim, Facts, RankedTensorArray, Tensor, maximum, ops
from shapesym.ops import softmax
from shapesym.rules import (
    FALSE,
    Combination,
    axis_index,
    axis_size,
    broadcast_onto,
    sizes,
    with_axis_size,
)
from shapesym.torch.dtypes import common, floating, is_integral, real
from shapesym.torch.shapes import is_empty
from shapesym.torch.tables import (
    AtenRules,
    Dtypes,
    broadcast,
    converted,
    listed,
    reduce_axis,
    with_indices,
)

rules = AtenRules()
Dtype = Callable[[str | None], str | None]


def _same(dtype: str | None) -> str | None:
    return dtype


def _widened(dtype: str | None) -> str | None:
    return "int64" if is_integral(dtype) else dtype


def _truth(dtype: str | None) -> str | None:
    return dtype if dtype in ("uint8", None) else "bool"


def _reduction(
    *results: Dtype, combine: Combination | None = None, empty_means_all: bool = True
) -> Callable[..., Any]:
    """A rule with one result for each way to get its dtype from the operand's."""

    def rule(
        facts: Facts,
        x: Tensor,
        *,
        dim: int | list[int] | None = None,
        keepdim: bool = False,
        dtype: str | None = None,
    ) -> Tensor | list[Tensor]:
        is_all = dim is None or x.shape == () or (dim == [] and empty_means_all)
        axes = None if dim is None or is_all else listed(dim)
        operands = [converted(facts, x, dtype or result(x.dtype)) for result in results]
        found = [ops.reduce(facts, y, axes, keepdim, combine=combine) for y in operands]
        return found if len(found) > 1 else found[0]

    return rule


def _index(_: str | None) -> str:
    return "int64"


def _along(result: Dtype) -> Callable[..., Tensor]:
    def rule(
        facts: Facts, x: Tensor, axis: int, *, dtype: str | None = None, half_to_float: bool = False
    ) -> Tensor:
        dtype = "float32" if half_to_float else dtype or result(x.dtype)
        return (softmax(facts, x, axis) if x.shape else x).like(dtype)

    return rule


@rules.aten("topk")
def top_k(facts: Facts, x: Tensor, k: Dim, axis: int) -> Sequence[Tensor]:
    if x.shape == ():
        return with_indices(x)
    return ops.top_k(facts, x, k, axis)


def _norm(
    facts: Facts,
    x: Tensor,
    *,
    dim: int | list[int] | None = None,
    keepdim: bool = False,
    dtype: str | None = None,
) -> Any:
    return _reduction(real)(facts, x, dim=dim, keepdim=keepdim, dtype=real(dtype))


@rules.aten("quantile nanquantile")
def quantile(facts: Facts, x: Tensor, q: Any, *, dim: int | None, keepdim: bool) -> Tensor:
    each = _reduction(_same)(facts, x, dim=dim, keepdim=keepdim).shape
    first = q.shape if isinstance(q, Tensor) else ()
    return Tensor(None if first is None or each is None else first + each, x.dtype)


@rules.aten("sum_to_size")
def sum_to_size(facts: Facts, x: Tensor, size: list[Dim]) -> Tensor:
    # Integers are widened only if something is summed.
    result = Tensor(sizes(facts, size), x.dtype if x.dtype == _widened(x.dtype) else None)
    broadcast_onto(facts, x, result)
    return result


@rules.aten("diff")
def differences(facts: Facts, x: Tensor, order: Dim, axis: int, *ends: Tensor | None) -> Tensor:
    if order != 0 and any(ends):
        pieces = [x, *filter(None, ends)]
        dtype = common(piece.dtype for piece in pieces)
        x = ops.concat(facts, [piece.like(dtype) for piece in pieces], axis)
    return with_axis_size(x, axis, maximum(axis_size(x, axis) - order, 0))


@rules.aten("gradient")
def gradient(facts: Facts, y: Tensor, *, dim: int | list[int] | None, spacing: Any) -> Any:
    steps = [step.dtype for step in listed(spacing) if isinstance(step, Tensor)]
    is_plain = floating(y.dtype) == y.dtype and set(steps) <= {y.dtype}
    each = y.like(y.dtype if is_plain else None)
    count = y.rank if dim is None else len(listed(dim))
    return RankedTensorArray(None, each.dtype) if count is None else [each] * count


def _trapezoids(facts: Facts, y: Tensor, x: Any, axis: int, dtype: str | None) -> Tensor:
    """One area for each pair of neighbours. A vector `x` lies along the axis."""
    if y.shape is None or (isinstance(x, Tensor) and x.shape is None):
        return Tensor(None, dtype)
    axis = axis_index(axis, len(y.shape))
    areas = differences(facts, y, 1, axis).like(dtype)
    if not isinstance(x, Tensor) or x.rank == 1:
        return areas
    return broadcast(
        facts, dtype, areas, differences(facts, ops.at_least_rank(facts, x, len(y.shape)), 1, axis)
    )


@rules.aten("trapz trapezoid")
def trapezoid(facts: Facts, y: Tensor, x: Any, axis: int, *, dtypes: Dtypes) -> Tensor:
    if isinstance(x, Tensor) and x.rank != 1 and is_empty(facts, axis_size(y, axis)) is not FALSE:
        return Tensor(None, dtypes[0])  # over an empty axis, `x` is ignored
    return reduce_axis(
        facts,
        _trapezoids(facts, y, x, axis, dtypes[0]),
        axis_index(axis, y.rank) if y.rank else axis,
    )


@rules.aten("segment_reduce")
def segment_reduce(
    facts: Facts, x: Tensor, *, lengths: Tensor | None, offsets: Tensor | None, axis: int
) -> Tensor:
    count = (
        axis_size(offsets, -1) - 1 if offsets else axis_size(lengths, -1) if lengths else UNKNOWN
    )
    return with_axis_size(x, axis, count)


@rules.aten("histogram")
def histogram(facts: Facts, x: Tensor, bins: Tensor | Dim) -> list[Tensor]:
    count = axis_size(bins, 0) - 1 if isinstance(bins, Tensor) else bins
    return [Tensor(sizes(facts, [length]), x.dtype) for length in (count, count + 1)]


rules.table({
    "sum nansum": _reduction(_widened, combine="sum"),
    "prod": _reduction(_widened, combine="product"),
    "amax max.default": _reduction(_same, combine="max"),
    "amin min.default": _reduction(_same, combine="min"),
    "any all": _reduction(_truth, empty_means_all=False),
    "mean nanmean median.default nanmedian.default": _reduction(_same),
    "logsumexp special_logsumexp": _reduction(floating),
    "var std": _reduction(real),
    "var_mean std_mean": _reduction(real, _same),
    "aminmax": _reduction(_same, _same),
    "argmax argmin count_nonzero": _reduction(_index),
    "max.dim min.dim median.dim nanmedian.dim mode kthvalue": _reduction(_same, _index),
    "norm linalg_vector_norm linalg_norm linalg_matrix_norm": _norm,
    "cumsum cumprod": _along(_widened),
    """softmax log_softmax _softmax _log_softmax _safe_softmax special_softmax special_log_softmax
    logcumsumexp""": _along(_same),
    "sort cummax cummin": lambda facts, x: with_indices(x),
    "argsort": lambda facts, x: x.like("int64"),
    "hash_tensor": _reduction(lambda _: "uint64"),
    "_is_all_true _is_any_true": _reduction(_truth),
    "histc": "... -> bins",
    "cumulative_trapezoid": lambda facts, y, x, axis, *, dtypes: _trapezoids(
        facts, y, x, axis, dtypes[0]
    ),
})  # fmt: skip
