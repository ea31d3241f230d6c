"""Operators that regroup axes: view, reshape, squeeze and flatten."""

from __future__ import annotations

from shapesym import UNKNOWN, Dim, Facts, Tensor, ops
from shapesym.ops import reshape, stack
from shapesym.rules import require_last_sizes
from shapesym.torch.dtypes import real
from shapesym.torch.tables import AtenRules, as_other, listed

rules = AtenRules()


@rules.aten("view reshape _unsafe_view _reshape_alias")
def view(facts: Facts, x: Tensor, size: list[Dim]) -> Tensor:
    return reshape(facts, x, size, allow_zero=True)


@rules.aten("view.dtype")
def view_as_dtype(facts: Facts, x: Tensor, dtype: str) -> Tensor:
    return Tensor(x.shape and (*x.shape[:-1], UNKNOWN), dtype) if dtype != x.dtype else x


@rules.aten("view_as_complex")
def view_as_complex(facts: Facts, x: Tensor) -> Tensor:
    dtype = {"float32": "complex64", "float64": "complex128"}.get(x.dtype or "")
    return ops.take_slice(facts, require_last_sizes(facts, x, [2]), -1, 0).like(dtype)


@rules.aten("squeeze")
def squeeze(facts: Facts, x: Tensor, dims: int | list[int] | None = None) -> Tensor:
    return ops.squeeze_ones(facts, x, None if dims is None else listed(dims))


rules.table({
    "view_as reshape_as": as_other(view),
    "unsqueeze": ops.unsqueeze,
    "atleast_1d.default": lambda facts, x: ops.at_least_rank(facts, x, 1),
    "atleast_2d.default": lambda facts, x: ops.at_least_rank(facts, x, 2),
    "flatten ravel": ops.merge_axes,
    "unflatten": ops.split_axis,
    "view_as_real": lambda facts, x: stack(facts, [x.like(real(x.dtype))] * 2, -1),
})  # fmt: skip
