"""Slices and padding."""

from __future__ import annotations

from collections.abc import Sequence

from shapesym import UNKNOWN, Dim, Facts, Registry, Tensor, ge, le, lt, ops, select
from shapesym.rules import Vector, axis_size, constants, equal_shapes, integers, step_count

rules = Registry()

_PAD_MODES = {"replicate": "edge", "circular": "wrap"}


@rules.rule("strided_slice")
def strided_slice(
    facts: Facts,
    x: Tensor,
    axes: Vector,
    begin: Vector,
    end: Vector,
    strides: Vector | None = None,
    *,
    assume_inbound: bool = False,
) -> Tensor:
    """Bounds are clamped as in NumPy. With `assume_inbound` they are used as they stand."""
    if x.shape is None or (chosen := constants(axes)) is None:
        return Tensor(x.shape and [UNKNOWN] * len(x.shape), x.dtype)
    unknown = (UNKNOWN,) * len(chosen)
    steps = (1,) * len(chosen) if strides is None else integers(strides) or unknown
    runs = zip(chosen, integers(begin) or unknown, integers(end) or unknown, steps, strict=True)
    for axis, start, stop, step in runs:
        if assume_inbound:
            x = _in_bounds(facts, x, axis, start, stop, step)
            continue
        if not facts.proves(ge(step, 1)):  # `ops` moves a start before the axis onto it
            is_before = lt(start, -axis_size(x, axis)) & le(step, -1)
            stop = facts.simplify(select(facts.simplify(is_before), 0, stop))
        x = ops.strided_slice(facts, x, [start], [stop], [axis], [step])
    return x


def _in_bounds(facts: Facts, x: Tensor, axis: int, start: Dim, stop: Dim, step: Dim) -> Tensor:
    shape = x.shape or ()
    offsets: list[Dim] = [0] * len(shape)
    steps: list[Dim] = [1] * len(shape)
    counts = list(shape)
    offsets[axis], counts[axis], steps[axis] = start, step_count(facts, stop - start, step), step
    return ops.extract_slice(facts, x, offsets, counts, steps)


@rules.rule("dynamic_strided_slice")
def dynamic_strided_slice(
    facts: Facts, x: Tensor, begin: Tensor, end: Tensor, strides: Tensor
) -> Tensor:
    return strided_slice(facts, x, range(x.rank or 0), begin, end, strides)


@rules.rule("slice_scatter")
def slice_scatter(
    facts: Facts, x: Tensor, source: Tensor, start: Tensor, end: Tensor, step: Tensor, *, axis: int
) -> Tensor:
    part = strided_slice(facts, x, [axis], start, end, step)
    equal_shapes(facts, part.shape, source.shape)
    return x.like(x.dtype)


@rules.rule("nn.pad")
def pad(facts: Facts, x: Tensor, *, pad_width: Sequence[int], pad_mode: str) -> Tensor:
    mode = _PAD_MODES.get(pad_mode, pad_mode)
    return ops.pad(facts, x, pad_width[::2], pad_width[1::2], mode=mode, fill=UNKNOWN)
