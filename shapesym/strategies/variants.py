"""Strategies for shapes, and for each variant of `ShapeOrData`."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from math import prod
from typing import Any, Final, NamedTuple

from hypothesis import strategies as st

from shapesym.dims import UNKNOWN, Dim, maximum, minimum
from shapesym.errors import InputError
from shapesym.strategies.arguments import (
    DEFAULT_SYMBOLS,
    Symbols,
    as_symbols,
    check_bound,
    check_range,
)
from shapesym.strategies.formulas import conditions
from shapesym.values import Null, RankedTensorArray, Shape, ShapeOrData, Tensor, TensorList
from shapesym.values.elements import SIGNIFICAND_BITS
from shapesym.values.variants import dtype_name

DTYPES: Final = ("float32", "int64", "bool")


class BroadcastableShapes(NamedTuple):
    """Shapes, and the shape that they broadcast to."""

    shapes: tuple[Shape, ...]
    result: Shape


def _sizes(symbols: Symbols, unknowns: bool) -> st.SearchStrategy[Dim]:
    """Dims that are defined and at least 0 at all sizes."""
    named = as_symbols(symbols)
    if strangers := [symbol for symbol in named if not symbol.is_size]:
        raise InputError(f"`{strangers[0]}` may be negative, so it cannot stand in a shape")
    names, small = st.sampled_from(named), st.integers(2, 4)
    formulas = st.one_of(
        st.builds(lambda x, y: x + y, names, names | st.integers(1, 4)),
        st.builds(lambda x, y: x * y, names, names | small),
        st.builds(lambda x, i, c: (x + i) // c, names, st.integers(0, 3), small),
        st.builds(minimum, names, names | small),
        st.builds(lambda x, c: maximum(x - c, 0), names, small),
    )
    kinds: list[st.SearchStrategy[Dim]] = [st.integers(0, 4), names, formulas]
    # Unlike `one_of`, this does not flatten `formulas` into five chances of its own.
    return st.sampled_from(kinds * 2 + [st.just(UNKNOWN)] * unknowns).flatmap(lambda kind: kind)


def shapes(
    *,
    symbols: Symbols = DEFAULT_SYMBOLS,
    min_rank: int = 0,
    max_rank: int = 4,
    unknowns: bool = False,
) -> st.SearchStrategy[Shape]:
    """Tuples of constants, symbols and short formulas, none of which is ever negative.

    With `unknowns`, a dim may be `?`. Examples shrink towards a low rank and constants of 0.
    """
    check_range("rank", min_rank, max_rank)
    return st.lists(_sizes(symbols, unknowns), min_size=min_rank, max_size=max_rank).map(tuple)


def broadcastable_shapes(
    *, count: int = 2, symbols: Symbols = DEFAULT_SYMBOLS, min_rank: int = 0, max_rank: int = 4
) -> st.SearchStrategy[BroadcastableShapes]:
    """`count` shapes that broadcast at all sizes, with their result.

    Examples shrink towards equal shapes of a low rank.
    """
    check_bound("count", count, 1)
    full_shapes = shapes(symbols=symbols, min_rank=min_rank, max_rank=max_rank)

    @st.composite
    def fitting(draw: st.DrawFn) -> BroadcastableShapes:
        full, drawn = draw(full_shapes), []
        for _ in range(count):
            tail = full[draw(st.integers(0, len(full) - min_rank)) :]
            drawn.append(tuple(1 if draw(st.booleans()) else size for size in tail))
        result = (
            full[-back] if any(len(s) >= back and s[-back] != 1 for s in drawn) else 1
            for back in range(max(map(len, drawn)), 0, -1)
        )
        return BroadcastableShapes(tuple(drawn), tuple(result))

    return fitting()


def _dtypes(dtypes: Iterable[Any], unknowns: bool) -> st.SearchStrategy[str | None]:
    names = [dtype_name(dtype) for dtype in ([dtypes] if isinstance(dtypes, str) else dtypes)]
    if not names:
        raise InputError("dtypes needs at least one dtype")
    return st.sampled_from(names + [None] * unknowns)


def _seldom(allowed: bool) -> st.SearchStrategy[bool]:
    return st.sampled_from([False] * 5 + [allowed])


def nulls() -> st.SearchStrategy[Null]:
    """`Null()`, the one value of its kind."""
    return st.just(Null())


def tensors(
    *,
    symbols: Symbols = DEFAULT_SYMBOLS,
    min_rank: int = 0,
    max_rank: int = 4,
    dtypes: Iterable[Any] = DTYPES,
    unknowns: bool = True,
    data: bool = True,
    optional: bool = False,
) -> st.SearchStrategy[Tensor]:
    """Tensors of `shapes`. They shrink towards a scalar of the first dtype, without data.

    With `unknowns`, the rank, the dtype, a dim or an element may be unknown. With `data`, some
    small tensors have symbolic content. With `optional`, some may be absent.
    """
    symbols = as_symbols(symbols)
    any_shapes = shapes(symbols=symbols, min_rank=min_rank, max_rank=max_rank, unknowns=unknowns)
    small_shapes = st.lists(st.integers(1, 2), min_size=min_rank, max_size=max_rank)
    any_dtypes, sizes = _dtypes(dtypes, unknowns), _sizes(symbols, unknowns)
    truths = st.booleans() | conditions(symbols=symbols, max_depth=0)

    def elements(dtype: str) -> st.SearchStrategy[Any] | None:
        if dtype in SIGNIFICAND_BITS:
            return st.builds(Fraction, st.integers(-4, 4), st.sampled_from((1, 2)))
        if dtype in ("int32", "int64"):
            return sizes | st.integers(-2, 2)
        return truths if dtype == "bool" else None

    @st.composite
    def drawn(draw: st.DrawFn) -> Tensor:
        dtype, may_be_absent = draw(any_dtypes), draw(_seldom(optional))
        content = elements(dtype) if data and dtype and min_rank <= 4 else None
        if content is not None and draw(st.sampled_from((False, False, True))):
            shape = draw(small_shapes)[:4]
            items = [draw(content) for _ in range(prod(shape))]
            return Tensor(shape, dtype, items, optional=may_be_absent)
        is_ranked = not draw(_seldom(unknowns))
        return Tensor(draw(any_shapes) if is_ranked else None, dtype, optional=may_be_absent)

    return drawn()


def tensor_lists(
    *,
    items: st.SearchStrategy[Tensor] | None = None,
    min_length: int = 0,
    max_length: int = 3,
    optional: bool = False,
) -> st.SearchStrategy[TensorList]:
    """Lists of `items`, which are `tensors()` by default. They shrink towards fewer items."""
    check_range("length", min_length, max_length)
    if not isinstance(items, st.SearchStrategy | None):
        raise TypeError(f"items must be a strategy such as tensors(), not {items!r}")
    lists = st.lists(
        tensors() if items is None else items, min_size=min_length, max_size=max_length
    )
    return st.builds(TensorList, lists, optional=_seldom(optional))


def tensor_arrays(
    *,
    symbols: Symbols = DEFAULT_SYMBOLS,
    min_rank: int = 0,
    max_rank: int = 4,
    dtypes: Iterable[Any] = DTYPES,
    unknowns: bool = True,
    optional: bool = False,
) -> st.SearchStrategy[RankedTensorArray]:
    """Arrays, some growable and some blank. They shrink towards an empty array of scalars."""
    symbols = as_symbols(symbols)
    hints = shapes(symbols=symbols, min_rank=min_rank, max_rank=max_rank, unknowns=unknowns)
    return st.builds(
        RankedTensorArray,
        _seldom(unknowns).flatmap(lambda is_mixed: st.none() if is_mixed else hints),
        _dtypes(dtypes, unknowns),
        _sizes(symbols, unknowns),
        dynamic_size=st.booleans(),
        blank=_seldom(unknowns),
        optional=_seldom(optional),
    )


def values(
    *,
    symbols: Symbols = DEFAULT_SYMBOLS,
    max_rank: int = 4,
    dtypes: Iterable[Any] = DTYPES,
    unknowns: bool = True,
    optional: bool = True,
) -> st.SearchStrategy[ShapeOrData]:
    """All four variants. Examples shrink towards `Null`, and then towards the fewest parts."""
    shared: dict[str, Any] = {
        "symbols": as_symbols(symbols),
        "max_rank": max_rank,
        "dtypes": dtypes if isinstance(dtypes, str) else tuple(dtypes),
        "unknowns": unknowns,
    }
    return st.one_of(
        nulls(),
        tensors(**shared, optional=optional),
        tensor_lists(items=tensors(**shared), optional=optional),
        tensor_arrays(**shared, optional=optional),
    )


st.register_type_strategy(Null, nulls())
st.register_type_strategy(Tensor, tensors())
st.register_type_strategy(TensorList, tensor_lists())
st.register_type_strategy(RankedTensorArray, tensor_arrays())
