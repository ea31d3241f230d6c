"""Slices, clamped as in ONNX or by exact offsets and sizes as in MLIR, and padding and cropping."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from itertools import product

from shapesym.dims import (
    UNKNOWN,
    Dim,
    Expr,
    Truth,
    all_of,
    any_of,
    eq,
    ge,
    le,
    lt,
    maximum,
    minimum,
    ne,
    select,
)
from shapesym.dims.nodes import Max, Min, Mod, Select
from shapesym.dims.normal_form import is_zero
from shapesym.dims.traversal import Substitution, subformulas
from shapesym.errors import InputError, ShapeError
from shapesym.facts import Facts
from shapesym.limits import FAR, SLICE_SENTINEL
from shapesym.ops import index_ranges
from shapesym.ops.creation import step_count
from shapesym.ops.gather_scatter import gather
from shapesym.ops.operands import (
    Dims,
    Vector,
    assume_at_most,
    axis_index,
    axis_indices,
    can_hold_data,
    constant_shape,
    constants,
    integers,
    picked,
    ranked,
    require_index,
    sizes,
    with_size,
)
from shapesym.values import Element, Shape, Tensor

_MODES = ("constant", "edge", "reflect", "wrap")
_MAX_CASE_SPLITS = 3  # of a slice bound; each doubles the work


def strided_slice(
    facts: Facts,
    x: Tensor,
    starts: Vector,
    ends: Vector,
    axes: Vector | None = None,
    steps: Vector | None = None,
) -> Tensor:
    """`x[start:end:step]` on each of `axes`, which are the first ones by default.

    Bounds are clamped as in ONNX. That differs from NumPy in one case: with a negative step, a
    start before the axis becomes 0, so `x[-2::-1]` of one element has one element and not none.
    A bound of about 10**8 or more is an exporter's "to the end": the axis is assumed shorter.
    """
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
        return index_ranges.sliced(x, tuple(shape), runs)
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


def _from_start(facts: Facts, bound: Dim, size: Dim, splits: int = _MAX_CASE_SPLITS) -> Dim:
    """A bound as an index from the start, or as an end of the axis if it is a sentinel."""
    if has_sentinel(bound):
        bound = facts.simplify(bound)
        low, high = facts.bounds(bound)
        if low is not None and _is_beyond(facts, low, size):
            return size
        if high is not None and _is_beyond(facts, -high - 1, size):
            return -1
        # tf2onnx computes `end + 2147483647*(end == 0)`, so each case is resolved by itself.
        if splits and has_sentinel(bound) and (cases := _cases(facts, bound)):
            test, *sides = cases
            then, otherwise = (_from_start(facts, side, size, splits - 1) for side in sides)
            return facts.simplify(select(test, then, otherwise))
    if isinstance(bound, int):
        return bound + size if bound < 0 else bound
    return facts.simplify(select(facts.simplify(lt(bound, 0)), bound + size, bound))


def has_sentinel(bound: Dim) -> bool:
    """Whether a slice bound is, or is computed from, a number that means "to the end"."""
    if isinstance(bound, int):
        return abs(bound) >= SLICE_SENTINEL
    parts = (part for formula in subformulas(bound) for part in formula.args)
    return any(isinstance(part, int) and abs(part) >= SLICE_SENTINEL for part in parts)


def _is_beyond(facts: Facts, reach: int, size: Dim) -> bool:
    """Whether a sentinel reaches over the whole axis, by an assumption if need be."""
    return reach >= FAR - 1 or (reach >= SLICE_SENTINEL - 1 and assume_at_most(facts, size, reach))


def _cases(facts: Facts, bound: Dim) -> tuple[Truth, Dim, Dim] | None:
    """A condition inside a formula, and the formula where that holds and where it does not."""
    for part in subformulas(bound):
        if isinstance(part, Select):
            test, sides = part.condition, (part.then, part.otherwise)
        elif isinstance(part, (Mod, Min, Max)) and facts.bounds(part) == (0, 1):
            test, sides = ~is_zero(part), (1, 0)
        else:
            continue
        with suppress(ArithmeticError):
            then, otherwise = (Substitution({part: side})(bound) for side in sides)
            return test, then, otherwise
    return None


def take_slice(facts: Facts, x: Tensor, axis: int, index: Dim) -> Tensor:
    """The slice at an index, without its axis."""
    return gather(facts, x, Tensor((), "int64", [index]), axis)


def narrow(facts: Facts, x: Tensor, axis: int, start: Dim, length: Dim) -> Tensor:
    """`length` slices from `start` on, which must all be there."""
    if x.shape is None:
        return Tensor(None, x.dtype)
    axis = axis_index(axis, len(x.shape))
    size = x.shape[axis]
    first = facts.simplify(select(lt(start, 0), start + size, start))
    fits = all_of(ge(first, 0), ge(length, 0), le(first + length, size))
    facts.require(fits, "{} elements from {} on do not fit in {}", length, start, size)
    if x.data or x.extremes:
        return strided_slice(facts, x, [first], [first + length], [axis])
    return Tensor(with_size(x.shape, axis, length), x.dtype)


def size_along(facts: Facts, x: Tensor, axis: Dim) -> Dim:
    """The size of an axis, which a run may choose."""
    if x.shape is None:
        return facts.fresh()
    require_index(facts, axis, len(x.shape))
    if isinstance(axis, int):
        return x.shape[axis]
    size = x.shape[-1]
    for index, other in enumerate(x.shape[:-1]):
        size = select(eq(axis, index), other, size)
    return size


def extract_slice(facts: Facts, x: Tensor, offsets: Dims, counts: Dims, strides: Dims) -> Tensor:
    """On each axis, a count of elements from an offset on, a stride apart."""
    if not len(offsets) == len(counts) == len(strides):
        raise ShapeError("the offsets, sizes and strides differ in number")
    shape = sizes(facts, counts)
    own = ranked(x, len(counts))
    for size, offset, count, stride in zip(own, offsets, counts, strides, strict=True):
        require_index(facts, offset + (count - 1) * stride, size, unless=eq(count, 0))
        require_index(facts, offset, size, unless=eq(count, 0))
    starts, steps = constants(offsets), constants(strides)
    if x.data is None or starts is None or steps is None or not can_hold_data(shape):
        return Tensor(shape, x.dtype)
    runs = zip(starts, constant_shape(shape), steps, strict=True)
    indices = [[start + i * step for i in range(count)] for start, count, step in runs]
    return Tensor(shape, x.dtype, picked(x, enumerate(indices)))


def extract_element(facts: Facts, x: Tensor, indices: Dims) -> Tensor:
    """The element at one index for each axis, as a scalar."""
    ones = [1] * len(indices)
    return Tensor((), x.dtype, extract_slice(facts, x, indices, ones, ones).data)


def insert_element(facts: Facts, x: Tensor, item: Element, indices: Dims) -> Tensor:
    """`x` with another element at one index for each axis."""
    position: Dim = 0
    for index, size in zip(indices, ranked(x, len(indices)), strict=True):
        require_index(facts, index, size)
        position = position * size + index
    if x.elements is None or not isinstance(position, int):
        return x.like(x.dtype)
    return Tensor(x.shape, x.dtype, [*x.elements[:position], item, *x.elements[position + 1 :]])


def pad(
    facts: Facts,
    x: Tensor,
    before: Vector,
    after: Vector,
    axes: Vector | None = None,
    *,
    mode: str = "constant",
    fill: Element = 0,
) -> Tensor:
    """Lengthen some axes, or all, at both ends, as NumPy's `pad`. A negative amount crops."""
    if mode not in _MODES:
        raise InputError(f"the mode {mode!r} is none of {', '.join(_MODES)}")
    heads, tails = integers(before), integers(after)
    shape = x.shape
    if shape is None and axes is None and heads is not None:
        shape = (UNKNOWN,) * len(heads)
    if shape is None:
        return Tensor(None, x.dtype)
    if (listed := range(len(shape)) if axes is None else constants(axes)) is None:
        return Tensor((UNKNOWN,) * len(shape), x.dtype)
    chosen = axis_indices(listed, len(shape))
    heads, tails = ((UNKNOWN,) * len(chosen) if ends is None else ends for ends in (heads, tails))
    if not len(heads) == len(tails) == len(chosen):
        raise ShapeError(f"there are {len(heads) + len(tails)} pads for {len(chosen)} axes")
    result = list(shape)
    offsets: list[Dim] = [0] * len(shape)
    for axis, head, tail in zip(chosen, heads, tails, strict=True):
        if head != 0 or tail != 0:
            result[axis], offsets[axis] = _padded(facts, shape, axis, head, tail, mode), head
    if x.data is None or mode != "constant" or not can_hold_data(tuple(result)):
        filled = fill if mode == "constant" else None
        return Tensor(
            result, x.dtype, extremes=_padded_extremes(facts, x, (*heads, *tails), filled)
        )
    return Tensor(result, x.dtype, _padded_data(x, constant_shape(tuple(result)), offsets, fill))


