"""Operators that regroup axes: view, reshape, squeeze and flatten."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from shapesym import UNKNOWN, Dim, Facts, Tensor, ops
from shapesym.ops import reshape, stack
from shapesym.rules import require_last_sizes, require_multiple, with_axis_size
from shapesym.torch.dtypes import complex_of, item_size, real
from shapesym.torch.shapes import at_least_3d
from shapesym.torch.tables import AtenRules, as_other, listed

rules = AtenRules()


@rules.aten("view reshape _unsafe_view _reshape_alias")
def view(facts: Facts, x: Tensor, size: list[Dim]) -> Tensor:
    return reshape(facts, x, size, allow_zero=True)


@rules.aten("view.dtype")
def view_as_dtype(facts: Facts, x: Tensor, dtype: str) -> Tensor:
    if dtype == x.dtype or not x.shape:
        return x if dtype == x.dtype else x.like(dtype)
    row = x.shape[-1] * item_size(x.dtype) if x.dtype else UNKNOWN
    return with_axis_size(x, -1, require_multiple(facts, row, item_size(dtype))).like(dtype)


@rules.aten("view_as_complex")
def view_as_complex(facts: Facts, x: Tensor) -> Tensor:
    dtype = complex_of(x.dtype)
    return ops.take_slice(facts, require_last_sizes(facts, x, [2]), -1, 0).like(dtype)


@rules.aten("squeeze")
def squeeze(facts: Facts, x: Tensor, dims: int | list[int] | None = None) -> Tensor:
    return ops.squeeze_ones(facts, x, None if dims is None else listed(dims))


def _for_each(rule: Callable[[Facts, Tensor], Tensor]) -> Callable[..., Any]:
    return lambda facts, x: (
        [rule(facts, own) for own in x] if isinstance(x, list) else rule(facts, x)
    )


rules.table({
    "view_as reshape_as": as_other(view),
    "unsqueeze": ops.unsqueeze,
    "atleast_1d": _for_each(lambda facts, x: ops.at_least_rank(facts, x, 1)),
    "atleast_2d": _for_each(lambda facts, x: ops.at_least_rank(facts, x, 2)),
    "atleast_3d": _for_each(at_least_3d),
    "flatten ravel": ops.merge_axes,
    "unflatten": ops.split_axis,
    "view_as_real": lambda facts, x: stack(facts, [x.like(real(x.dtype))] * 2, -1),
})  # fmt: skip
