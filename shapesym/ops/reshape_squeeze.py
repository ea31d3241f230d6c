"""Operators that regroup axes and keep the order of the elements: reshape, squeeze, flatten."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from itertools import zip_longest

from shapesym.dims import UNKNOWN, Dim, Expr, all_of, any_of, eq, ge, maximum, product, select
from shapesym.dims.nodes import Broadcast
from shapesym.errors import ShapeError
from shapesym.facts import Facts
from shapesym.limits import MAX_ALTERNATIVES
from shapesym.ops.operands import (
    Dims,
    Vector,
    axis_index,
    axis_indices,
    constants,
    integers,
    rearranged,
    require_multiple,
    require_shape,
    sizes,
)
from shapesym.values import Shape, Tensor
from shapesym.values.cases import guarded_by

Groups = Sequence[Sequence[int]]


def reshape(facts: Facts, x: Tensor, target: Vector, allow_zero: bool = False) -> Tensor:
    """`x` with another shape and as many elements.

    One -1 in `target` stands for what is left. A 0 copies the size of `x` on that axis, unless
    `allow_zero` makes it a size.
    """
    wanted = integers(target)
    name = target.data_name if isinstance(target, Tensor) else None
    if wanted is None:
        key = _key(x, name, allow_zero)
        return Tensor(None, x.dtype, shape_name=None if key is None else facts.fresh(key=key))
    if wanted.count(-1) > 1:
        raise ShapeError("the target has more than one -1")
    shape = [_size(facts, x, wanted, axis, allow_zero) for axis in range(len(wanted))]
    open_axes = [axis for axis, size in enumerate(shape) if size is UNKNOWN]
    if x.shape is not None and len(open_axes) == 1:
        (axis,) = open_axes
        shape[axis] = _rest(facts, x.shape, shape[:axis] + shape[axis + 1 :], wanted[axis] == -1)
    balanced = bool(open_axes) and UNKNOWN not in shape
    if x.shape is not None and UNKNOWN in shape and -1 not in wanted:
        shape = _by_cases(facts, x, wanted, allow_zero) or shape
    key = _key(x, name if UNKNOWN in wanted else wanted, allow_zero)
    if key is not None:
        shape = [facts.fresh(key=(key, i)) if s is UNKNOWN else s for i, s in enumerate(shape)]
    if x.shape is not None and not balanced and without_shared(x.shape, shape) != ([], []):
        counts = product(x.shape), product(shape)
        facts.require(eq(*counts), "cannot reshape {} elements into {}", *counts)
    same_count = x.data is not None and product(shape) == len(x.data)
    return rearranged(x, tuple(shape), x.data if same_count else None)


def _key(x: Tensor, target: Hashable, allow_zero: bool) -> Hashable:
    """What the result's shape is a function of; None if part of that has no name."""
    source = x.shape_name if x.shape is None else None if UNKNOWN in x.shape else x.shape
    if source is None or target is None:
        return None
    # Without zeros that copy, a -1 is all that looks at `x`, and it sees only the count.
    return "reshape", product(x.shape) if allow_zero and x.shape else source, target, allow_zero


def _size(facts: Facts, x: Tensor, wanted: Shape, axis: int, allow_zero: bool) -> Dim:
    """What one entry of the target means; `UNKNOWN` if it is or may be -1."""
    size = wanted[axis]
    if isinstance(size, int) and size > 0:
        return size
    facts.require(ge(size, 0 if size != -1 and -1 in wanted else -1), "the target has {}", size)
    if not facts.proves(ge(size, 0)) and not _assume_non_empty(facts, x, size):
        return UNKNOWN
    if allow_zero:
        return size
    if x.shape is not None and axis >= len(x.shape):
        facts.require(ge(size, 1), f"the target's 0 has no axis {axis} to copy")
        return size
    copied = UNKNOWN if x.shape is None else x.shape[axis]
    if size == 0:
        return copied
    would_copy_zero = size == copied or (type(copied) is Broadcast and size in copied.args)
    if would_copy_zero or facts.proves(ge(size, 1)):
        return size
    if facts.proves(any_of(ge(size, 1), eq(copied, 0))) or _assume_non_empty(facts, x, size):
        return size
    # Copying is not an option if it would fill a tensor that has no elements.
    others = [ge(other, 1) for index, other in enumerate(wanted) if index != axis]
    if x.shape is not None and facts.proves(
        any_of(ge(size, 1), all_of(eq(product(x.shape), 0), *others))
    ):
        return size
    return select(eq(size, 0), copied, size)


