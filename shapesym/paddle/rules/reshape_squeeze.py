"""Operators that regroup axes: reshape, flatten, squeeze and unsqueeze."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from shapesym import UNKNOWN, Dim, Facts, Tensor, any_of, eq, ge, ops, select
from shapesym.paddle.rules.common import emptiness, table
from shapesym.rules import (
    FALSE,
    Shape,
    axis_index,
    axis_size,
    constants,
    integers,
    product,
    require_multiple,
)

rules = table({
    "flatten": lambda facts, x, *, start_axis, stop_axis: ops.merge_axes(
        facts, x, start_axis, stop_axis
    ),
})  # fmt: skip


@rules.rule("reshape")
def reshape(facts: Facts, x: Tensor, shape: Tensor) -> Tensor:
    """A 0 copies a size of `x`, unless `x` is empty: then it is a size, and -1 ignores it.

    So `[3, 0, 4]` becomes `[3, 0, 2, 2]` with the target `[3, 0, -1, 2]`.
    """
    target = integers(shape)
    if target is None or x.shape is None:
        return Tensor(
            target and [n if facts.proves(ge(n, 1)) else UNKNOWN for n in target], x.dtype
        )
    given = [size for size in target if size != -1]
    if all(facts.proves(ge(size, 1)) for size in given):
        return ops.reshape(facts, x, target)
    if (is_empty := emptiness(facts, *x.shape)) is FALSE:
        return ops.reshape(facts, x, target)
    if not all(facts.proves(ge(size, 0)) for size in given):
        return Tensor([n if facts.proves(ge(n, 1)) else UNKNOWN for n in target], x.dtype)
    sizes = list(target)
    for axis, (size, copied) in enumerate(zip(target, x.shape, strict=False)):
        if size != -1 and not facts.proves(any_of(ge(size, 1), is_empty)):
            sizes[axis] = facts.simplify(select(any_of(ge(size, 1), is_empty), size, copied))
    if -1 not in sizes:
        return ops.reshape(facts, x, sizes, allow_zero=True)
    rest = _left_over(facts, x.shape, [size for size in sizes if size != -1])
    return Tensor([rest if size == -1 else size for size in sizes], x.dtype)


def _left_over(facts: Facts, shape: Shape, others: Sequence[Dim]) -> Dim:
    """What -1 stands for, if the other sizes that may be 0 are sizes of the operand too."""
    old, new = Counter(shape), Counter(others)
    divisor = product((new - old).elements())
    if UNKNOWN in others or not facts.proves(ge(divisor, 1)):
        return UNKNOWN
    return require_multiple(facts, product((old - new).elements()), divisor)


@rules.rule("squeeze")
def squeeze(facts: Facts, x: Tensor, axis: Tensor) -> Tensor:
    """An axis whose size is not 1 stays, though the rest of the program was built without it."""
    if (axes := constants(axis)) is None or x.shape is None:
        return Tensor(None, x.dtype)
    if not x.shape:
        return x
    for size in [axis_size(x, index) for index in axes]:
        if facts.decide(eq(size, 1)) is None:
            facts.try_assume(eq(size, 1))
    return ops.squeeze_ones(facts, x, sorted({axis_index(a, len(x.shape)) for a in axes}) or None)


@rules.rule("unsqueeze")
def unsqueeze(facts: Facts, x: Tensor, axis: Tensor) -> Tensor:
    """The axes are inserted one after another."""
    if (axes := integers(axis)) is None:
        return Tensor(None, x.dtype)
    for index in axes:
        x = ops.unsqueeze(facts, x, [index])
    return x
