"""Matrix products, einsum, triangular matrices, and loop nests with indexing maps."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import TypeAlias

from shapesym.dims import UNKNOWN, Dim, Known, Symbol, any_of, eq, symbols_in
from shapesym.dims.polynomial import terms_of
from shapesym.errors import InputError, ShapeError
from shapesym.facts import Facts
from shapesym.ops.operands import (
    Vector,
    ranked,
    require_index,
    shared_dtype,
    without_axes,
)
from shapesym.ops.pointwise import broadcast_onto
from shapesym.values import Shape, Tensor, broadcast_shapes, substitute

_INNER = "the inner sizes {} and {} differ"
_TERM = r"[a-zA-Z]*(?:\.\.\.)?[a-zA-Z]*"
_EQUATION = rf"({_TERM}(?:,{_TERM})*)(?:->({_TERM}))?"

# One formula for each result, over `loop_index(0)`, `loop_index(1)` and so on.
IndexMap: TypeAlias = Sequence[Known]


def matmul(facts: Facts, a: Tensor, b: Tensor) -> Tensor:
    """`a @ b`, as in NumPy: leading axes broadcast, and a vector loses its axis."""
    dtype = shared_dtype(a, b)
    left, right = a.shape, b.shape
    if left == () or right == ():
        raise ShapeError("a scalar has no matrix product")
    if left is None or right is None:
        facts.count_macs(UNKNOWN)
        return Tensor(None, dtype)
    inner = facts.require_equal(left[-1], right[-2:][0], _INNER)
    if len(right) <= 2:
        shape = (*left[:-1], *right[1:])
    else:
        batch = broadcast_shapes(facts, left[:-2], right[:-2]) or ()
        shape = (*batch, *left[-2:-1], right[-1])
    facts.count_macs(*shape, inner)
    return Tensor(shape, dtype)


def gemm(
    facts: Facts,
    a: Tensor,
    b: Tensor,
    bias: Tensor | None = None,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
) -> Tensor:
    """`a @ b + bias` for a matrix `b`. A transpose swaps the last two axes, if there are two."""
    sides = ranked(b, 2, "the second operand")
    matrix = Tensor(sides[::-1] if transpose_b else sides, b.dtype)
    if transpose_a and a.shape:
        a = Tensor((*a.shape[:-2], *a.shape[-2:][::-1]), a.dtype)
    return broadcast_onto(facts, matmul(facts, a, matrix), bias)


def dot_general(
    facts: Facts,
    a: Tensor,
    b: Tensor,
    *,
    contracting: tuple[Sequence[int], Sequence[int]],
    batch: tuple[Sequence[int], Sequence[int]] = ((), ()),
    dtype: str | None = None,
) -> Tensor:
    """StableHLO's `dot_general`: the batch axes, then the free axes of `a`, then those of `b`.

    `contracting` and `batch` each list axes of `a` and as many of `b`. Nothing broadcasts.
    """
    dtype = dtype or shared_dtype(a, b)
    for name, (left, right) in (("contracting", contracting), ("batch", batch)):
        if len(left) != len(right):
            raise InputError(f"the operands have {len(left)} and {len(right)} {name} axes")
    if a.shape is None or b.shape is None:
        facts.count_macs(UNKNOWN)
        return Tensor(None, dtype)
    free_a = without_axes(a.shape, [*batch[0], *contracting[0]])
    free_b = without_axes(b.shape, [*batch[1], *contracting[1]])
    for i, j in zip(*contracting, strict=True):
        facts.require_equal(a.shape[i], b.shape[j], _INNER)
    shared = [
        facts.require_equal(a.shape[i], b.shape[j], "the batch sizes {} and {} differ")
        for i, j in zip(*batch, strict=True)
    ]
    facts.count_macs(*a.shape, *free_b)
    return Tensor((*shared, *free_a, *free_b), dtype)


def determinant(facts: Facts, x: Tensor) -> Tensor:
    """One number for each square matrix on the last two axes."""
    if x.shape is None:
        return Tensor(None, x.dtype)
    if len(x.shape) < 2:
        raise ShapeError(f"rank {len(x.shape)} holds no matrix")
    facts.require_equal(x.shape[-2], x.shape[-1], "a matrix of {} by {} is not square")
    return Tensor(x.shape[:-2], x.dtype)


def einsum(facts: Facts, *tensors: Tensor, equation: str) -> Tensor:
    """NumPy's `einsum`. A label broadcasts between operands, but not within one."""
    terms, output = _parse(equation)
    if len(terms) != len(tensors):
        raise ShapeError(f"{equation!r} names {len(terms)} operands, but there are {len(tensors)}")
    sizes: dict[str, Dim] = {}
    batch: Shape | None = ()
    held: set[str] = set()  # the labels of the product so far, taken from left to right
    for index, (term, tensor) in enumerate(zip(terms, tensors, strict=True)):
        labelled, rest = _label(facts, term, tensor)
        batch = broadcast_shapes(facts, batch, rest)
        for label, size in labelled.items():
            sizes[label] = facts.broadcast(sizes.get(label, 1), size)
        later = {output, *terms[index + 1 :]}
        kept = {label for label in (*held, *labelled) if any(label in other for other in later)}
        if contracted := held.intersection(labelled) - kept:
            loops = [sizes[label] for label in sorted(kept | contracted)]
            facts.count_macs(*loops, *((UNKNOWN,) if batch is None else batch))
        held = kept
    before, dots, after = output.partition("...")
    middle = batch if dots else ()
    if middle is None:
        return Tensor(None, shared_dtype(*tensors))
    shape = (*[sizes[label] for label in before], *middle, *[sizes[label] for label in after])
    return Tensor(shape, shared_dtype(*tensors))


