"""Concat and stack, and the ways to cut a tensor into pieces: split, chunk and unbind."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from shapesym import Dim, Facts, RankedTensorArray, Tensor, ops
from shapesym.ops import split_by_sizes, stack
from shapesym.rules import (
    Pieces,
    axis_index,
    axis_size,
    ceil_div,
    flat_tensors,
    integers,
    product,
    ranked,
    require_multiple,
    total,
)
from shapesym.torch.dtypes import common
from shapesym.torch.shapes import (
    at_least_3d,
    chunk_at,
    chunk_size,
    chunks,
    concat_non_empty,
    slices_between,
)
from shapesym.torch.tables import AtenRules, converted

rules = AtenRules()


def _joining(join: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def rule(facts: Facts, tensors: Any, axis: int = 0) -> Tensor:
        if isinstance(tensors, Tensor) or (pieces := flat_tensors(tensors)) is None:
            return Tensor(None)
        dtype = common(piece.dtype for piece in pieces)
        return join(facts, [converted(facts, piece, dtype) for piece in pieces], axis)

    return rule


def _side_by_side(facts: Facts, pieces: list[Tensor], _: int) -> Tensor:
    vectors = [ops.at_least_rank(facts, piece, 1) for piece in pieces]
    return concat_non_empty(facts, vectors, 0 if vectors[0].rank == 1 else 1)


def _on_top(facts: Facts, pieces: list[Tensor], _: int) -> Tensor:
    return concat_non_empty(facts, [ops.at_least_rank(facts, piece, 2) for piece in pieces])


@rules.aten("split unsafe_split split_with_sizes unsafe_split_with_sizes")
def split(facts: Facts, x: Tensor, size: Dim | list[Dim], axis: int) -> Pieces:
    if isinstance(size, list):
        return split_by_sizes(facts, x, size, axis)
    return chunks(facts, x, size, axis)


@rules.aten("chunk unsafe_chunk")
def chunk(facts: Facts, x: Tensor, most: Dim, axis: int) -> Pieces:
    return chunks(facts, x, chunk_size(facts, x, most, axis), axis, most)


@rules.rule("getitem.split")
def piece_of_split(facts: Facts, x: Tensor, size: Dim, axis: int, index: int) -> Tensor:
    return chunk_at(facts, x, size, index, axis)


@rules.rule("getitem.chunk")
def piece_of_chunk(facts: Facts, x: Tensor, most: Dim, axis: int, index: int) -> Tensor:
    return chunk_at(facts, x, chunk_size(facts, x, most, axis), index, axis, most)


@rules.aten("tensor_split")
def tensor_split(facts: Facts, x: Tensor, sections: Tensor | Dim | list[Dim], axis: int) -> Pieces:
    if (given := integers(sections)) is None:
        return RankedTensorArray(None, x.dtype)
    if isinstance(sections, list) or (isinstance(sections, Tensor) and sections.shape):
        return slices_between(facts, x, given, axis)
    return ops.split_evenly(facts, x, given[0], axis)


def _split_along(axis: int) -> Callable[..., Pieces]:
    """`vsplit`, `hsplit` and `dsplit`, whose parts must be equal. A vector has only one axis."""

    def rule(facts: Facts, x: Tensor, sections: Dim | list[Dim]) -> Pieces:
        own = 0 if x.rank == 1 else axis
        if not isinstance(sections, list):
            require_multiple(facts, axis_size(x, own), sections)
        return tensor_split(facts, x, sections, own)

    return rule


def _in_depth(facts: Facts, pieces: list[Tensor], _: int) -> Tensor:
    return ops.concat(facts, [at_least_3d(facts, piece) for piece in pieces], 2)


def _as_columns(facts: Facts, pieces: list[Tensor], _: int) -> Tensor:
    columns = [ops.reshape(facts, x, [-1, 1]) if x.rank in (0, 1) else x for x in pieces]
    return concat_non_empty(facts, columns, 1)


def _on_diagonal(facts: Facts, pieces: list[Tensor], _: int) -> Tensor:
    blocks = [ranked(ops.at_least_rank(facts, piece, 2), 2) for piece in pieces]
    return (
        Tensor(map(total, zip(*blocks, strict=True)), pieces[0].dtype) if pieces else Tensor([1, 0])
    )


@rules.aten("_chunk_cat")
def chunk_and_concat(facts: Facts, tensors: list[Tensor], axis: int, count: int) -> Tensor:
    """Each tensor is padded to `count` chunks along an axis, and each chunk is flattened."""
    shapes = [x.shape for x in tensors if x.shape is not None]
    if len(shapes) < len(tensors):
        return Tensor(None, tensors[0].dtype)
    axis = axis_index(axis, len(shapes[0]))
    width = total(ceil_div(shape[axis], count) * product(shape[axis + 1 :]) for shape in shapes)
    return Tensor((*shapes[0][:axis], count, width), tensors[0].dtype)


rules.table({
    "cat concat concatenate": _joining(concat_non_empty),
    "stack": _joining(stack),
    "hstack": _joining(_side_by_side),
    "vstack row_stack": _joining(_on_top),
    "unbind": ops.unbind,
    "dstack": _joining(_in_depth),
    "column_stack": _joining(_as_columns),
    "block_diag": _joining(_on_diagonal),
    "vsplit": _split_along(0),
    "hsplit": _split_along(1),
    "dsplit": _split_along(2),
})  # fmt: skip
