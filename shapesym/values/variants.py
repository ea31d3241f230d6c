"""The four variants of `ShapeOrData`. They are frozen, and equal values hash alike."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from itertools import zip_longest
from typing import Any, Generic, TypeAlias, TypeVar, final

from shapesym.dims import (
    TRUE,
    UNKNOWN,
    Condition,
    Dim,
    DimLike,
    Expr,
    Known,
    Symbol,
    Unknown,
    dim,
    select,
)
from shapesym.errors import InputError, ShapeError, ShapeLimitError
from shapesym.limits import MAX_DATA, MAX_RANK, MAX_SIZE_BITS
from shapesym.values.elements import INTEGER_RANGES, Element, element

T = TypeVar("T")
Shape: TypeAlias = tuple[Dim, ...]

_LARGEST_SIZE = 2**MAX_SIZE_BITS
_MAP = re.compile(r"map\(\w+, \w+\)")
_set = object.__setattr__


def as_shape(sizes: Iterable[DimLike]) -> Shape:
    """A shape from dims, integers and strings; None is an unknown dim."""
    if isinstance(sizes, (str, int, Expr)):
        raise TypeError(f"a shape is a sequence of dims, such as [{sizes!r}]")
    shape: tuple[Any, ...] = tuple(sizes)
    if len(shape) > MAX_RANK:
        raise ShapeLimitError(f"a rank of {len(shape)} is past the limit of {MAX_RANK}")
    for size in shape:
        if type(size) is int:
            if size < 0:
                raise ShapeError(f"a size cannot be negative, but one is {size}", (size,))
            if size > _LARGEST_SIZE:
                raise ShapeLimitError(f"a size is past the limit of 2**{MAX_SIZE_BITS}")
        elif size is not UNKNOWN and not isinstance(size, Expr):
            return as_shape([UNKNOWN if size is None else dim(size) for size in shape])
    return shape


def dtype_name(dtype: Any) -> str | None:
    """A dtype as NumPy names it, from that name or from a NumPy dtype or scalar type."""
    if dtype is None or isinstance(dtype, str):
        return dtype
    name = getattr(dtype, "name", None) or getattr(dtype, "__name__", None)
    if not isinstance(name, str):
        raise TypeError(f"a dtype is a name such as 'float32', not {dtype!r}")
    return name


def is_map(dtype: str | None) -> bool:
    """Whether a dtype is like `map(int64, float32)`. A map is a scalar of such a dtype."""
    return dtype is not None and _MAP.fullmatch(dtype) is not None


class Variant:
    """What the four variants share. `printing` attaches their `str` and `repr`."""

    __slots__ = ()


@final
@dataclass(frozen=True, slots=True, repr=False)
class Null(Variant):
    """No value: an absent operand or an empty optional."""

    def accept(self, visitor: Visitor[T]) -> T:
        return visitor.visit_null(self)


@final
@dataclass(frozen=True, slots=True, repr=False, init=False)
class Tensor(Variant):
    """A tensor. `shape` is None if the rank is unknown, and `dtype` if that is.

    `data` is the flat content of a small tensor with a constant shape. `extremes` stands in for
    it in a larger integer tensor: the least and the greatest element, if there are any.
    `columns` has that pair for each index of the last axis in turn, as index tuples need.
    `true_count` stands in for the data of a mask. With `step`, only one axis is not 1, and along it
    integers go from one extreme to the other by that much, or a mask turns true (1) or false (-1)
    once. An `optional` value may be absent.

    Where not even a length is known, a symbol keeps uses tied together: `data_name` names the
    content of a vector, and `shape_name` the vector that is this tensor's shape.

    Where a condition decides the rank, `cases` has each condition with the tensor that this then
    is. The first that holds counts, and the last is `TRUE`.
    """

    shape: Shape | None
    dtype: str | None
    data: tuple[Element, ...] | None
    extremes: tuple[Known, Known] | None
    columns: tuple[Known, ...] | None
    optional: bool
    shape_name: Symbol | None
    data_name: Symbol | None
    cases: tuple[Case, ...] | None
    step: int | None
    true_count: Known | None

    def __init__(
        self,
        shape: Iterable[DimLike] | None,
        dtype: Any = None,
        data: Iterable[Any] | None = None,
        *,
        extremes: Sequence[DimLike] | None = None,
        columns: Sequence[DimLike] | None = None,
        optional: bool = False,
        shape_name: Symbol | None = None,
        data_name: Symbol | None = None,
        cases: Iterable[Case] | None = None,
        step: int | None = None,
        true_count: Dim | None = None,
    ) -> None:
        sizes = None if shape is None else as_shape(shape)
        dtype = dtype_name(dtype)
        _set(self, "shape", sizes)
        _set(self, "dtype", dtype)
        _set(self, "data", None if data is None else _as_data(data, sizes, dtype))
        _set(self, "extremes", None if extremes is None else _all_known(extremes))
        _set(self, "columns", None if columns is None else _all_known(columns))
        _set(self, "optional", optional)
        _set(self, "shape_name", shape_name if shape is None else None)
        _set(self, "data_name", data_name)
        _set(self, "true_count", None if true_count is UNKNOWN else true_count)
        has_ends = step and (self.extremes or self.true_count is not None)
        _set(self, "step", step if has_ends else None)
        _set(self, "cases", None if cases is None else _fitting(tuple(cases), self))

    def __setstate__(self, state: Sequence[Any]) -> None:
        """A pickle of an earlier release lacks the last fields."""
        for field, item in zip_longest(fields(self), state):
            _set(self, field.name, item)

    @property
    def rank(self) -> int | None:
        return None if self.shape is None else len(self.shape)

    @property
    def elements(self) -> tuple[Element, ...] | None:
        """`data`, or as many unknowns; None unless the shape is constant and small."""
        if self.data is not None:
            return self.data
        count = constant_count(self.shape)
        return None if count is None or count > MAX_DATA else (UNKNOWN,) * count

    def like(self, dtype: str | None) -> Tensor:
        """A tensor of this shape with other content, as an elementwise operator gives."""
        if self.cases:
            cases = [(test, tensor.like(dtype)) for test, tensor in self.cases]
            return Tensor(self.shape, dtype, cases=cases)
        has_content = self.data or self.extremes or self.columns or self.data_name is not None
        if dtype == self.dtype and not has_content and self.true_count is None:
            return self
        return Tensor(self.shape, dtype, shape_name=self.shape_name)

    def accept(self, visitor: Visitor[T]) -> T:
        return visitor.visit_tensor(self)


Case: TypeAlias = tuple[Condition, Tensor]


def shape_by_cases(cases: Sequence[Case]) -> Shape | None:
    """The shape that is right in every case, if they have one rank."""
    *earlier, (_, last) = cases
    shape = last.shape
    for test, tensor in reversed(earlier):
        if shape is None or tensor.shape is None or len(shape) != len(tensor.shape):
            return None
        shape = tuple(select(test, a, b) for a, b in zip(tensor.shape, shape, strict=True))
    return shape


def _fitting(cases: tuple[Case, ...], whole: Tensor) -> tuple[Case, ...] | None:
    """The cases, unless they are of another tensor, as after `replace` with a new shape."""
    if len(cases) < 2 or cases[-1][0] is not TRUE:
        raise InputError("a tensor has two or more cases, of which the last has the condition TRUE")
    for test, tensor in cases:
        if not isinstance(test, Condition) or not isinstance(tensor, Tensor):
            raise TypeError(f"a case is a condition and a Tensor, not {(test, tensor)!r}")
        if tensor.shape is None or tensor.cases or tensor.optional:
            raise InputError(f"a case is a tensor of one known rank, not {tensor}")
    notes = whole.data, whole.extremes, whole.columns, whole.true_count
    names = whole.shape_name, whole.data_name
    if whole.optional or any(note is not None for note in (*notes, *names)):
        return None
    is_same_dtype = all(tensor.dtype == whole.dtype for _, tensor in cases)
    return cases if is_same_dtype and whole.shape == shape_by_cases(cases) else None


def constant_count(shape: Shape | None) -> int | None:
    """The element count of a shape whose dims are all constant."""
    if shape is None:
        return None
    count = 1
    for size in shape:
        if type(size) is not int:
            return None
        count *= size
    return count


def _all_known(sources: Sequence[DimLike]) -> Shape | None:
    dims = tuple(map(dim, sources))
    return None if UNKNOWN in dims else dims


def _as_data(
    data: Iterable[Any], shape: Shape | None, dtype: str | None
) -> tuple[Element, ...] | None:
    items = tuple(getattr(data, "flat", data))  # a NumPy array of any rank will do
    if len(items) != constant_count(shape):
        sizes = "of unknown rank" if shape is None else f"[{', '.join(map(str, shape))}]"
        raise InputError(f"{len(items)} elements of data do not fit the shape {sizes}")
    if len(items) > MAX_DATA or items.count(UNKNOWN) == len(items):
        return None
    if dtype in INTEGER_RANGES:
        for item in items:
            if type(item) is not int and not isinstance(item, Expr):
                break
        else:
            return items
    items = tuple([element(item, dtype) for item in items])
    return None if items.count(UNKNOWN) == len(items) else items


@final
@dataclass(frozen=True, slots=True, repr=False, init=False)
class TensorList(Variant):
    """A fixed number of tensors, each with its own shape."""

    items: tuple[Tensor, ...]
    optional: bool

    def __init__(self, items: Iterable[Tensor], *, optional: bool = False) -> None:
        _set(self, "items", tuple(items))
        _set(self, "optional", optional)
        for item in self.items:
            if not isinstance(item, Tensor):
                raise TypeError(f"a TensorList holds tensors, not {item!r}")

    def accept(self, visitor: Visitor[T]) -> T:
        return visitor.visit_list(self)


@final
@dataclass(frozen=True, slots=True, repr=False, init=False)
class RankedTensorArray(Variant):
    """A run-time number of tensors of one rank.

    Each dim of `shape_hint` is true of all elements; `?` may differ between them, and a hint of
    None lets the ranks differ too. A `blank` array has nothing written yet, and takes its hint
    from the first write. With `dynamic_size`, a write past the end grows the array. `totals` has,
    for each axis, the sum of the elements' sizes, where the hint and the size do not give it.
    """

    shape_hint: Shape | None
    dtype: str | None
    size: Dim
    dynamic_size: bool
    blank: bool
    totals: Shape | None
    optional: bool

    def __init__(
        self,
        shape_hint: Iterable[DimLike] | None,
        dtype: Any = None,
        size: DimLike = UNKNOWN,
        *,
        dynamic_size: bool = False,
        blank: bool = False,
        totals: Iterable[DimLike] | None = None,
        optional: bool = False,
    ) -> None:
        hint = None if shape_hint is None or blank else as_shape(shape_hint)
        (count,) = as_shape([size])
        sums: Shape = ()
        if hint is not None and totals is not None:
            pairs = zip(hint, as_shape(totals), strict=True)
            sums = tuple(s if UNKNOWN in (each, count) else UNKNOWN for each, s in pairs)
        _set(self, "shape_hint", hint)
        _set(self, "dtype", dtype_name(dtype))
        _set(self, "size", count)
        _set(self, "dynamic_size", dynamic_size)
        _set(self, "blank", blank)
        _set(self, "totals", None if sums.count(UNKNOWN) == len(sums) else sums)
        _set(self, "optional", optional)

    def total(self, axis: int) -> Dim:
        """The length of the elements when concatenated along an axis."""
        if self.shape_hint is None:
            return 0 if self.size == 0 else UNKNOWN
        derived = self.shape_hint[axis] * self.size
        return self.totals[axis] if derived is UNKNOWN and self.totals else derived

    def accept(self, visitor: Visitor[T]) -> T:
        return visitor.visit_array(self)


ShapeOrData: TypeAlias = Null | Tensor | TensorList | RankedTensorArray
Value: TypeAlias = ShapeOrData | Unknown  # with `UNKNOWN`, not even the kind is known


def require_values(function: str, *values: object) -> None:
    """Raise TypeError for an argument that is not a value."""
    for value in values:
        if not isinstance(value, Value):
            raise TypeError(f"{function} takes values such as Tensor, not {value!r}")


class Visitor(ABC, Generic[T]):
    """A pass over one value. A subclass that misses a variant cannot be instantiated."""

    def visit(self, value: Value) -> T:
        if isinstance(value, Unknown):
            return self.visit_unknown(value)
        if not isinstance(value, Variant):
            raise TypeError(f"expected a ShapeOrData, not {type(value).__name__} {value!r}")
        return value.accept(self)

    @abstractmethod
    def visit_null(self, value: Null) -> T: ...

    @abstractmethod
    def visit_tensor(self, value: Tensor) -> T: ...

    @abstractmethod
    def visit_list(self, value: TensorList) -> T: ...

    @abstractmethod
    def visit_array(self, value: RankedTensorArray) -> T: ...

    def visit_unknown(self, value: Unknown) -> T:
        """`UNKNOWN` is not a variant; override this to accept it."""
        raise TypeError(f"{type(self).__name__} does not take a value of unknown kind")
