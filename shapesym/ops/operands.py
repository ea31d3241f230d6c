"""Reading operands: what the operator families share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from shapesym.dims import UNKNOWN, Dim, DimLike, Expr, Unknown, dim, ge
from shapesym.errors import ShapeError
from shapesym.facts import Facts
from shapesym.values import Null, RankedTensorArray, Shape, Tensor, TensorList

# Integers that steer an operator, as an attribute or as an operand.
Vector: TypeAlias = Tensor | Sequence[DimLike] | DimLike
# Tensors as one operand: a tensor, a TensorList, or lists of those to any depth.
Tensors: TypeAlias = "Tensor | TensorList | Unknown | Sequence[Tensors]"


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