def _padded(facts: Facts, shape: Shape, axis: int, head: Dim, tail: Dim, mode: str) -> Dim:
    size = shape[axis]
    result = size + head + tail
    facts.require(ge(result, 0), "cropping leaves an axis of {}", result)
    if mode != "constant":
        kept, most = size + minimum(head, 0) + minimum(tail, 0), maximum(head, tail)
        fits = lt(most, kept) if mode == "reflect" else ge(kept, 1)
        reason = f"an axis of {{}} is too short to pad by {{}} in the mode {mode!r}"
        nothing_to_copy = [eq(other, 0) for index, other in enumerate(shape) if index != axis]
        facts.require(any_of(fits, le(most, 0), *nothing_to_copy), reason, kept, most)
    return result


def _padded_extremes(
    facts: Facts, x: Tensor, amounts: Dims, fill: Element | None
) -> index_ranges.Ends | None:
    """Those of `x` and of the `fill`, if there is one, as long as nothing is cropped."""
    if x.extremes is None or not all(facts.proves(ge(amount, 0)) for amount in amounts):
        return None
    if not isinstance(fill, (int, Expr)):
        return x.extremes if fill is None else None
    no_fill = all_of(*[eq(amount, 0) for amount in amounts])
    parts = [(x.extremes, index_ranges.is_empty(x.shape)), ((fill, fill), no_fill)]
    return index_ranges.union(facts, parts)