def _parse(equation: str) -> tuple[list[str], str]:
    """The term of each operand, and that of the result."""
    if not (match := re.fullmatch(_EQUATION, "".join(equation.split()))):
        raise InputError(f"{equation!r} is not an einsum equation")
    inputs, output = match.groups()
    uses = Counter(filter(str.isalpha, inputs))
    if output is None:
        output = "..." + "".join(sorted(label for label in uses if uses[label] == 1))
    for label in filter(str.isalpha, output):
        if label not in uses or output.count(label) > 1:
            raise InputError(f"the result of {equation!r} cannot have the label {label!r} there")
    return inputs.split(","), output


def _label(facts: Facts, term: str, x: Tensor) -> tuple[dict[str, Dim], Shape | None]:
    """The size of each label of a term, and the axes that its ellipsis stands for."""
    before, dots, after = term.partition("...")
    if x.shape is None:
        return dict.fromkeys(before + after, UNKNOWN), None if dots else ()
    start, end = len(before), len(x.shape) - len(after)
    if end < start or (end > start and not dots):
        raise ShapeError(f"the term {term!r} does not fit rank {len(x.shape)}")
    sizes: dict[str, Dim] = {}
    for label, size in zip(before + after, x.shape[:start] + x.shape[end:], strict=True):
        reason = f"the label {label!r} has the sizes {{}} and {{}}"
        sizes[label] = facts.require_equal(sizes.get(label, UNKNOWN), size, reason)
    return sizes, x.shape[start:end]


def triangular(facts: Facts, x: Tensor, diagonal: Vector = 0) -> Tensor:
    """`x` with zeros on one side of a diagonal of its last two axes."""
    if x.shape is not None and len(x.shape) < 2:
        raise ShapeError(f"rank {len(x.shape)} holds no matrix")
    return x.like(x.dtype)


def loop_index(position: int) -> Symbol:
    """The symbol for an argument of an index map, like MLIR's `d0`. It may be negative."""
    return Symbol("#", position)


def apply_index_map(index_map: IndexMap, arguments: Sequence[Dim]) -> list[Dim]:
    """The results of an index map for some arguments."""
    given = {loop_index(position): value for position, value in enumerate(arguments)}
    if any(not isinstance(r, int) and not r.symbols <= given.keys() for r in index_map):
        raise InputError(f"the map needs more than {len(arguments)} operands")
    return [substitute(result, given) for result in index_map]


def loop_nest(
    facts: Facts,
    operands: Sequence[Tensor],
    maps: Sequence[IndexMap],
    *,
    is_contraction: bool = False,
) -> list[Tensor]:
    """The operands without their data, once all that their maps say of their sizes is required.

    An axis that a bare loop index indexes is as long as that loop. One that a linear formula
    indexes must hold every index, unless some loop is empty. A nest that `is_contraction` makes one
    multiply-add at each point of its loops.
    """
    if len(maps) != len(operands):
        raise InputError(f"there are {len(maps)} maps for {len(operands)} operands")
    shapes = [ranked(x, len(m), "an operand") for x, m in zip(operands, maps, strict=True)]
    axes = [pair for both in zip(maps, shapes, strict=True) for pair in zip(*both, strict=True)]
    extents: dict[Known, Dim] = {}
    for index, size in axes:
        if isinstance(index, Symbol):
            before = extents.get(index, UNKNOWN)
            extents[index] = facts.require_equal(before, size, "a loop has the extents {} and {}")
    for index, size in axes:
        if not isinstance(index, Symbol):
            _require_inside(facts, index, size, extents)
    if is_contraction:
        loops = frozenset().union(*(symbols_in(index) for index, _ in axes))
        facts.count_macs(*(extents.get(loop, UNKNOWN) for loop in loops))
    return [
        Tensor(map(extents.get, index_map, shape), x.dtype)
        for x, index_map, shape in zip(operands, maps, shapes, strict=True)
    ]


def _require_inside(facts: Facts, index: Known, size: Dim, extents: dict[Known, Dim]) -> None:
    terms, constant = terms_of(index)
    if UNKNOWN in extents.values() or any(term not in extents for term, _ in terms):
        return
    reaches = [(factor, factor * (extents[term] - 1)) for term, factor in terms]
    low = sum((reach for factor, reach in reaches if factor < 0), constant)
    high = sum((reach for factor, reach in reaches if factor > 0), constant)
    is_empty = [eq(extent, 0) for extent in extents.values()]
    require_index(facts, low, size, last=high, unless=any_of(*is_empty))
