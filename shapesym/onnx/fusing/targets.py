"""Constant operands that mean the same as computed ones, given the shape that they apply to."""

from __future__ import annotations

from collections.abc import Sequence

from shapesym.dims import Dim, ge
from shapesym.facts import Facts
from shapesym.values import Shape


def reshape_target(facts: Facts, before: Shape, after: Shape) -> list[int] | None:
    """Numbers, 0 to copy a size and one -1, which give `after` without `allowzero`."""
    target = []
    for axis, size in enumerate(after):
        if isinstance(size, int) and size > 0:
            target.append(size)
        else:
            target.append(0 if axis < len(before) and facts.equal(size, before[axis]) else -1)
    if -1 not in target:
        return target
    # Beside a size of 0, a -1 says nothing.
    others = [size for size, entry in zip(after, target, strict=True) if entry == 0]
    is_settled = target.count(-1) == 1 and all(facts.proves(ge(size, 1)) for size in others)
    return target if is_settled else None


def expand_target(facts: Facts, before: Shape, after: Shape) -> list[int] | None:
    """Numbers, and 1 to keep a size, which broadcast `before` to `after`."""
    padded: Sequence[Dim] = (1,) * (len(after) - len(before)) + before
    target = []
    for old, new in zip(padded, after, strict=True):
        if not isinstance(new, int) and not facts.equal(old, new):
            return None
        target.append(new if isinstance(new, int) else 1)
    return target
