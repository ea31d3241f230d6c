"""Strided slices, whose bounds count from the end when negative and are clamped to the axis."""

from __future__ import annotations

from shapesym.dims import UNKNOWN, Dim, ge, lt, maximum, minimum, ne, select
from shapesym.errors import ShapeError
from shapesym.facts import Facts
from shapesym.ops.creation import step_count
from shapesym.ops.movement import constant_shape, picked
from shapesym.ops.operands import Vector, axis_indices, constants, integers
from shapesym.values import Tensor

FAR = 1 << 62  # no axis is this long, so a bound beyond it stands for "to the end"


def strided_slice(
    facts: Facts,
    x: Tensor,
    starts: Vector,
    ends: Vector,
    axes: Vector | None = None,
    steps: Vector | None = None,
) -> Tensor:
    """`x[start:end:step]` on each of `axes`, which are the first ones by default."""
    if x.shape is None:
        return Tensor(None, x.dtype)
    given = [integers(vector) for vector in (starts, ends, axes, steps) if vector is not None]
    counts = {len(items) for items in given if items is not None}
    if len(counts) > 1:
        raise ShapeError(f"starts, ends, axes and steps have different lengths: {sorted(counts)}")
    leading = tuple(range(*counts)) if counts else None
    chosen = leading if axes is None else constants(axes)
    if chosen is None:
        return Tensor([facts.fresh(0, size) for size in x.shape], x.dtype)
    unknown = (UNKNOWN,) * len(chosen)
    strides = (1,) * len(chosen) if steps is None else integers(steps) or unknown
    bounds = zip(integers(starts) or unknown, integers(ends) or unknown, strides, strict=True)
    shape = list(x.shape)
    runs: list[tuple[Dim, Dim]] = [(0, 1)] * len(shape)
    for axis, (start, end, step) in zip(axis_indices(chosen, len(shape)), bounds, strict=True):
        first, length = slice_run(facts, shape[axis], start, end, step)
        shape[axis] = facts.fresh(0, shape[axis]) if length is UNKNOWN else length
        runs[axis] = (first, step)
    if tuple(shape) == x.shape and all(step == 1 for _, step in runs):
        return x
    if x.data is None or not all(type(n) is int for run in (shape, *runs) for n in run):
        return Tensor(shape, x.dtype)
    lengths = zip(map(constant_shape, runs), constant_shape(tuple(shape)), strict=True)
    indices = [range(first, first + n * step, step) for (first, step), n in lengths]
    return Tensor(shape, x.dtype, picked(x, enumerate(indices)))


def slice_run(facts: Facts, size: Dim, start: Dim, end: Dim, step: Dim = 1) -> tuple[Dim, Dim]:
    """The first index that a slice takes, and how many it takes."""
    facts.require(ne(step, 0), "the step is {}", step)
    start, end = _from_start(facts, start, size), _from_start(facts, end, size)
    rising = facts.decide(ge(step, 1))
    if rising is None:
        return UNKNOWN, UNKNOWN
    if rising:
        first, last = maximum(start, 0), minimum(end, size)
    else:
        first, last = minimum(maximum(start, 0), size - 1), maximum(end, -1)
    return first, facts.simplify(step_count(facts, last - first, step))


def _from_start(facts: Facts, bound: Dim, size: Dim) -> Dim:
    if isinstance(bound, int):
        if abs(bound) >= FAR:
            return size if bound > 0 else -1
        return bound + size if bound < 0 else bound
    return facts.simplify(select(facts.simplify(lt(bound, 0)), bound + size, bound))
