"""Slices of one axis, and padding."""

from __future__ import annotations

from collections.abc import Callable

from shapesym import UNKNOWN, Dim, Facts, Tensor, ops
from shapesym.ops import strided_slice
from shapesym.rules import FAR, equal_shapes, scalar
from shapesym.torch.tables import AtenRules

rules = AtenRules()
_PAD_MODES = {"replicate": "edge", "circular": "wrap"}


@rules.aten("slice.Tensor")
def slice_axis(
    facts: Facts, x: Tensor, axis: int, start: Dim | None, end: Dim | None, step: Dim
) -> Tensor:
    starts, ends = [0 if start is None else start], [FAR if end is None else end]
    return strided_slice(facts, x, starts, ends, [axis], [step])


@rules.aten("slice_scatter")
def slice_scatter(
    facts: Facts, x: Tensor, source: Tensor, axis: int, start: Dim, end: Dim, step: Dim
) -> Tensor:
    equal_shapes(facts, slice_axis(facts, x, axis, start, end, step).shape, source.shape)
    return x.like(x.dtype)


@rules.aten("select_scatter")
def select_scatter(facts: Facts, x: Tensor, source: Tensor, axis: int, index: Dim) -> Tensor:
    equal_shapes(facts, ops.take_slice(facts, x, axis, index).shape, source.shape)
    return x.like(x.dtype)


@rules.aten("pad")
def pad(facts: Facts, x: Tensor, amounts: list[Dim], mode: str = "constant") -> Tensor:
    last_first = range(-1, -1 - len(amounts) // 2, -1)
    # Unlike NumPy's way, PyTorch may copy from what a negative amount crops.
    never_crops = all(isinstance(amount, int) and amount >= 0 for amount in amounts)
    mode = _PAD_MODES.get(mode, mode) if never_crops else "constant"
    return ops.pad(facts, x, amounts[::2], amounts[1::2], last_first, mode=mode, fill=UNKNOWN)


def _padding(mode: str) -> Callable[..., Tensor]:
    return lambda facts, x, amounts: pad(facts, x, amounts, mode)


rules.table({
    "select.int": ops.take_slice,
    "narrow narrow_copy": lambda facts, x, axis, start, length: ops.narrow(
        facts, x, axis, scalar(start), length
    ),
    "constant_pad_nd": _padding("constant"),
    "reflection_pad1d reflection_pad2d reflection_pad3d": _padding("reflect"),
    "replication_pad1d replication_pad2d replication_pad3d": _padding("replicate"),
})  # fmt: skip