def _assume_non_empty(facts: Facts, x: Tensor, size: Dim) -> bool:
    """Assume an entry to be positive, if it is whenever nothing is empty."""
    if not isinstance(size, Expr):
        return False
    is_empty = [eq(length, 0) for length in (*size.symbols, *(x.shape or ()))]
    return facts.proves(any_of(ge(size, 1), *is_empty)) and facts.try_assume(ge(size, 1))


def _by_cases(facts: Facts, x: Tensor, wanted: Shape, allow_zero: bool) -> list[Dim] | None:
    """The shape for a target whose entries are -1 at some sizes and not at others."""
    assert x.shape is not None
    symbols = [s for size in wanted if isinstance(size, Expr) for s in size.symbols]
    if UNKNOWN in (*wanted, *x.shape) or not all(map(facts.is_input, symbols)):
        return None
    sources = () if allow_zero else x.shape
    literal = [
        size if source is None else facts.simplify(select(eq(size, 0), source, size))
        for size, source in zip_longest(wanted, sources[: len(wanted)])
    ]
    shape = []
    for axis, size in enumerate(literal):
        have, taken = map(product, without_shared(x.shape, literal[:axis] + literal[axis + 1 :]))
        rest = have // maximum(taken, 1)
        shape.append(facts.simplify(select(eq(wanted[axis], -1), rest, size)))
    return shape


def _rest(facts: Facts, shape: Shape, given: list[Dim], is_inferred: bool) -> Dim:
    """The size that makes `given` as large as `shape`."""
    for size in given:
        if is_inferred:
            facts.require(ge(size, 1), "cannot infer -1 in the target: another dim is {}", size)
        elif not facts.proves(ge(size, 1)):
            return UNKNOWN
    have, taken = map(product, without_shared(shape, given))
    reason = "{} elements do not divide into groups of {}"
    return facts.simplify(require_multiple(facts, have, taken, reason))


def without_shared(a: Shape, b: list[Dim]) -> tuple[list[Dim], list[Dim]]:
    """Two lists of factors, with ones dropped and common factors cancelled."""
    left, right = [], [size for size in b if size != 1]
    for size in a:
        if size in right and size is not UNKNOWN:
            right.remove(size)
        elif size != 1:
            left.append(size)
    return left, right


def unsqueeze(facts: Facts, x: Tensor, axes: Vector) -> Tensor:
    """Insert axes of size 1, at positions in the result."""
    listed, chosen = integers(axes), constants(axes)
    if x.shape is None or listed is None:
        return rearranged(x, None, None)
    rank = len(x.shape) + len(listed)
    if chosen is None:
        all_ones = all(size == 1 for size in x.shape)
        return rearranged(x, (1 if all_ones else UNKNOWN,) * rank, x.data)
    shape = list(x.shape)
    for axis in sorted(axis_indices(chosen, rank)):
        shape.insert(axis, 1)
    return rearranged(x, tuple(shape), x.data)


def squeeze(facts: Facts, x: Tensor, axes: Vector | None = None) -> Tensor:
    """Remove axes, which must have size 1; without `axes`, all that have."""
    if x.shape is None:
        return rearranged(x, None, None)
    if axes is None:
        return _without_ones(facts, x, x.shape, range(len(x.shape)))
    if (chosen := constants(axes)) is None:
        listed = integers(axes)
        one_axis = listed is not None and len(listed) == 1  # more could repeat each other
        return rearranged(x, (UNKNOWN,) * (len(x.shape) - 1) if one_axis else None, None)
    removed = {axis_index(axis, len(x.shape)) for axis in chosen}
    for axis in sorted(removed):
        facts.require_equal(x.shape[axis], 1, f"axis {axis} has size {{}}, not {{}}")
    return rearranged(
        x, tuple([s for axis, s in enumerate(x.shape) if axis not in removed]), x.data
    )


