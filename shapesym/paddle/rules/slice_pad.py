"""Slices, assignment to them, and padding."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import cycle

from shapesym import UNKNOWN, Facts, Tensor, any_of, ge, gt, ops, select
from shapesym.paddle.rules.common import channels_first, emptiness, table
from shapesym.paddle.rules.pointwise import number
from shapesym.rules import FALSE, Vector, axis_size, constants, integers, ranked, with_axis_size

rules = table({"fill_diagonal_tensor": ops.like})


@rules.rule("slice")
def slice_(
    facts: Facts,
    x: Tensor,
    starts: Tensor,
    ends: Tensor,
    *,
    axes: Sequence[int],
    decrease_axis: Sequence[int] = (),
) -> Tensor:
    """`x[i]` is the slice from `i` to `i + 1`, also for -1, and its axis is then dropped."""
    unknown = [UNKNOWN] * len(axes)
    bounds = zip(axes, integers(starts) or unknown, integers(ends) or unknown, strict=True)
    for axis, start, end in sorted(bounds, key=lambda bound: -bound[0]):
        if axis not in decrease_axis:
            x = ops.strided_slice(facts, x, [start], [end], [axis])
        elif start == -1 or UNKNOWN in (start, end) or facts.equal(end, start + 1):
            x = ops.take_slice(facts, x, axis, start)
        else:
            x = ops.squeeze(facts, ops.strided_slice(facts, x, [start], [end], [axis]), [axis])
    return x


@rules.rule("strided_slice")
def strided_slice(
    facts: Facts, x: Tensor, starts: Tensor, ends: Tensor, steps: Tensor, *, axes: Sequence[int]
) -> Tensor:
    result = ops.strided_slice(facts, x, starts, ends, axes, steps)
    for axis, start, step in zip(axes, integers(starts) or (), integers(steps) or (), strict=False):
        # Going backward from before the axis, Paddle takes nothing, where `ops` takes one element.
        starts_within = any_of(gt(step, 0), ge(start, -1), ge(start, -axis_size(x, axis)))
        if not facts.proves(starts_within):
            size = select(starts_within, axis_size(result, axis), 0)
            result = with_axis_size(result, axis, facts.simplify(size))
    return result


@rules.rule("set_value_with_tensor")
def set_slice(facts: Facts, x: Tensor, new: Tensor, *bounds: Tensor, axes: Sequence[int]) -> Tensor:
    """`x` after `x[start:end:step] = new`, with its data if it is small, as a shape is."""
    if x.elements is None or new.data is None:
        return x.like(x.dtype)
    numbered = Tensor(x.shape, "int64", range(len(x.elements)))
    places = constants(strided_slice(facts, numbered, *bounds, axes=axes))
    if places is None or len(new.data) not in (1, len(places)) or new.dtype != x.dtype:
        return x.like(x.dtype)
    written = dict(zip(places, cycle(new.data)))
    return Tensor(x.shape, x.dtype, [written.get(i, old) for i, old in enumerate(x.elements)])


@rules.rule("set_value")
def fill_slice(
    facts: Facts, x: Tensor, *bounds: Tensor, axes: Sequence[int], values: Sequence[float]
) -> Tensor:
    if x.elements is None or len(values) != 1 or not isinstance(values[0], (int, float)):
        return x.like(x.dtype)
    return set_slice(facts, x, number(facts, values[0], x.dtype), *bounds, axes=axes)


@rules.rule("crop")
def crop(facts: Facts, x: Tensor, shape: Tensor, offsets: Tensor) -> Tensor:
    """A size of -1 takes all from the offset on."""
    wanted, starts = integers(shape), integers(offsets)
    if wanted is None or starts is None:
        return Tensor(None, x.dtype)
    old = ranked(x, len(wanted))
    if emptiness(facts, *old) is not FALSE:
        return Tensor([UNKNOWN] * len(old), x.dtype)
    counts = [
        select(ge(n, 0), n, size - at) for size, n, at in zip(old, wanted, starts, strict=True)
    ]
    return ops.extract_slice(facts, x, starts, counts, [1] * len(old))


@rules.rule("pad")
def pad(facts: Facts, x: Tensor, fill: Tensor | None = None, *, paddings: Sequence[int]) -> Tensor:
    return ops.pad(facts, x.like(x.dtype), paddings[::2], paddings[1::2])


@rules.rule("pad3d")
def pad3d(facts: Facts, x: Tensor, paddings: Vector, *, mode: str, data_format: str) -> Tensor:
    """The paddings are in pairs, from the last axis to the first."""
    amounts = integers(paddings) or (UNKNOWN,) * 6
    before, after = amounts[::2], amounts[1::2]

    def padded(x: Tensor) -> Tensor:
        shape = ranked(x, 5, "the input")
        if mode == "reflect":
            for size, *ends in zip(shape[::-1], before, after, strict=False):
                for end in ends:
                    if end != 0:
                        fits = any_of(gt(size, end), emptiness(facts, *shape))
                        facts.require(fits, "cannot reflect {} of {} elements", end, size)
        return ops.pad(facts, Tensor(shape, x.dtype), before, after, [4, 3, 2])

    return channels_first(facts, x, data_format, padded)