def _padded_data(
    x: Tensor, shape: Sequence[int], offsets: Sequence[Dim], fill: Element
) -> list[Element] | None:
    """The data of a padded tensor, in which `x` starts at `offsets`."""
    if (starts := constants(offsets)) is None:
        return None
    own = constant_shape(x.shape)
    placed = product(*[range(start, start + n) for start, n in zip(starts, own, strict=True)])
    items = dict(zip(placed, x.data or (), strict=True))
    return [items.get(position, fill) for position in product(*map(range, shape))]


def crop_or_pad(facts: Facts, x: Tensor, shape: Vector, axes: Vector | None = None) -> Tensor:
    """`x` cropped or padded to new sizes on some axes, or on all."""
    wanted = sizes(facts, shape)
    if x.shape is None:
        return Tensor(wanted if axes is None else None, x.dtype)
    if (listed := range(len(x.shape)) if axes is None else constants(axes)) is None:
        return Tensor((UNKNOWN,) * len(x.shape), x.dtype)
    chosen = axis_indices(listed, len(x.shape))
    if wanted is not None and len(wanted) != len(chosen):
        raise ShapeError(f"there are {len(wanted)} sizes for {len(chosen)} axes")
    new = dict(zip(chosen, wanted or (UNKNOWN,) * len(chosen), strict=True))
    return Tensor([new.get(axis, size) for axis, size in enumerate(x.shape)], x.dtype)
