"""The least and the greatest element of a tensor of indices, through the operators that make it.

A gather requires both to be in range, so each must be an element, and not just a bound. Where it
takes the order of the elements to know them, as for a slice, they are known only for an arithmetic
progression, which a tensor's `step` marks. Comparing one with a number cuts it in two, so
`where(i < 4, i, 0)` is known too.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from shapesym.dims import UNKNOWN, Dim, Truth, any_of, eq, ge, maximum, minimum, product, select
from shapesym.facts import Facts
from shapesym.ops.operands import extremes_of, long_axes, rearranged
from shapesym.ops.scalar.arithmetic import truth
from shapesym.values import Shape, Tensor

Ends = tuple[Dim, Dim]


def only_value(x: Tensor) -> Dim:
    """The integer that every element is, if they are all one."""
    ends = extremes_of(x)
    return ends[0] if ends and ends[0] == ends[1] else UNKNOWN


def is_empty(shape: Shape | None) -> Truth:
    return UNKNOWN if shape is None else any_of(*[eq(size, 0) for size in shape])


def progression(shape: Shape, dtype: str | None, first: Dim, step: int) -> Tensor:
    """`first, first + step, ...` along the one axis of a shape that is not 1."""
    (count,) = long_axes(shape) or (1,)
    last = first + (count - 1) * step
    return Tensor(shape, dtype, extremes=(first, last) if step > 0 else (last, first), step=step)


def sliced(x: Tensor, shape: Shape, runs: Sequence[tuple[Dim, Dim]]) -> Tensor:
    """The part of `x` that has a shape, and a first index and a stride on each axis."""
    if x.extremes is None or x.shape is None:
        return Tensor(shape, x.dtype)
    low, high = x.extremes
    if low == high:
        return Tensor(shape, x.dtype, extremes=x.extremes)
    along = [run for run, size in zip(runs, x.shape, strict=True) if size != 1]
    start, stride = along[0] if along else (0, 1)
    if x.step is None or len(long_axes(shape)) > 1 or not isinstance(stride, int):
        return Tensor(shape, x.dtype)
    return progression(shape, x.dtype, element_of(x, start), stride * x.step)


def element_of(x: Tensor, position: Dim) -> Dim:
    """An element of a progression, or of a tensor whose elements are all one."""
    low, high = extremes_of(x) or (UNKNOWN, UNKNOWN)
    if x.step is None:
        return low if low == high else UNKNOWN
    return (low if x.step > 0 else high) + position * x.step


def summed(result: Tensor, a: Tensor, b: Tensor, sign: int) -> Tensor:
    """`result`, which is `a + sign*b`. Two progressions along one axis give another."""
    if not (a.step and b.step and a.shape and a.shape == b.shape and result.dtype == "int64"):
        return result
    first = element_of(a, 0) + sign * element_of(b, 0)
    return progression(a.shape, result.dtype, first, a.step + sign * b.step)


def complement(mask: Tensor) -> Tensor:
    """`not mask`, for one that has a count."""
    count = UNKNOWN if mask.true_count is None else product(mask.shape or ()) - mask.true_count
    return Tensor(mask.shape, mask.dtype, step=mask.step and -mask.step, true_count=count)


def compared(result: Tensor, a: Tensor, b: Tensor) -> Tensor:
    """`result`, which is `a < b`. For `[0, 2, 4, ...]` and 5, its first `min(n, 3)` are true."""
    x, bound = (a, only_value(b)) if a.step else (b, only_value(a))
    if not x.step or not x.extremes or result.data or bound is UNKNOWN:
        return result
    if not result.shape or long_axes(result.shape) != long_axes(x.shape):
        return result
    room = bound - x.extremes[0] if x is a else x.extremes[1] - bound
    count = minimum(maximum(-(-room // abs(x.step)), 0), product(result.shape))
    turns_false = (x.step > 0) == (x is a)
    return Tensor(result.shape, result.dtype, step=-1 if turns_false else 1, true_count=count)


def chosen(facts: Facts, result: Tensor, test: Tensor, a: Tensor, b: Tensor) -> Tensor:
    """`result`, which is `where(test, a, b)`."""
    left, right = extremes_of(a), extremes_of(b)
    if result.data or left is None or right is None:
        return result
    if test.data and len(set(test.data)) == 1 and test.data[0] is not UNKNOWN:
        ends = [select(truth(test.data[0]), *pair) for pair in zip(left, right, strict=True)]
        return Tensor(result.shape, result.dtype, extremes=ends)
    if a == b and (a.step or left[0] == left[1]):
        return rearranged(a, result.shape, None)
    if (
        not test.step
        or test.true_count is None
        or any(x.step and x.shape != test.shape for x in (a, b))
    ):
        return result
    length = product(test.shape or ())
    head, tail, cut = (a, b, test.true_count) if test.step < 0 else (b, a, length - test.true_count)
    if long_axes(result.shape) != long_axes(test.shape):
        return result
    parts = [(_run(head, 0, cut), eq(cut, 0)), (_run(tail, cut, length), eq(cut, length))]
    return Tensor(result.shape, result.dtype, extremes=union(facts, parts))


def _run(x: Tensor, start: Dim, stop: Dim) -> Ends:
    first, last = element_of(x, start), element_of(x, stop - 1)
    return (last, first) if (x.step or 0) < 0 else (first, last)


def union(facts: Facts, parts: Sequence[tuple[Ends | None, Truth]]) -> Ends | None:
    """The extremes of several tensors together, from those of each and when it is empty."""
    (whole, none_yet), *others = parts
    for ends, empty in others:
        if whole is None or ends is None:
            return None
        both = minimum(whole[0], ends[0]), maximum(whole[1], ends[1])
        low, high = (
            facts.simplify(select(none_yet, new, select(empty, old, either)))
            for old, new, either in zip(whole, ends, both, strict=True)
        )
        whole, none_yet = (low, high), none_yet & empty
    return whole


def mapped(result: Tensor, x: Tensor, rising: Callable[[Dim], Any]) -> Tensor:
    """`result`, whose elements are those of `x` under a function that never falls."""
    if result.data or x.extremes is None:
        return result
    return Tensor(result.shape, result.dtype, extremes=[rising(end) for end in x.extremes])


def wrapped(facts: Facts, result: Tensor, x: Tensor, divisor: Tensor) -> Tensor:
    """`result`, which is `x % divisor`. Consecutive integers that wrap around reach both ends."""
    modulus = only_value(divisor)
    if result.data or x.extremes is None or not facts.proves(ge(modulus, 0)):
        return result
    facts.require(any_of(ge(modulus, 1), is_empty(result.shape)), "an integer is divided by 0")
    (low, high), modulus = x.extremes, facts.simplify(maximum(modulus, 1))
    stays = facts.simplify(eq(low // modulus, high // modulus))
    if x.step not in (1, -1) and not facts.proves(stays):
        return result
    ends = select(stays, low % modulus, 0), select(stays, high % modulus, modulus - 1)
    return Tensor(result.shape, result.dtype, extremes=ends)
