"""Operators whose result has a size that only a run can tell: nonzero, compress, unique and NMS."""

from __future__ import annotations

import itertools

from shapesym.dims import (
    FALSE,
    TRUE,
    UNKNOWN,
    Dim,
    Truth,
    all_of,
    ge,
    lt,
    maximum,
    minimum,
    product,
    select,
    total,
)
from shapesym.facts import Facts
from shapesym.ops.gather_scatter import gather
from shapesym.ops.operands import (
    Vector,
    axis_index,
    can_hold_data,
    constant_shape,
    constants,
    ranked,
    scalar,
    with_size,
)
from shapesym.ops.scalar import arithmetic
from shapesym.values import Tensor

# A count is written as a formula if no more elements than this depend on sizes.
_MAX_UNDECIDED = 8


def _truths(facts: Facts, x: Tensor) -> list[Truth] | None:
    """For each element of a small tensor, the condition that it is not zero."""
    if (items := x.elements) is None:
        return None
    tests = [arithmetic.truth(arithmetic.cast(facts, item, "bool")) for item in items]
    return [facts.simplify(test) for test in tests]


def _count(facts: Facts, truths: list[Truth] | None, most: Dim) -> Dim:
    if truths is None:
        return _between(facts, 0, most)
    low, high = truths.count(TRUE), len(truths) - truths.count(FALSE)
    if UNKNOWN in truths or high - low > _MAX_UNDECIDED:
        return _between(facts, low, high)
    return total([select(test, 1, 0) for test in truths])


def _between(facts: Facts, low: Dim, high: Dim) -> Dim:
    return low if low == high and low is not UNKNOWN else facts.fresh(low, high)


def _is_decided(truths: list[Truth]) -> bool:
    return all(test is TRUE or test is FALSE for test in truths)


def nonzero(facts: Facts, x: Tensor) -> Tensor:
    """The indices of the elements that are not zero, with a row for each axis."""
    if x.shape is None:
        return Tensor((UNKNOWN, facts.fresh()), "int64")
    if x.true_count is not None:
        return Tensor((len(x.shape), x.true_count), "int64")
    truths = _truths(facts, x)
    if truths is None and x.extremes and facts.proves(ge(x.extremes[0], 1)):
        # Opsets without Range count this way.
        count = product(x.shape)
        ends = (0, count - 1) if len(x.shape) == 1 else None
        return Tensor((len(x.shape), count), "int64", extremes=ends, step=1)
    shape = (len(x.shape), _count(facts, truths, product(x.shape)))
    if truths is None or not _is_decided(truths) or not can_hold_data(shape):
        return Tensor(shape, "int64")
    positions = itertools.product(*map(range, constant_shape(x.shape)))
    found = [position for position, test in zip(positions, truths, strict=True) if test is TRUE]
    return Tensor(shape, "int64", itertools.chain(*zip(*found, strict=True)))


def _flat(x: Tensor) -> Tensor:
    return Tensor((UNKNOWN if x.shape is None else product(x.shape),), x.dtype, x.data)


def compress(facts: Facts, x: Tensor, mask: Tensor, axis: int | None = None) -> Tensor:
    """The slices along an axis, or the flat elements, where a mask of any length is true."""
    (length,) = ranked(mask, 1, "the condition")
    if axis is None:
        x, axis = _flat(x), 0
    if x.shape is None:
        return Tensor(None, x.dtype)
    axis = axis_index(axis, len(x.shape))
    size, truths = x.shape[axis], _truths(facts, mask)
    if mask.true_count is not None and facts.proves(ge(size, length)):
        return Tensor(with_size(x.shape, axis, mask.true_count), x.dtype)
    if truths is not None:
        truths = [facts.simplify(all_of(test, lt(i, size))) for i, test in enumerate(truths)]
    if truths is not None and _is_decided(truths):
        indices = [index for index, test in enumerate(truths) if test is TRUE]
        return gather(facts, x, Tensor([len(indices)], "int64", indices), axis)
    limits = [limit for limit in (size, length) if limit is not UNKNOWN] or [UNKNOWN]
    count = _count(facts, truths, minimum(*limits))
    return Tensor(with_size(x.shape, axis, count), x.dtype)


def unique(facts: Facts, x: Tensor, axis: int | None = None) -> tuple[Tensor, ...]:
    """The distinct slices or flat elements, their first indices, the inverse, and their counts."""
    if axis is None:
        x, axis = _flat(x), 0
    if x.shape is None:
        each = Tensor([facts.fresh()], "int64")
        return Tensor(None, x.dtype), each, Tensor([UNKNOWN], "int64"), each
    axis = axis_index(axis, len(x.shape))
    size = x.shape[axis]
    items = constants(x) if len(x.shape) == 1 else None
    low = 0 if size is UNKNOWN else minimum(size, 1)
    count = _between(facts, low, size) if items is None else len(set(items))
    each = Tensor([count], "int64")
    return Tensor(with_size(x.shape, axis, count), x.dtype), each, Tensor([size], "int64"), each


def non_max_suppression(facts: Facts, boxes: Tensor, scores: Tensor, per_class: Vector) -> Tensor:
    """A row `[batch, class, box]` for each box that is kept, of at most `per_class` a class."""
    batch, count, corners = ranked(boxes, 3, "the boxes")
    scored_batch, classes, scored = ranked(scores, 3, "the scores")
    facts.require_equal(corners, 4, "a box has {} numbers, not {}")
    batch = facts.require_equal(
        batch, scored_batch, "there are {} batches of boxes and {} of scores"
    )
    count = facts.require_equal(count, scored, "there are {} boxes, but {} scores")
    limit = scalar(per_class)
    most = count if limit is UNKNOWN else minimum(count, maximum(limit, 0))
    return Tensor((_between(facts, 0, batch * classes * most), 3), "int64")
