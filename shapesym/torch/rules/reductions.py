"""Operators that combine or order the elements along axes. A scalar counts as having an axis."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from shapesym import Dim, Facts, Tensor, ops
from shapesym.ops import softmax
from shapesym.rules import Combination
from shapesym.torch.dtypes import floating, is_integral, real
from shapesym.torch.tables import AtenRules, converted, listed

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
def top_k(facts: Facts, x: Tensor, k: Dim, axis: int) -> tuple[Tensor, Tensor]:
    if x.shape == ():
        return x.like(x.dtype), x.like("int64")
    return ops.top_k(facts, x, k, axis)


rules.table({
    "sum nansum": _reduction(_widened, combine="sum"),
    "prod": _reduction(_widened, combine="product"),
    "amax max.default": _reduction(_same, combine="max"),
    "amin min.default": _reduction(_same, combine="min"),
    "any all": _reduction(_truth, empty_means_all=False),
    "mean nanmean median.default": _reduction(_same),
    "logsumexp": _reduction(floating),
    "var std": _reduction(real),
    "var_mean std_mean": _reduction(real, _same),
    "aminmax": _reduction(_same, _same),
    "argmax argmin count_nonzero": _reduction(_index),
    "max.dim min.dim median.dim mode kthvalue": _reduction(_same, _index),
    "norm linalg_vector_norm linalg_norm linalg_matrix_norm": _reduction(real),
    "cumsum cumprod": _along(_widened),
    "softmax log_softmax _softmax _log_softmax _safe_softmax logcumsumexp": _along(_same),
    "sort cummax cummin": lambda facts, x: (x.like(x.dtype), x.like("int64")),
    "argsort": lambda facts, x: x.like("int64"),
})  # fmt: skip
