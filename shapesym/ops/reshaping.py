"""Reshape, whose target may hold one -1, zeros that copy, and sizes that only a run can tell."""

from __future__ import annotations

from collections.abc import Hashable
from itertools import zip_longest

from shapesym.dims import UNKNOWN, Dim, Expr, all_of, any_of, eq, ge, maximum, product, select
from shapesym.errors import ShapeError
from shapesym.facts import Facts
from shapesym.ops.movement import rearranged
from shapesym.ops.operands import Vector, integers
from shapesym.values import Shape, Tensor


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
    if x.shape is not None and not balanced and _without_shared(x.shape, shape) != ([], []):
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
    if not facts.proves(ge(size, 0)) and not _assume_filled(facts, x, size):
        return UNKNOWN
    if allow_zero:
        return size
    if x.shape is not None and axis >= len(x.shape):
        facts.require(ge(size, 1), f"the target's 0 has no axis {axis} to copy")
        return size
    copied = UNKNOWN if x.shape is None else x.shape[axis]
    if size == 0:
        return copied
    if size == copied or facts.proves(ge(size, 1)):
        return size
    if facts.proves(any_of(ge(size, 1), eq(copied, 0))) or _assume_filled(facts, x, size):
        return size
    # Copying is no option if it would fill a tensor that has no elements.
    others = [ge(other, 1) for index, other in enumerate(wanted) if index != axis]
    if x.shape is not None and facts.proves(
        any_of(ge(size, 1), all_of(eq(product(x.shape), 0), *others))
    ):
        return size
    return select(eq(size, 0), copied, size)


def _assume_filled(facts: Facts, x: Tensor, size: Dim) -> bool:
    """Assume an entry to be positive, if it is whenever nothing is empty."""
    if not isinstance(size, Expr):
        return False
    is_empty = [eq(length, 0) for length in (*size.symbols, *(x.shape or ()))]
    return facts.proves(any_of(ge(size, 1), *is_empty)) and facts.try_assume(ge(size, 1))


def _by_cases(facts: Facts, x: Tensor, wanted: Shape, allow_zero: bool) -> list[Dim] | None:
    """The shape for a target whose entries are -1 at some sizes and not at others."""
    assert x.shape is not None
    symbols = [s for size in wanted if isinstance(size, Expr) for s in size.symbols]
    if UNKNOWN in (*wanted, *x.shape) or not all(map(facts.symbols.is_input_size, symbols)):
        return None
    sources = () if allow_zero else x.shape
    literal = [
        size if source is None else facts.simplify(select(eq(size, 0), source, size))
        for size, source in zip_longest(wanted, sources[: len(wanted)])
    ]
    shape = []
    for axis, size in enumerate(literal):
        have, taken = map(product, _without_shared(x.shape, literal[:axis] + literal[axis + 1 :]))
        rest = have // maximum(taken, 1)
        shape.append(facts.simplify(select(eq(wanted[axis], -1), rest, size)))
    return shape


def _rest(facts: Facts, shape: Shape, given: list[Dim], is_inferred: bool) -> Dim:
    """The size that makes `given` as large as `shape`."""
    for size in given:
        if is_inferred:
            facts.require(ge(size, 1), "-1 says nothing beside a size of {}", size)
        elif not facts.proves(ge(size, 1)):
            return UNKNOWN
    have, taken = map(product, _without_shared(shape, given))
    facts.require(eq(have % taken, 0), "{} elements do not divide into groups of {}", have, taken)
    return facts.simplify(have // taken)


def _without_shared(a: Shape, b: list[Dim]) -> tuple[list[Dim], list[Dim]]:
    left, right = [], [size for size in b if size != 1]
    for size in a:
        if size in right and size is not UNKNOWN:
            right.remove(size)
        elif size != 1:
            left.append(size)
    return left, right
