"""Reading and checking operands: what the operator families share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any, TypeAlias, TypeVar, cast

from shapesym.dims import (
    FALSE,
    UNKNOWN,
    Dim,
    DimLike,
    Expr,
    Known,
    Truth,
    Unknown,
    all_of,
    any_of,
    dim,
    eq,
    ge,
    le,
    lt,
    maximum,
    minimum,
    product as count_of,
    symbols_in,
)
from shapesym.dims.polynomial import divide_exactly
from shapesym.dims.traversal import Substitution
from shapesym.errors import ShapeError
from shapesym.facts import Facts
from shapesym.limits import MAX_DATA
from shapesym.values import Element, Null, RankedTensorArray, Shape, Tensor, TensorList
from shapesym.values.variants import constant_count

# Integers that steer an operator, as an attribute or as an operand.
Vector: TypeAlias = Tensor | Sequence[DimLike] | DimLike
# Tensors as one operand: a tensor, a TensorList, or lists of those to any depth.
Tensors: TypeAlias = "Tensor | TensorList | Unknown | Sequence[Tensors]"

Dims = Sequence[Dim]
T = TypeVar("T")

OUT_OF_RANGE = "the index {} is out of range for the size {}"


def integers(vector: Vector) -> tuple[Dim, ...] | None:
    """The elements of a vector, some perhaps `UNKNOWN`; None if even their number is."""
    if isinstance(vector, Tensor):
        items = vector.elements
        if items is None:
            return None
        return tuple([item if isinstance(item, (int, Expr)) else UNKNOWN for item in items])
    if isinstance(vector, Unknown):
        return None
    if isinstance(vector, Iterable) and not isinstance(vector, str):
        return tuple([UNKNOWN if item is None else dim(item) for item in vector])
    return (dim(vector),)


def constants(vector: Vector) -> tuple[int, ...] | None:
    """The elements of a vector, if all are constant."""
    items: Any = integers(vector)
    return items if items is not None and all(type(item) is int for item in items) else None


def scalar(vector: Vector) -> Dim:
    """The one element of a vector."""
    items = integers(vector)
    if items is not None and len(items) != 1:
        raise ShapeError(f"expected one integer, but there are {len(items)}")
    return UNKNOWN if items is None else items[0]


def sizes(facts: Facts, vector: Vector) -> Shape | None:
    """A vector as a shape, of which no element may be negative."""
    items = integers(vector)
    for size in items or ():
        facts.require(ge(size, 0), "a size cannot be negative, but one is {}", size)
    return items


def axis_index(axis: int, rank: int) -> int:
    """An axis that may count from the end, as one that counts from the start."""
    if not -rank <= axis < rank:
        raise ShapeError(f"the axis {axis} is out of range for rank {rank}")
    return axis % rank


def axis_indices(axes: Iterable[int], rank: int) -> list[int]:
    """`axis_index` for several axes, which must all differ."""
    indices = [axis_index(axis, rank) for axis in axes]
    if len(set(indices)) < len(indices):
        raise ShapeError(f"the axes {indices} repeat an axis")
    return indices


def ranked(x: Tensor, rank: int, what: str = "the operand") -> Shape:
    """The shape of a tensor that must have a certain rank."""
    if x.shape is None:
        return (UNKNOWN,) * rank
    if len(x.shape) != rank:
        raise ShapeError(f"{what} must have rank {rank}, not {len(x.shape)}")
    return x.shape


def with_size(shape: Shape, axis: int, size: Dim) -> Shape:
    """A shape with another size on one axis, which counts from the start."""
    return (*shape[:axis], size, *shape[axis + 1 :])


def without_axes(shape: Sequence[T], axes: Iterable[int]) -> tuple[T, ...]:
    """The sizes of all axes but some, which may count from the end."""
    dropped = axis_indices(axes, len(shape))
    return tuple([size for axis, size in enumerate(shape) if axis not in dropped])


def axis_size(x: Tensor, axis: int) -> Dim:
    """The size of an axis that may count from the end."""
    return UNKNOWN if x.shape is None else x.shape[axis_index(axis, len(x.shape))]


def with_axis_size(x: Tensor, axis: int, size: Dim) -> Tensor:
    """A tensor like `x`, with another size on an axis that may count from the end."""
    if x.shape is None:
        return Tensor(None, x.dtype)
    return Tensor(with_size(x.shape, axis_index(axis, len(x.shape)), size), x.dtype)


def equal_shapes(facts: Facts, a: Shape | None, b: Shape | None) -> Shape | None:
    """Require two shapes to be the same, and return what is then known of it."""
    if a is None or b is None or a == b:
        return b if a is None else a
    if len(a) != len(b):
        raise ShapeError(f"the ranks {len(a)} and {len(b)} differ")
    return tuple(map(facts.require_equal, a, b))


def shared_dtype(*tensors: Tensor | RankedTensorArray) -> str | None:
    """The dtype of operands that must all have the same one."""
    found = None
    for tensor in tensors:
        if found is None:
            found = tensor.dtype
        elif tensor.dtype not in (None, found):
            raise ShapeError(f"the dtypes {found} and {tensor.dtype} differ")
    return found


def flat_tensors(tensors: Tensors) -> list[Tensor] | None:
    """Every tensor of an operand, in order; None if their number is not known."""
    if isinstance(tensors, Tensor):
        return [tensors]
    if isinstance(tensors, TensorList):
        return list(tensors.items)
    if tensors is None or isinstance(tensors, Null):
        return []
    if isinstance(tensors, (Unknown, RankedTensorArray)):
        return None
    parts = [flat_tensors(item) for item in tensors]
    return None if None in parts else [tensor for part in parts for tensor in part or ()]


def require_multiple(
    facts: Facts, size: Dim, divisor: Dim, reason: str = "{} is not a multiple of {}"
) -> Dim:
    """Require `size` to be a multiple of a positive `divisor`, and return their quotient."""
    is_multiple = FALSE if isinstance(divisor, int) and divisor < 1 else eq(size % divisor, 0)
    facts.require(is_multiple, reason, size, divisor)
    return size // divisor


def require_index(
    facts: Facts,
    index: Dim,
    size: Dim,
    *,
    last: Dim | None = None,
    from_end: bool = False,
    unless: Truth = FALSE,
) -> None:
    """Require an index, or all from `index` to `last`, to be in range for a size.

    With `from_end`, a negative index counts from the end. `unless` says when none is used.
    """
    last = index if last is None else last
    facts.require(any_of(ge(index, -size if from_end else 0), unless), OUT_OF_RANGE, index, size)
    facts.require(any_of(lt(last, size), unless), OUT_OF_RANGE, last, size)


def require_shape(facts: Facts, x: Tensor | None, expected: Shape, what: str) -> Shape:
    """Require an operand, if present, to have a shape, and return what is then known of that."""
    if x is None or x.shape == expected:
        return expected
    pairs = enumerate(zip(ranked(x, len(expected), what), expected, strict=True))
    return tuple(
        facts.require_equal(size, wanted, f"axis {axis} of {what} has size {{}}, not {{}}")
        for axis, (size, wanted) in pairs
    )


def require_one_of(facts: Facts, size: Dim, choices: Shape, what: str) -> None:
    """Require a size to be one of several."""
    if size not in choices:
        reason = f"{what} is {{}}, not {' or '.join(['{}'] * len(choices))}"
        facts.require(any_of(*(eq(size, choice) for choice in choices)), reason, size, *choices)


def assume_at_most(facts: Facts, size: Dim, limit: int) -> bool:
    """Whether a size is within a large limit, which is assumed of the inputs if that will do.

    For `(h - 4) // 2` the assumption is `h <= limit`, and so it is for a fresh size of at most `h`.
    """
    if not isinstance(size, Expr):
        return isinstance(size, int) and size <= limit
    if facts.proves(within := le(size, limit)):
        return True
    bound: Dim = size
    while fresh := [symbol for symbol in symbols_in(bound) if symbol in facts.fresh_symbols]:
        highs: dict[Expr, Any] = {symbol: facts.fresh_symbols[symbol].high for symbol in fresh}
        if UNKNOWN in highs.values():
            return False
        bound = Substitution(highs)(bound)
    each_within = all_of(*[le(symbol, limit) for symbol in sorted(symbols_in(bound), key=str)])
    for choice in (each_within, le(bound, limit)):
        if facts.proves(any_of(~choice, within)) and facts.try_assume(choice):
            return True
    return False


def can_hold_data(shape: Shape | None) -> bool:
    """Whether a shape is constant and small enough for its elements to be tracked."""
    return 0 < (constant_count(shape) or 0) <= MAX_DATA


def constant_shape(shape: Shape | None) -> tuple[int, ...]:
    """The shape of a tensor that carries data, and so has only constant dims."""
    return cast(tuple[int, ...], shape)


def picked(x: Tensor, indices: Iterable[tuple[int, Iterable[int]]]) -> list[Element]:
    """Data for which each entry of `indices`, outermost first, runs over some axis of `x`."""
    assert x.data is not None
    shape = constant_shape(x.shape)
    offsets = [[i * (constant_count(shape[a + 1 :]) or 0) for i in run] for a, run in indices]
    return [x.data[sum(parts)] for parts in product(*offsets)]


def broadcast_elements(x: Tensor, shape: Shape) -> Sequence[Element]:
    """The elements of `x` when it is broadcast to a small shape."""
    count = constant_count(shape) or 0
    if x.data is None or len(x.data) in (1, count):
        return x.data * (count // len(x.data)) if x.data else (UNKNOWN,) * count
    own = constant_shape(x.shape)
    sizes = constant_shape(shape)[-len(own) :]
    inner = picked(x, enumerate([i % n for i in range(m)] for n, m in zip(own, sizes, strict=True)))
    return inner * (count // len(inner))


def extremes_of(x: Tensor) -> tuple[Known, Known] | None:
    """The least and the greatest element of an integer tensor, from its data if need be."""
    if x.data is None or not all(isinstance(item, (int, Expr)) for item in x.data):
        return x.extremes
    if all(type(item) is int for item in x.data):
        numbers = cast(tuple[int, ...], x.data)
        return min(numbers), max(numbers)
    items = cast(tuple[Known, ...], x.data)
    if len(items) == 1:
        return items[0], items[0]
    return cast(Known, minimum(*items)), cast(Known, maximum(*items))


def long_axes(shape: Shape | None) -> list[Dim]:
    """The sizes of a shape that are not 1."""
    return [size for size in shape or () if size != 1]


def rearranged(x: Tensor, shape: Shape | None, data: Iterable[Element] | None) -> Tensor:
    """A tensor that has every element of `x` equally often, and no other."""
    if data is not None and can_hold_data(shape):
        return Tensor(shape, x.dtype, data)
    step = x.step if x.step and shape and long_axes(shape) == long_axes(x.shape) else None
    if x.true_count is not None and shape is not None and x.shape is not None:
        after, before = count_of(shape), count_of(x.shape)
        is_known = UNKNOWN not in (after, before)
        times = divide_exactly(cast(Known, after), cast(Known, before)) if is_known else None
        count = None if times is None else times * x.true_count
        return Tensor(shape, x.dtype, step=step, true_count=count)
    return Tensor(shape, x.dtype, extremes=extremes_of(x), step=step)