def _without_ones(facts: Facts, x: Tensor, shape: Shape, axes: Sequence[int]) -> Tensor:
    """Remove those of some axes that have size 1, with two cases for each size that may have."""
    is_one = {shape[axis]: facts.decide(eq(shape[axis], 1)) for axis in axes}
    undecided = [size for size, one in is_one.items() if one is None]

    def given(ones: list[Dim], rest: list[Dim]) -> Tensor | None:
        if not rest:
            kept = [size for axis, size in enumerate(shape) if axis not in axes or size not in ones]
            return rearranged(x, tuple(kept), x.data)
        size, *others = rest
        sides = given([*ones, size], others), given(ones, others)
        return guarded_by(eq(size, 1), *(side or UNKNOWN for side in sides))

    found = None
    if 2 ** len(undecided) <= MAX_ALTERNATIVES:
        found = given([size for size, one in is_one.items() if one], undecided)
    return found or rearranged(x, None, None)


def flatten(facts: Facts, x: Tensor, axis: int = 1) -> Tensor:
    """A matrix whose rows are the axes before `axis`."""
    if x.shape is None:
        return rearranged(x, (UNKNOWN if axis else 1, UNKNOWN), None)
    cut = axis if axis == len(x.shape) else axis_index(axis, len(x.shape))
    return rearranged(x, (product(x.shape[:cut]), product(x.shape[cut:])), x.data)


def squeeze_ones(facts: Facts, x: Tensor, axes: Sequence[int] | None = None) -> Tensor:
    """Remove those of some axes that have size 1. If one may or may not, the result has cases."""
    if not x.shape or axes is None:
        return squeeze(facts, x)
    return _without_ones(facts, x, x.shape, axis_indices(axes, len(x.shape)))


def at_least_rank(facts: Facts, x: Tensor, rank: int) -> Tensor:
    """`x` with leading axes of size 1, until it has at least a rank."""
    return unsqueeze(facts, x, range(rank - (x.rank or 0)))


def merge_axes(facts: Facts, x: Tensor, first: int = 0, last: int = -1) -> Tensor:
    """One axis in place of those from `first` to `last`. A scalar becomes a vector."""
    if x.shape is None:
        return Tensor([UNKNOWN] if (first, last) == (0, -1) else None, x.dtype)
    shape = x.shape or (1,)
    start, end = axis_index(first, len(shape)), axis_index(last, len(shape)) + 1
    if start >= end:
        raise ShapeError(f"the axis {first} comes after the axis {last}")
    return rearranged(x, (*shape[:start], product(shape[start:end]), *shape[end:]), x.data)


def split_axis(facts: Facts, x: Tensor, axis: int, parts: Sequence[Dim]) -> Tensor:
    """Several axes in place of one. One -1 stands for what is left."""
    if x.shape is None:
        return Tensor(None, x.dtype)
    axis = axis_index(axis, len(x.shape))
    inner = reshape(facts, Tensor([x.shape[axis]]), parts, allow_zero=True).shape or ()
    return rearranged(x, (*x.shape[:axis], *inner, *x.shape[axis + 1 :]), x.data)


def _merged(shape: Shape, groups: Groups) -> Shape:
    if groups and [axis for group in groups for axis in group] != list(range(len(shape))):
        raise ShapeError(f"the groups do not list the {len(shape)} axes in order")
    return tuple(product([shape[axis] for axis in group]) for group in groups)


def collapse_axes(facts: Facts, x: Tensor, groups: Groups) -> Tensor:
    """Each group of neighbouring axes as one. With no group, the one element as a scalar."""
    if x.shape is None:
        return Tensor((UNKNOWN,) * len(groups), x.dtype)
    if not groups:
        require_shape(facts, x, (1,) * len(x.shape), "the operand")
    return rearranged(x, _merged(x.shape, groups), x.data)


def expand_axes(facts: Facts, x: Tensor, groups: Groups, target: Dims) -> Tensor:
    """The tensor of the shape `target` that `collapse_axes` turns into `x`."""
    whole = Tensor(sizes(facts, target), x.dtype)
    require_shape(facts, x, collapse_axes(facts, whole, groups).shape or (), "the operand")
    return rearranged(x, whole.shape, x.data)
