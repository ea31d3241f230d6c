"""Concat and stack, and the ways to cut a tensor into pieces: split, chunk and unbind."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from shapesym import Dim, Facts, RankedTensorArray, Tensor, ops
from shapesym.ops import split_by_sizes, stack
from shapesym.rules import Pieces, flat_tensors, integers
from shapesym.torch.dtypes import common
from shapesym.torch.shapes import chunk_at, chunk_size, chunks, concat_non_empty, slices_between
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


rules.table({
    "cat concat concatenate": _joining(concat_non_empty),
    "stack": _joining(stack),
    "hstack": _joining(_side_by_side),
    "vstack row_stack": _joining(_on_top),
    "unbind": ops.unbind,
})  # fmt: skip
