"""Operators that put tensors side by side."""

from __future__ import annotations

from shapesym.dims import UNKNOWN, Dim, Expr, Symbol, total
from shapesym.dims.nodes import Min
from shapesym.errors import ShapeError
from shapesym.facts import Facts
from shapesym.ops.layout import unsqueeze
from shapesym.ops.movement import extremes_of, is_small
from shapesym.ops.operands import Tensors, axis_index, flat_tensors, ranked, shared_dtype, with_size
from shapesym.values import Element, Shape, Tensor
from shapesym.values.variants import constant_count


def concat(facts: Facts, tensors: Tensors, axis: int = 0) -> Tensor:
    """The tensors end to end along an axis. On every other axis they must agree."""
    pieces = flat_tensors(tensors)
    if pieces is None:
        return Tensor(None)
    if not pieces:
        raise ShapeError("there is no tensor to join")
    dtype = shared_dtype(*pieces)
    rank = next((piece.rank for piece in pieces if piece.rank is not None), None)
    if rank is None:
        return Tensor(None, dtype)
    axis = axis_index(axis, rank)
    shapes = [ranked(piece, rank, "each operand") for piece in pieces]
    shared = list(shapes[0])
    for shape in shapes[1:]:
        for index, size in enumerate(shape):
            if index != axis and size != shared[index]:
                reason = f"axis {index} has the sizes {{}} and {{}}"
                shared[index] = facts.require_equal(shared[index], size, reason)
    _note_cache(facts, [shape[axis] for shape in shapes])
    result = with_size(tuple(shared), axis, total([shape[axis] for shape in shapes]))
    if is_small(result) and any(piece.data for piece in pieces):
        return Tensor(result, dtype, _joined_data(pieces, result, axis))
    if axis == rank - 1 and dtype == "int64" and all(shape[-1] == 1 for shape in shapes):
        ends = [end for piece in pieces for end in extremes_of(piece) or (UNKNOWN, UNKNOWN)]
        return Tensor(result, dtype, columns=ends)
    return Tensor(result, dtype)


def _note_cache(facts: Facts, lengths: list[Dim]) -> None:
    # A cache is the first piece, and what is added to it has a length of its own.
    first, *added = lengths
    if type(first) is Min and type(first.args[-1]) is int:
        first = first.args[0]  # a sliding window keeps only the end
    if isinstance(first, Symbol) and added and all(_is_new(size, first) for size in added):
        facts.note_cache_length(first)


def _is_new(size: Dim, cached: Symbol) -> bool:
    return size == 1 or (isinstance(size, Expr) and cached not in size.symbols)


def _joined_data(pieces: list[Tensor], shape: Shape, axis: int) -> list[Element] | None:
    rows = constant_count(shape[:axis]) or 0
    contents = [piece.elements for piece in pieces]
    data: list[Element] = []
    for row in range(rows):
        for items in contents:
            if items is None:
                return None
            width = len(items) // rows
            data += items[row * width : (row + 1) * width]
    return data


def stack(facts: Facts, tensors: Tensors, axis: int = 0) -> Tensor:
    """Tensors of one shape, along a new axis."""
    pieces = flat_tensors(tensors)
    if pieces is None:
        return Tensor(None)
    rank = next((piece.rank for piece in pieces if piece.rank is not None), None)
    if rank is not None:
        pieces = [p if p.shape is not None else Tensor(ranked(p, rank), p.dtype) for p in pieces]
    return concat(facts, [unsqueeze(facts, piece, [axis]) for piece in pieces], axis)
